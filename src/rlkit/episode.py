"""One episode. This runs in its sandbox, and imports as little as it can."""

import json
import math
import os
import sys
from collections.abc import Iterator
from typing import Any

from rlkit import corridor

CORRIDOR, TASK = "corridor", "task.json"
NO_TIME_LIMIT = "This environment has no time limit of its own. Give it one with --horizon."
Report = dict[str, Any]


class Unplayable(Exception):
    """The policy and the environment do not fit, so no episode of theirs can say anything."""


def play(actor: Any, settings: dict[str, Any], seed: int) -> Report:
    """In the corridor or a Gymnasium environment."""
    try:
        if settings["name"] != CORRIDOR:
            rewards = list(_gymnasium_rewards(actor, settings, seed))
            return {"reward": sum(rewards), "length": len(rewards)}
        _require_fit(actor, CORRIDOR, corridor.CELLS, "categorical", 2)
        rewards = corridor.rewards(actor, seed, settings["horizon"])
        return {"reward": round(math.fsum(rewards), 10), "length": len(rewards)}
    except FloatingPointError:
        return {"reward": math.nan}


def main(job: str) -> None:
    with open(os.path.join(job, TASK), "rb") as file:
        settings, seed = json.load(file)
    weights = os.path.join(job, "policy", "weights.safetensors")
    if settings["script"]:
        import runpy

        script = os.path.join(job, "script", settings["name"])
        sys.argv = [script, "--weights", weights, "--episode", str(seed), *settings["arguments"]]
        sys.path.insert(0, os.path.dirname(script))
        runpy.run_path(script, run_name="__main__")
        return
    from rlkit.network import Actor

    try:
        report = play(Actor.in_episode(weights, seed), settings, seed)
    except Unplayable as cause:
        report = {"reward": None, "unplayable": str(cause)}
    print(f"\n{json.dumps(report)}", flush=True)
    os._exit(0)  # Unloading NumPy would take longer than the episode did.


def _gymnasium_rewards(actor: Any, settings: dict[str, Any], seed: int) -> Iterator[float]:
    import gymnasium
    from gymnasium import spaces

    name = settings["name"]
    try:
        world = gymnasium.make(name, max_episode_steps=settings["horizon"])
        for wrapper in settings["wrappers"]:
            world = getattr(gymnasium.wrappers, wrapper)(world)
    except (gymnasium.error.Error, ImportError, AttributeError, TypeError, AssertionError) as error:
        raise Unplayable(f"Gymnasium cannot make {name}: {error}") from None
    actions = world.action_space
    if not isinstance(actions, spaces.Discrete | spaces.Box):
        raise Unplayable(f"The actions of {name} are {actions}. Only Discrete and Box are supported.")
    distribution = "gaussian" if isinstance(actions, spaces.Box) else "categorical"
    _require_fit(actor, name, spaces.flatdim(world.observation_space), distribution, spaces.flatdim(actions))
    if not (world.spec and world.spec.max_episode_steps):
        print(NO_TIME_LIMIT, file=sys.stderr, flush=True)  # Shown only if the episode does not end.
    observation, ended = world.reset(seed=seed)[0], False
    while not ended:
        action = actor(spaces.flatten(world.observation_space, observation))
        if isinstance(actions, spaces.Box):
            action = spaces.unflatten(actions, action.clip(actions.low.ravel(), actions.high.ravel()))
        else:
            action += int(actions.start)
        observation, reward, terminated, truncated, _ = world.step(action)
        ended = terminated or truncated
        yield float(reward)


def _require_fit(actor: Any, name: str, observations: int, distribution: str, outputs: int) -> None:
    manifest = actor.manifest
    sizes = [manifest["observations"], *(len(actor.tensors[x["weight"]]) for x in manifest["layers"] if x["weight"])]
    theirs, ours = (observations, distribution, outputs), (sizes[0], manifest["action"]["distribution"], sizes[-1])
    if theirs != ours:
        form = "{} observations and a {} action from {} outputs"
        raise Unplayable(f"{name} needs {form.format(*theirs)}. The policy has {form.format(*ours)}.")
