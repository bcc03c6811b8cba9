"""Stage 2: Double DQN's targets, one transition at a time."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, uniform

from .shared import Forms, signed
from .stage2_advantages import ended, flags


@exercise(stage=2, lesson="rl-05#Selecting and evaluating", library="torch")
def double_dqn_targets(
    rewards: Array, terminated: Array, truncated: Array, online_next: Array, target_next: Array, discount: float
) -> Array:
    targets = []
    for reward, ends, online, target in zip(rewards, terminated, online_next, target_next, strict=True):
        _, value = max(zip(online, target, strict=True))
        targets.append(reward if ends else reward + discount * value)
    return np.array(targets)


def batch(rng: Rng, endings: list[int], actions: int, shift: float = 0) -> Arguments:
    """Return a case in which the two networks' best actions differ, and lie in another place in each row."""

    def action_values(offset: int) -> Array:
        ascending = np.sort(signed(rng, len(endings), actions)) + shift
        return np.array([np.roll(row, place + offset) for place, row in enumerate(ascending)]).round(2)

    networks = {"online_next": action_values(0), "target_next": action_values(1)}
    return {"rewards": signed(rng, len(endings)), "discount": uniform(rng, 0.6, 0.95)} | flags(endings) | networks


def one_transition(online: list[float], target: list[float]) -> Arguments:
    networks = {"online_next": np.array([online], float), "target_next": np.array([target], float)}
    return {"rewards": np.ones(1), "discount": 0.9} | flags([0]) | networks


@double_dqn_targets.cases
def selection_is_apart_from_evaluation(rng: Rng) -> Cases:
    """A target is the reward, plus the discounted target value of the action that the online network ranks first."""
    for online, target in (([5.0, 4.0], [2.0, 6.0]), ([4.0, 5.0], [6.0, 2.0]), ([4.0, 5.0], [2.0, 6.0])):
        yield one_transition(online, target)
    case = batch(rng, [0, 0, 0], 3)
    yield case
    yield batch(rng, [0, 0], 5, shift=-10)
    yield batch(rng, [0, 0], 1)
    yield from edges.zeros(case, "rewards")
    yield edges.EdgeCase(one_transition([-1, 0], [3, 0]))
    yield from edges.scaled(case, "rewards", "online_next", "target_next")
    for discount in (0.0, 1.0):
        yield edges.EdgeCase(case, discount=discount)


@double_dqn_targets.cases
def only_termination_stops_a_target(rng: Rng) -> Cases:
    """A transition that terminates has its reward as its target. One that is only truncated bootstraps."""
    yield batch(rng, [1, 2], 2)
    yield batch(rng, [0, 3, 2, 1], 3)


@double_dqn_targets.mistake(
    "The target network both selects and evaluates the action. That is plain DQN.",
    hint="The largest of several noisy values is too high on average. Who should pick the action?",
)
def target_network_selects(**case: Any) -> Any:
    return double_dqn_targets(**case | {"online_next": case["target_next"]})


@double_dqn_targets.mistake(
    "The online network both selects and evaluates the action.", hint="Keep the place of its best value, not the value."
)
def online_network_evaluates(**case: Any) -> Any:
    return double_dqn_targets(**case | {"target_next": case["online_next"]})


@double_dqn_targets.mistake(
    "The target network selects, and the online one evaluates.",
    hint="The target is about the action that the agent would take. Which network acts?",
)
def networks_swapped(online_next: Array, target_next: Array, **case: Any) -> Any:
    return double_dqn_targets(**case, online_next=target_next, target_next=online_next)


@double_dqn_targets.mistake(
    "The target uses the smaller of the two networks' values.",
    hint="That is clipped double Q-learning, another remedy. Double DQN gives each network one job.",
)
def smaller_of_two_values(**case: Any) -> Forms:
    yield np.minimum(target_network_selects(**case), online_network_evaluates(**case))
    yield np.minimum(double_dqn_targets(**case), online_network_evaluates(**case))


@double_dqn_targets.mistake()
def timeout_as_termination(**case: Any) -> Any:
    return double_dqn_targets(**case | {"terminated": ended(case)})


@double_dqn_targets.mistake()
def termination_bootstraps(**case: Any) -> Forms:
    for stops in (np.zeros_like(case["terminated"]), case["truncated"]):
        yield double_dqn_targets(**case | {"terminated": stops})


@double_dqn_targets.mistake()
def truncation_wins(**case: Any) -> Any:
    return double_dqn_targets(**case | {"terminated": case["terminated"] & ~case["truncated"]})


@double_dqn_targets.mistake()
def discount_ignored(**case: Any) -> Any:
    return double_dqn_targets(**case | {"discount": 1.0})


@double_dqn_targets.mistake()
def last_reward_lost(**case: Any) -> Any:
    return np.where(case["terminated"], 0.0, double_dqn_targets(**case))


@double_dqn_targets.mistake(
    "Every element is combined with every other, not with its own partner.",
    hint="The shapes (B,) and (B, 1) broadcast to (B, B), with no error. Print the shape before you reduce or return.",
    lesson="rl-05#Tensors and shapes",
)
def every_pair_combined(rewards: Array, terminated: Array, **case: Any) -> Forms:
    """One or two of the three terms are columns, of shape (B, 1)."""
    future = double_dqn_targets(np.zeros_like(rewards), np.zeros_like(terminated), **case)
    goes_on = ~terminated
    yield rewards + goes_on * future[:, None]
    yield rewards + goes_on[:, None] * future
    yield rewards + goes_on[:, None] * future[:, None]
    yield rewards[:, None] + goes_on * future
    yield rewards[:, None] + goes_on * future[:, None]
    yield rewards[:, None] + goes_on[:, None] * future
