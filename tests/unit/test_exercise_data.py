"""The parts of exercises that run no learner's code: sending values, comparing, edge cases and gradients."""

import copy
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from rlgrade.author import AnyOrder, Comparer, edges, stop_gradient
from rlgrade.exercises.gradients import gradient
from rlgrade.worker.values import decode, encode

NUMBERS = st.floats(-1e9, 1e9)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
KEYS = st.sampled_from(["a", "b", "$tuple", "$array", 1, (1, 2)])
ARGUMENTS = st.recursive(
    LEAVES | arrays(st.sampled_from(["float64", "int64", "bool"]), array_shapes(min_dims=0, min_side=0, max_side=3)),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**400), 10**400) | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


@given(ARGUMENTS)
def test_an_argument_arrives_with_its_types_and_its_order(value):
    assert repr(decode(json.loads(json.dumps(encode(value))))) == repr(value)


@given(JSON, JSON, st.booleans())
def test_any_two_values_can_be_compared_and_each_agrees_with_its_copy(one, other, exact_types):
    comparer = Comparer(exact_types=exact_types)
    assert comparer.difference(json.loads(json.dumps(one)), one) is None
    found = comparer.difference(one, other)
    for key in found.keys if found else ():
        one = one[key]
    assert not found or found.got is one


@given(NUMBERS)
def test_the_tolerance_is_absolute_plus_relative(number):
    allowed = 2e-5 * (1 + abs(number))
    assert Comparer().difference(number + 0.9 * allowed, number) is None
    assert Comparer().difference(number - 1.1 * allowed, number)


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (10**6 + 1, 10**6),
        (math.nan, 1.0),
        (1.0, math.nan),
        (1e308, math.inf),
        (None, 0),
        ("1", 1),
        ([1], [1, 1]),
        ({}, {"a": None}),
        ([1, 1, 2], AnyOrder([1, 2, 2])),
    ],
)
def test_these_differ(got, expected):
    assert Comparer().difference(got, expected)


CASE = {"rows": [(0, 3.0), (1, 5.0), (2, 4.0)], "flags": np.array([True, False, False]), "by": {"a": 2, "b": 0.5}}


def scores(generator, *paths, **options):
    before = copy.deepcopy(CASE)
    found = [[score for _, score in case["rows"]] for case in generator(CASE, *paths, **options)]
    assert repr(before) == repr(CASE)
    return found


def test_each_generator_yields_its_kind_of_case():
    assert scores(edges.zeros, "rows.*.1") == [[0, 5, 4], [3, 0, 4], [3, 5, 0], [0, 0, 0]]
    assert scores(edges.ties, "rows.*.1") == [[5, 5, 4], [3, 5, 3], [3, 3, 3]]
    assert scores(edges.scaled, "rows.*.1", by=[1e-6]) == [[3e-6, 5e-6, 4e-6]]
    assert scores(edges.empty, "rows") == [[]] and scores(edges.single, "rows") == [[3]]
    assert scores(edges.repeats, "rows") == [[3, 5, 4, 3], [3, 3, 5, 5, 4, 4]]
    assert {case[0] for case in scores(edges.first, "rows")} == {3, 4, 5}
    assert repr(next(edges.retyped(CASE, "by", "rows.0"))["by"]) == "{'a': 2.0, 'b': 0.5}"
    assert list(next(edges.reordered(CASE, "by"))["by"]) == ["b", "a"]


def test_paths_change_together_and_keep_their_types():
    case = next(edges.first(CASE, "rows", "flags"))
    assert case["rows"][-1] == (0, 3.0) and case["flags"].tolist() == [False, False, True]
    assert next(edges.empty({"table": np.ones((2, 3))}, "table"))["table"].shape == (0, 3)
    assert [case.scale for case in edges.scaled(CASE, "by")] == [1e-6, 1e6]
    assert [case.scale for case in edges.scaled(CASE, "by", scale_free=True)] == [1, 1]


@given(arrays(float, (2, 2), elements=st.floats(-30, 30)))
def test_a_gradient_treats_what_was_stopped_as_a_constant(point):
    def product(arguments):
        return np.sin(arguments["x"]) * stop_gradient(arguments["x"] ** 2)

    assert gradient(product, {"x": point}, "x") == pytest.approx(np.cos(point) * point**2, abs=1e-5, rel=1e-6)
