"""The tiny walk, solved. It is synthetic: no learner wrote it."""

import random

import numpy as np

GOAL = 3


def reset(seed):
    """The cell in which an episode starts: 0 or 1, with equal chance."""
    return random.Random(seed).randrange(2)


def reward_for(position):
    return 1.0 if position == GOAL else -0.01


def step(position, elapsed, action, horizon):
    moved = max(position + 2 * action - 1, 0)
    terminated = moved == GOAL
    truncated = not terminated and elapsed + 1 >= horizon
    return {"position": moved, "reward": reward_for(moved), "terminated": terminated, "truncated": truncated}


def returns_to_go(rewards):
    return np.cumsum(rewards[::-1])[::-1]


def episode_return(start, actions):
    position, rewards = start, []
    for elapsed, action in enumerate(actions):
        move = step(position, elapsed, action, len(actions))
        position = move["position"]
        rewards.append(move["reward"])
        if move["terminated"]:
            break
    return sum(rewards)


def estimate(scores):
    count = len(scores)
    if count < 2:
        raise ValueError(f"{count} scores have no variance")
    return {"mean": np.mean(scores), "variance": np.var(scores, ddof=1)}
