"""A change to a module's top-level values is noticed, and a mere use of them is not."""

from types import ModuleType

import pytest

from rlgrade.worker.variables import MAX_ITEMS, Variables

JAX, TORCH = "import jax; X = jax.numpy.ones(2)", "import torch; X = torch.ones(2)"
CASES = {
    "an array": ("import numpy; X = numpy.full((2, 2), numpy.nan)", "X + 1", "X.T[0].fill(1)"),
    "a list in a dict": ("X = {'a': [1]}", "X['a'] + [1]", "X['a'].append(1)"),
    "a number's type": ("X = [1]", "X[0] = 1", "X[0] = 1.0"),
    "a new name": ("import warnings", "warnings.warn('odd')", "X = 1"),
    "a class": ("class X:\n    n = 1", "X().n = 2", "X.n = 2"),
    "a JAX array": (JAX, "X + 1", "jax.jit(lambda x: x + 1, donate_argnums=0)(X)"),
    "a tensor": (TORCH, "X + 1", "X.data[0] = 2"),
}


def module_of(source):
    module = ModuleType("learners")
    exec(source, vars(module))
    return module


@pytest.mark.filterwarnings("ignore:odd")
@pytest.mark.parametrize("case", CASES)
def test_only_a_change_is_noticed(case):
    source, use, change = CASES[case]
    module = module_of(source)
    variables = Variables(module)
    exec(use, vars(module))
    assert not variables.have_changed()
    exec(change, vars(module))
    assert variables.have_changed()


@pytest.mark.parametrize("source", [f"X = [0] * {MAX_ITEMS}", "X = []; X.append(X)"])
def test_what_cannot_be_watched_counts_as_changed(source):
    assert Variables(module_of(source)).have_changed()
