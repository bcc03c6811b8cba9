"""What a learner's own runs should come to. Grading asks the oracle.

No recording can hold those answers, so the preview asks the learner's stage 6, which has passed its checks.
"""

from typing import Any

from ..inputs import Run

Scores = dict[str, list[float]]


def runs_of(run: Run, episodes: list[list[Any]], ranges: dict[str, list[float]]) -> tuple[Scores, int]:
    """Normalised scores, and the number of failed runs. A failure scores the low end of its task's range."""
    given = {"episodes": episodes, "failure_scores": {task: low for task, (low, _) in ranges.items()}}
    if run.answers.live:
        scores, failed = run.ask("collect_runs", **given)
        return run.ask("normalise", scores=scores, ranges=ranges), failed
    seen = run.probe("runs_of", "collect_runs and normalise on your runs", **given, ranges=ranges)
    scores = {task: seen["scores"][task].array("The scores", None).tolist() for task in ranges}
    return scores, int(seen["failed"].array("The number of failed runs"))


def summary(run: Run, scores: Scores, name: str) -> float:
    if run.answers.live:
        return float(run.ask("summarise", scores=scores)[name])
    return _own(run, "estimate", scores=scores, name=name, bootstrap=None)[1]


def iqm_interval(run: Run, scores: Scores, confidence: float) -> list[float]:
    if run.answers.live:
        return list(run.ask("bootstrap_interval", scores=scores, statistic="iqm", confidence=confidence))
    bootstrap = {"seed": 0, "resamples": 4000, "confidence": confidence}
    return _own(run, "estimate", scores=scores, name="iqm", bootstrap=bootstrap)[::2]


def improvement(run: Run, scores: Scores, others: Scores) -> float:
    if run.answers.live:
        return float(run.ask("probability_of_improvement", scores=scores, others=others))
    return _own(run, "improvement", scores=scores, others=others, bootstrap=None)[1]


def _own(run: Run, probe: str, **arguments: Any) -> list[float]:
    return list(run.probe(probe, "your stage 6 on your runs", **arguments).array("The estimate", (3,)).tolist())
