"""Calls into my_model.py under jit. Each refuses a result that the program could not use, and drops extra keys."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from jax import Array

from rlgrade.worker.learner import Learner, Malformed, entries, unpack

from .worlds import Clockwork, Coins

LEARNERS = ("logits", "mean", "square", "steps")
RECORDS = ("observations", "actions", "rewards", "facts")


def _array(value: Any, what: str) -> Any:
    if not isinstance(value, Array | np.ndarray | np.generic | int | float):
        raise Malformed(f"{what} should be an array, but is {'None' if value is None else type(value).__name__}")
    return value


def _giving_an_array(function: str, *parameters: str) -> Callable[..., Any]:
    """Return the probe for a function that takes these arguments, in this order, and returns one array."""

    def probe(learner: Learner, **arguments: Any) -> Any:
        result = getattr(learner.model, function)(*[arguments[name] for name in parameters])
        return _array(result, f"The result of {function}")

    return probe


regrow = _giving_an_array("regrow", "key", "stock", "capacity", "regrowth")
mix_rewards = _giving_an_array("mix_rewards", "rewards", "sharing")
choose_actions = _giving_an_array("choose_actions", "key", "logits", "observations")
policy_gradients = _giving_an_array("policy_gradients", "logits", "observations", "actions", "rewards")
combine_gradients = _giving_an_array("combine_gradients", "gradients", "episodes")
policy_shift = _giving_an_array("policy_shift", "old", "new", "visits")


def share_harvest(learner: Learner, stock: Array, demands: Array) -> Any:
    parts = unpack(learner.model.share_harvest(stock, demands), "share_harvest", "remaining", "harvests")
    return [_array(part, "A result of share_harvest") for part in parts]


def update_agents(learner: Learner, learners: Any, gradients: Array, rates: Array, max_norm: Array) -> Any:
    result = learner.model.update_agents(learners, gradients, rates, max_norm)
    return entries(result, "The result of update_agents", LEARNERS, read=_array)


def apply_update(learner: Learner, old: Any, new: Any, shifts: Array, max_shift: Array) -> Any:
    result = learner.model.apply_update(old, new, shifts, max_shift)
    learners, accepted = unpack(result, "apply_update", "learners", "accepted")
    return entries(learners, "The learners from apply_update", LEARNERS, read=_array), _array(accepted, "accepted")


def _episode(learner: Learner, key: Array, logits: Array, world: Any) -> Any:
    return entries(learner.model.play_episode(key, logits, world), "The result of play_episode", RECORDS, read=_array)


def clockwork_episode(learner: Learner, logits: Array, world: dict[str, int]) -> Any:
    return _episode(learner, jax.random.key(0), logits, Clockwork(**world))


def coin_episodes(learner: Learner, logits: list[Any], horizon: int, seed: int, count: int) -> Any:
    """Return the records of `count` episodes in the world Coins."""
    world = Coins(learner.model, len(logits), horizon)
    play = jax.jit(jax.vmap(lambda key, logits: _episode(learner, key, logits, world), in_axes=(0, None)))
    return jax.device_get(play(_keys(seed, count), np.array(logits)))


def first_logits(learner: Learner, shape: list[int], scale: float, seed: int, count: int) -> Any:
    """Return what init_policies gives for `count` keys, and for the first of them."""
    logits = np.asarray(_initialiser(learner.model.init_policies, *shape)(_keys(seed, count), np.array(scale)))
    return {"all": logits, "first": logits[0, ...]}


@lru_cache(maxsize=2)
def _initialiser(init_policies: Callable[..., Any], *shape: int) -> Any:
    def for_one_key(key: Array, scale: Array) -> Any:
        return _array(init_policies(key, *shape, scale), "The result of init_policies")

    return jax.jit(jax.vmap(for_one_key, in_axes=(0, None)))


def _keys(seed: int, count: int) -> Array:
    return jax.random.split(jax.random.key(seed), count)
