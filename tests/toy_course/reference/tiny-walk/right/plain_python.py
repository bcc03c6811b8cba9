"""A synthetic right solution without NumPy, whose episode_return is built on returns_to_go."""

import hashlib
from itertools import accumulate


def reset(seed):
    return hashlib.sha256(str(seed).encode()).digest()[0] % 2


def step(position, elapsed, action, horizon):
    position = position + 1 if action else max(position - 1, 0)
    if position == 3:
        return {"position": 3, "reward": 1, "terminated": True, "truncated": False}
    return {"position": position, "reward": -0.01, "terminated": False, "truncated": elapsed == horizon - 1}


def returns_to_go(rewards):
    return list(accumulate(reversed(rewards)))[::-1]


def episode_return(start, actions):
    moves = [{"position": start, "reward": 0, "terminated": False}]
    for elapsed, action in enumerate(actions):
        if not moves[-1]["terminated"]:
            moves.append(step(moves[-1]["position"], elapsed, action, len(actions)))
    return returns_to_go([move["reward"] for move in moves])[0]


def estimate(scores):
    if len(scores) < 2:
        raise ValueError("too few scores")
    mean = sum(scores) / len(scores)
    return {"mean": mean, "variance": sum((score - mean) ** 2 for score in scores) / (len(scores) - 1)}
