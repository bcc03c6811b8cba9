"""The calls of evaluate that stage 5's checks share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlgrade.author import show

from .inputs import SINGLE, SMALLEST, USUAL, Run


class Evaluation(NamedTuple):
    call: str
    logits: list[float]
    seeds: list[int]
    horizon: int
    result: dict[str, np.ndarray]


def evaluate(run: Run, logits: list[float], seeds: list[int], size: dict[str, int]) -> Evaluation:
    call = f"evaluate(theta={show(logits)}, seeds={seeds}, {show(size)})"
    seen = run.probe("evaluate", call, logits=logits, seeds=seeds, options=size)
    streams, returns = (len(seeds),), (len(seeds), size["batch_size"])
    shapes = {"seeds": streams, "episode_returns": returns, "stream_means": streams, "mean": (), "exact": ()}
    result = {name: seen[name].array(repr(name), shape) for name, shape in shapes.items()}
    return Evaluation(call, logits, seeds, size["horizon"], result)


def small_evaluations(run: Run) -> Iterator[Evaluation]:
    a, b, c = run.inputs.seeds[:3]
    yield evaluate(run, run.inputs.other_logits, [b, a], run.inputs.long)
    yield evaluate(run, run.inputs.logits, [b, c, a], USUAL)
    yield evaluate(run, run.inputs.logits, run.inputs.seeds, SMALLEST)
    for size in (SMALLEST, SINGLE):
        yield evaluate(run, [-100.0, -100.0, -100.0], [a, b], size)
    for logits in ([100.0, 100.0, 100.0], [0.0, 0.0, 0.0]):
        yield evaluate(run, logits, [a, b], USUAL)


def large_evaluation(run: Run) -> Evaluation:
    """Evaluate logits that succeed about half of the time, where dependence shows best."""
    return evaluate(run, [abs(logit) / 2 for logit in run.inputs.logits], run.inputs.seeds[:2], run.inputs.large)
