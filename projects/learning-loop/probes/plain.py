"""Calls of the functions that take Python's own types. `arguments` are by name, in the contract's order."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlgrade.worker.learner import Learner, Malformed, brief, entries, numbers, raises, unpack

Seen = dict[str, Any]
OPTIONAL = ("policy",)
EXTRA_CALLS_KEPT = 10


def call(learner: Learner, function: str, arguments: dict[str, Any], arrays: bool = False) -> Seen:
    """The parts of the result, and the arguments that the call changed."""
    given = _typed(arguments, arrays)
    result = _invoke(learner, function, given)
    changed = [name for name, value in _typed(arguments, arrays).items() if repr(value) != repr(given[name])]
    return {"parts": _parts(function, arguments, result), "changed": changed}


def rejects(learner: Learner, name: str, arguments: dict[str, Any]) -> Seen:
    return raises(ValueError, lambda: _invoke(learner, name, _typed(arguments)))


def train_bandit(learner: Learner, seed: int, steps: int, learning_rate: float, **options: Any) -> Seen:
    result = learner.model.train_bandit(seed, steps, learning_rate, **options)
    return entries(_detached(result), "The result of train_bandit", ("logits", "arms", "rewards"))


def bandit_steps(learner: Learner, pulls: list[list[Any]], baseline: bool) -> np.ndarray:
    """The learner's own gradient for each (logits, arm, reward)."""
    model, gradients = learner.model, []
    for logits, arm, reward in pulls:
        level = float(model.expected_reward(list(logits))) if baseline else 0.0
        gradients.append(_detached(model.bandit_gradient(list(logits), arm, reward, level)))
    return numbers(gradients, "The result of bandit_gradient")


def bootstrap(learner: Learner, scores: Seen, seed: int, options: Seen, most: int) -> Seen:
    """With a statistic that notes what it is given: the sum of the tasks' means."""
    given, resamples, values = copy.deepcopy(scores), list[Seen](), list[float]()

    def statistic(resample: Any) -> float:
        runs = entries(resample, "What statistic was given", tuple(scores))
        if any(array.ndim != 1 for array in runs.values()):
            raise Malformed(f"statistic takes one resample at a time, and was given {brief(resample)}")
        values.append(float(sum(array.mean() for array in runs.values())))
        if len(resamples) < most + EXTRA_CALLS_KEPT:
            resamples.append({task: array.tolist() for task, array in runs.items()})
        return values[-1]

    interval = numbers(learner.model.bootstrap_interval(given, statistic, seed, **options), "The interval")
    seen = {"interval": interval, "values": np.array(values), "changed": repr(given) != repr(scores)}
    for task in scores:
        seen[f"sizes of {task}"] = np.array([len(resample[task]) for resample in resamples])
        seen[f"draws of {task}"] = np.array([score for resample in resamples for score in resample[task]])
    return seen


def _invoke(learner: Learner, function: str, arguments: dict[str, Any]) -> Any:
    required = [value for name, value in arguments.items() if name not in OPTIONAL]
    return getattr(learner.model, function)(*required, **{k: v for k, v in arguments.items() if k in OPTIONAL})


def _typed(arguments: dict[str, Any], arrays: bool = False) -> dict[str, Any]:
    """JSON has no tuples. A second dict lists its tasks backwards."""
    typed = copy.deepcopy(arguments)
    for name, value in typed.items():
        if name == "table":
            typed[name] = [[list(map(tuple, outcomes)) for outcomes in actions] for actions in value]
        elif name == "episodes":
            typed[name] = list(map(tuple, value))
        elif name == "ranges":
            typed[name] = {task: tuple(value[task]) for task in reversed(value)}
        elif name in ("scores", "others"):
            order = reversed(value) if name == "others" else value
            typed[name] = {task: np.array(value[task], float) if arrays else value[task] for task in order}
    return typed


def _parts(function: str, arguments: dict[str, Any], result: Any) -> Seen:
    what = f"The result of {function}"
    if function == "summarise":
        return {f"the {name}": value for name, value in entries(result, what, ("mean", "median", "iqm")).items()}
    if function == "normalise":
        return {f"task {task!r}": runs for task, runs in entries(result, what, tuple(arguments["scores"])).items()}
    if function == "collect_runs":
        scores, failed = unpack(result, function, "scores", "failed")
        found = entries(scores, "scores", tuple(arguments["failure_scores"]))
        parts = {f"the sorted scores of {task!r}": np.sort(runs, axis=None) for task, runs in found.items()}
        return parts | {"the number of failed runs": numbers(failed, "failed")}
    return {"the result": numbers(_detached(result), what)}


def _detached(value: Any) -> Any:
    """NumPy refuses a tensor that is still part of a graph."""
    if isinstance(value, Mapping):
        return {key: _detached(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_detached(item) for item in value]
    return value.detach() if hasattr(value, "detach") else value
