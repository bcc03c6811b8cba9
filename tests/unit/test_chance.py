"""The statistical tests keep the false-alarm rates that they claim, and notice what they should."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlgrade.judge import chance


@given(st.integers(1, 400), st.floats(0.0001, 0.9999))
def test_a_count_is_called_implausible_no_more_often_than_the_bound(trials, p):
    refused = [count for count in range(trials + 1) if chance.implausible(count, trials, p)]
    assert stats.binom.pmf(refused, trials, p).sum() <= 2 * math.exp(-chance.SURPRISE)


def test_a_small_bias_is_implausible_in_a_large_sample():
    assert chance.implausible(0.525 * 32768, 32768, 0.5)
    assert not chance.implausible(0.515 * 32768, 32768, 0.5)


@given(st.integers(1, 5000), st.floats(0.001, 0.5))
def test_the_margin_of_a_mean_holds_for_skewed_draws(count, p):
    margin = chance.margin(np.array(p * (1 - p)), np.array(1 - p), count)
    assert stats.binom.sf(math.floor(count * (p + margin)), count, p) <= math.exp(-chance.MEAN_SURPRISE)


@pytest.mark.parametrize(("one", "other", "shift"), [(0, 1, 0), (0, 2, 5), (1, 2, -300), (1, 1, 2000)])
def test_an_echo_is_found_where_it_was_planted(one, other, shift):
    rows = (np.random.default_rng(0).random((3, 4000)) < 0.3) - 0.3
    assert chance.echo(rows) is None
    columns = np.arange(max(0, -shift), min(4000, 4000 - shift))
    rows[other, columns + shift] = rows[one, columns]
    found = chance.echo(rows)
    assert found[:2] == (one, other) and found[2] in ({shift, -shift} if one == other else {shift})
