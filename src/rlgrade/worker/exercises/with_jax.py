"""Calling an exercise whose arrays are JAX arrays, under jit if it asks for that."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from rlgrade.worker.exercises import with_numpy
from rlgrade.worker.exercises.target import Target
from rlgrade.worker.learner import numbers
from rlgrade.worker.values import decode, plain_result

Arguments = dict[str, Any]


def call(target: Target, arguments: Arguments, gradients: list[str]) -> dict[str, Any]:
    """Return the result, the gradient of its sum into each named argument, and the arguments that were changed."""
    given, function = _traced(target, arguments), _function(target)
    # Under jit the function gets copies of its lists and dicts, so it can change no argument.
    watched = {} if target.jit else given
    before = with_numpy.snapshot(watched)
    result = plain_result(function(given))
    changed = with_numpy.changed_since(before, watched)
    arrived = {}
    if gradients:
        total = jax.grad(lambda varied: jax.numpy.sum(function(given | varied)))
        arrived = total({name: given[name] for name in gradients})
    return {"result": result, "gradients": plain_result(arrived), "changed": changed}


def draw(target: Target, arguments: Arguments, seed: int, count: int) -> np.ndarray:
    """Return the results for `count` keys, computed under vmap."""
    if target.random_argument != "key":
        return with_numpy.draw(target, arguments, seed, count, jax.device_put)
    keys = jax.random.split(jax.random.key(seed), count)
    return numbers(_for_each_key(target)(keys, _traced(target, arguments)), f"The result of {target.name}")


def _traced(target: Target, arguments: Arguments) -> Arguments:
    """Return the arguments that are not static. Under jit, a program passes its single numbers as arrays too."""
    static = target.static
    traced = {name: data for name, data in arguments.items() if name not in static}
    if not target.jit:
        return dict(decode(traced, jax.device_put))
    # jit itself converts NumPy arrays, and does so faster than device_put.
    return dict(jax.tree.map(lambda leaf: np.asarray(leaf) if isinstance(leaf, int | float) else leaf, decode(traced)))


@lru_cache(maxsize=64)
def _function(target: Target) -> Callable[[Arguments], Any]:
    def with_static(traced: Arguments) -> Any:
        return target(traced | target.static)

    return jax.jit(with_static) if target.jit else with_static


@lru_cache(maxsize=64)
def _for_each_key(target: Target) -> Callable[[jax.Array, Arguments], Any]:
    def for_one_key(key: jax.Array, traced: Arguments) -> Any:
        return target(traced | target.static | {"key": key})

    for_each = jax.vmap(for_one_key, in_axes=(0, None))
    return jax.jit(for_each) if target.jit else for_each
