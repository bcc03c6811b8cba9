"""The model submission's tasks. They are synthetic: no learner wrote them."""

import numpy as np


def play(model, position, horizon, choose):
    total = 0.0
    for elapsed in range(horizon):
        move = model.step(position, elapsed, choose(position), horizon)
        position, total = move["position"], total + move["reward"]
        if move["terminated"]:
            break
    return total


def endings(model, conditions):
    returns = [play(model, start, conditions["horizon"], lambda cell: 1) for start in (0, 1)]
    return {"returns": returns, "mean": np.mean(returns)}


def stream(model, conditions, seed):
    rng = np.random.default_rng(seed)

    def choose(cell):
        return int(rng.random() < conditions["chances"][cell])

    starts = [model.reset(int(draw)) for draw in rng.integers(2**31, size=conditions["episodes"])]
    returns = [play(model, start, conditions["horizon"], choose) for start in starts]
    return {"returns": returns, "mean": model.estimate(returns)["mean"]}


def sampling(model, conditions):
    seeds = conditions["seeds"]
    return {"streams": [stream(model, conditions, seed) for seed in seeds]}
