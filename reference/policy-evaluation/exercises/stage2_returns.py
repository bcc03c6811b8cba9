"""Stage 2: returns_to_go."""

from collections.abc import Iterator

import numpy as np

from rlgrade.author import Cases, Rng, edges, exercise


@exercise(
    stage=2,
    lesson="rl-02#Returns to go",
    library="jax",
    through="returns_to_go",
    tolerance=1e-5,
    relative_tolerance=1e-6,
)
def returns_to_go(rewards: np.ndarray) -> np.ndarray:
    return np.array([rewards[t:].sum(axis=0) for t in range(len(rewards))])


@returns_to_go.cases
def returns_are_suffix_sums(rng: Rng) -> Cases:
    """Row t of the result is the plain sum of rows t, t + 1, ... of the rewards: along axis 0, with no discount."""

    def tenths(*shape: int) -> np.ndarray:
        return np.asarray(rng.choice([-1, 1], shape) * rng.integers(1, 21, shape) / 10)

    small = {"rewards": tenths(3, 2)}
    yield small
    yield {"rewards": tenths(1, 1)}
    yield {"rewards": np.where(rng.random((10, 5)) < 0.8, tenths(10, 5), 0)}
    # Quarters add up exactly in float32, so a long sum needs no wider tolerance.
    yield edges.EdgeCase(rewards=rng.integers(-8, 9, (70, 1)) / 4)
    yield edges.EdgeCase(rewards=tenths(4))
    yield from edges.zeros(small, "rewards")
    yield from edges.ties(small, "rewards")
    yield from edges.scaled(small, "rewards")


@returns_to_go.mistake(
    "A step is credited with the rewards up to it, not with those from it on.",
    hint="An action cannot change what came before it. Which end should the sum start from?",
)
def sums_run_forward(rewards: np.ndarray) -> np.ndarray:
    return rewards.cumsum(axis=0)


@returns_to_go.mistake(
    "The sums come out in reverse order of time.",
    hint="If you turn time around to add up, count how often you have to turn it.",
)
def sums_left_reversed(rewards: np.ndarray) -> Iterator[np.ndarray]:
    yield returns_to_go(rewards)[::-1]
    yield rewards.cumsum(axis=0)[::-1]


@returns_to_go.mistake(
    "Rewards are summed or flipped across environments, not along time alone.",
    hint="Name the axis in every call. Without one, some functions use the last axis and some all of them.",
)
def sums_cross_environments(rewards: np.ndarray) -> Iterator[np.ndarray]:
    across = rewards[..., ::-1].cumsum(axis=-1)
    yield across
    yield across[..., ::-1]
    yield rewards.cumsum(axis=-1)
    yield returns_to_go(rewards.ravel()).reshape(rewards.shape)
    yield returns_to_go(rewards)[..., ::-1]


@returns_to_go.mistake(
    "A step's own reward is left out of its reward-to-go.", hint="What should the last step's reward-to-go be?"
)
def own_reward_left_out(rewards: np.ndarray) -> np.ndarray:
    return np.asarray(returns_to_go(rewards) - rewards)


@returns_to_go.mistake(
    "Every step is credited with the whole episode's return.",
    hint="That is unbiased too, but noisier, and not this exercise's definition. Which rewards can an action "
    "still affect?",
    lesson="rl-03#The score function",
)
def whole_return_as_target(rewards: np.ndarray) -> np.ndarray:
    return np.broadcast_to(rewards.sum(axis=0), rewards.shape)


@returns_to_go.mistake(
    "A step is credited with its own reward alone.",
    hint="Then the moves that lead toward the goal only ever see a cost. What else did they bring about?",
    lesson="rl-03#The score function",
)
def immediate_reward_as_target(rewards: np.ndarray) -> np.ndarray:
    return rewards
