"""Calls into my_model.py, in the way in which the program makes them."""

from functools import lru_cache
from typing import Any

import jax
import numpy as np

from rlgrade.worker import calls
from rlgrade.worker.learner import Learner, Malformed, entries, unpack
from rlgrade.worker.tasks import plain

from .worlds import Clockwork, Coins

Arguments = dict[str, Any]
PLAIN = ("adjust_parameter", "has_converged", "has_collapsed", "is_hacked")
STATIC = {"regrow": (2,), "init_policies": (1, 2, 3), "play_episode": (2,)}
LEARNERS = ("logits", "mean", "square", "steps")
RECORDS = ("observations", "actions", "rewards", "facts")


def call(learner: Learner, function: str, arguments: Arguments) -> dict[str, Any]:
    """`types` is the result with each array's type in its place."""
    if function in PLAIN:
        return calls.call(learner, function, arguments)
    given = dict(arguments)
    if function == "play_episode":
        given = {"key": jax.random.key(0), "logits": given["logits"], "world": Clockwork(**given["world"])}
    result = _compiled(getattr(learner.model, function), function, False)(*_typed(function, given))
    return {"result": plain(result), "types": jax.tree.map(lambda array: array.dtype.name, result), "changed": []}


def draws(learner: Learner, function: str, arguments: Arguments, seed: int, count: int) -> Any:
    """The results for `count` keys, which are the function's first argument."""
    given = {"keys": jax.random.split(jax.random.key(seed), count), **arguments}
    return jax.device_get(_compiled(getattr(learner.model, function), function, True)(*_typed(function, given)))


def coin_episodes(learner: Learner, logits: list[Any], horizon: int, seed: int, count: int) -> Any:
    world = Coins(learner.model, len(logits), horizon)
    return draws(learner, "play_episode", {"logits": logits, "world": world}, seed, count)


@lru_cache(maxsize=32)
def _compiled(original: Any, function: str, for_each_key: bool) -> Any:
    def once(*arguments: Any) -> Any:
        return _arrays(function, original(*arguments))

    def many(keys: Any, *rest: Any) -> Any:
        return jax.vmap(lambda key: once(key, *rest))(keys)

    return jax.jit(many if for_each_key else once, static_argnums=STATIC.get(function, ()))


def _typed(function: str, given: Arguments) -> list[Any]:
    def array(value: Any) -> Any:
        return np.asarray(value) if isinstance(value, list | int | float) else value

    def typed(value: Any) -> Any:
        return {name: array(item) for name, item in value.items()} if isinstance(value, dict) else array(value)

    return [value if at in STATIC.get(function, ()) else typed(value) for at, value in enumerate(given.values())]


def _arrays(function: str, result: Any) -> Any:
    if function == "share_harvest":
        return [_array(part, "A result of share_harvest") for part in unpack(result, function, "remaining", "harvests")]
    if function == "apply_update":
        learners, accepted = unpack(result, function, "learners", "accepted")
        kept = entries(learners, "The learners from apply_update", LEARNERS, read=_array)
        return [kept, _array(accepted, "accepted")]
    keys, what = {"play_episode": RECORDS, "update_agents": LEARNERS}.get(function), f"The result of {function}"
    return entries(result, what, keys, read=_array) if keys else _array(result, what)


def _array(value: Any, what: str) -> Any:
    if not isinstance(value, jax.Array | np.ndarray | np.generic | int | float):
        raise Malformed(f"{what} should be an array, but is {'None' if value is None else type(value).__name__}")
    return value
