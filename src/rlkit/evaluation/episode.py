"""Playing one episode. This runs inside the episode's sandbox, and imports as little as it can."""

import json
import math
import os
import sys
from collections.abc import Iterator
from typing import Any

from rlkit import corridor

CORRIDOR = "corridor"
TASK = "task.json"
NO_TIME_LIMIT = "This environment has no time limit of its own. Give it one with --horizon."
Report = dict[str, Any]


class Unplayable(Exception):
    """The policy and the environment do not fit, so no episode can be played."""


def play(actor: Any, settings: dict[str, Any], seed: int) -> Report:
    """Play an episode in the corridor or in a Gymnasium environment, and return its reward and length."""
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
    """Play the episode that the folder `job` describes, and print its report as the last line."""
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
    from rlkit.policy.network import Actor

    try:
        report = play(Actor.in_episode(weights, seed), settings, seed)
    except Unplayable as cause:
        report = {"reward": None, "unplayable": str(cause)}
    print(f"\n{json.dumps(report)}", flush=True)
    os._exit(0)  # Unloading NumPy would take longer than the episode did.


def _gymnasium_rewards(actor: Any, settings: dict[str, Any], seed: int) -> Iterator[float]:
    """Play an episode in a Gymnasium environment, and yield the reward of each step."""
    import gymnasium
    from gymnasium import spaces

    name = settings["name"]
    try:
        environment = gymnasium.make(name, max_episode_steps=settings["horizon"])
        for wrapper in settings["wrappers"]:
            environment = getattr(gymnasium.wrappers, wrapper)(environment)
    except (gymnasium.error.Error, ImportError, AttributeError, TypeError, AssertionError) as error:
        raise Unplayable(f"Gymnasium cannot make {name}: {error}") from None
    actions = environment.action_space
    if not isinstance(actions, spaces.Discrete | spaces.Box):
        raise Unplayable(f"The actions of {name} are {actions}. Only Discrete and Box are supported.")
    distribution = "gaussian" if isinstance(actions, spaces.Box) else "categorical"
    _require_fit(actor, name, spaces.flatdim(environment.observation_space), distribution, spaces.flatdim(actions))
    if not (environment.spec and environment.spec.max_episode_steps):
        print(NO_TIME_LIMIT, file=sys.stderr, flush=True)  # Shown only if the episode does not end.
    observation, _ = environment.reset(seed=seed)
    ended = False
    while not ended:
        action = actor(spaces.flatten(environment.observation_space, observation))
        if isinstance(actions, spaces.Box):
            action = spaces.unflatten(actions, action.clip(actions.low.ravel(), actions.high.ravel()))
        else:
            action += int(actions.start)
        observation, reward, terminated, truncated, _ = environment.step(action)
        ended = terminated or truncated
        yield float(reward)


def _require_fit(actor: Any, name: str, observations: int, distribution: str, outputs: int) -> None:
    """Raise Unplayable unless the policy has the inputs, the action distribution and the outputs that are needed."""
    manifest = actor.manifest
    sizes = [manifest["observations"]]
    sizes += [len(actor.tensors[layer["weight"]]) for layer in manifest["layers"] if layer["weight"]]
    needed = (observations, distribution, outputs)
    offered = (sizes[0], manifest["action"]["distribution"], sizes[-1])
    if needed != offered:
        form = "{} observations and a {} action from {} outputs"
        raise Unplayable(f"{name} needs {form.format(*needed)}. The policy has {form.format(*offered)}.")
