"""Both losses with their gradients written out by hand, and made-up records to try them on."""

import math
import random
from typing import Any

import numpy as np

from .world import log_probabilities

# None is within 0.005 of a bound that a check clips at, so that rounding never decides which side a step is on.
RATIOS = (0.27, 0.43, 0.62, 0.77, 0.794, 0.815, 0.86, 0.93, 1.0, 1.07, 1.14, 1.193, 1.22, 1.27, 1.44, 2.3, 30.0)


def clipped_terms(ratios: list[float], clip: float, target: float) -> dict[str, list[Any]]:
    limited = [1 - clip if ratio < 1 - clip else 1 + clip if ratio > 1 + clip else ratio for ratio in ratios]
    flat = [ratio > 1 + clip if target > 0 else ratio < 1 - clip for ratio in ratios]
    return {
        "unclipped": [ratio * target for ratio in ratios],
        "clipped": [ratio * target for ratio in limited],
        "minimum": [(b if is_flat else a) * target for a, b, is_flat in zip(ratios, limited, flat, strict=True)],
        "flat": flat,
    }


def loss(
    logits: list[float], records: dict[str, Any], method: str, clip: float, count_padding: bool = False
) -> dict[str, Any]:
    """`size` is the sum of the terms' magnitudes, which is what rounding errors scale with."""
    table, (horizon, batch_size) = log_probabilities(logits), np.shape(records["reward"])
    value, size, gradient = 0.0, 0.0, np.zeros(3)
    for episode in range(batch_size):
        live = [t for t in range(horizon) if records["active"][t][episode]]
        for t in live:
            cell, action = int(records["observation"][t][episode]), int(records["action"][t][episode])
            target = sum(records["reward"][u][episode] for u in range(t, horizon) if count_padding or u in live)
            score = action - math.exp(table[cell, 1])
            term, slope = table[cell, action] * target, target
            if method == "ppo":
                ratio = math.exp(table[cell, action] - records["old_logp"][t][episode])
                terms = clipped_terms([ratio], clip, target)
                term, slope = terms["minimum"][0], 0 if terms["flat"][0] else ratio * target
            value, size = value - term, size + abs(term) + abs(target)
            gradient[cell] -= slope * score
    return {"value": value / batch_size, "gradient": gradient / batch_size, "size": size / batch_size}


def loss_cases(kind: str, seed: int, logits: list[float], method: str, clip: float) -> list[dict[str, Any]]:
    """Records, each with the results that the contract allows for it."""
    rng, paid = random.Random(f"{kind} {seed} {clip}"), kind == "rewards in padding"
    cases: list[dict[str, Any]]
    if kind == "single steps":
        steps = [(ratio, reward) for ratio in RATIOS[:: 1 if method == "ppo" else 6] for reward in (1.5, -0.75)]
        cases = [{"records": _single_step(rng, logits, ratio, reward), "ratio": ratio} for ratio, reward in steps]
    else:
        horizon, batch_size, count = (10, 5, 1) if kind == "long episodes" else (3, 2, 6)
        cases = [{"records": _episodes(rng, logits, horizon, batch_size, paid)} for _ in range(count)]
    readings = (False, True) if paid else (False,)
    return [case | {"allowed": [loss(logits, case["records"], method, clip, r) for r in readings]} for case in cases]


def _old_logp(logp: float, ratio: float) -> float:
    return round(logp - math.log(ratio), 6)


def _single_step(rng: random.Random, logits: list[float], ratio: float, reward: float) -> dict[str, Any]:
    table = log_probabilities(logits)
    # The old probability has to stay below 1.
    choices = [(cell, action) for cell in range(3) for action in (0, 1) if table[cell, action] < math.log(ratio)]
    cell, action = rng.choice(choices)
    step = {"observation": cell, "action": action, "reward": reward, "old_logp": _old_logp(table[cell, action], ratio)}
    return {key: [[value]] for key, value in (step | {"active": True, "terminated": False, "truncated": True}).items()}


def _episodes(rng: random.Random, logits: list[float], horizon: int, batch_size: int, paid: bool) -> dict[str, Any]:
    """The two event flags are noise, because the loss must not read them."""
    table, columns = log_probabilities(logits), []
    for episode in range(batch_size):
        length = horizon if episode == 0 else rng.randrange(1, horizon)
        final, column = rng.choice((3, 3, 1)), []
        for t in range(horizon):
            live = t < length
            cell, action = rng.randrange(3) if live else final, rng.randrange(2)
            old_logp = round(-0.2 - rng.random(), 2)
            if live:
                ratio = rng.choice([r for r in RATIOS[:-1] if table[cell, action] <= math.log(r)])
                old_logp = _old_logp(table[cell, action], ratio)
            reward = rng.choice((-1, 1)) * round(0.1 + rng.random(), 2) if live or paid else 0.0
            step = {"observation": cell, "action": action, "reward": reward, "active": live, "old_logp": old_logp}
            column.append(step | {"terminated": rng.random() < 0.4, "truncated": rng.random() < 0.4})
        columns.append(column)
    return {key: [[column[t][key] for column in columns] for t in range(horizon)] for key in columns[0][0]}
