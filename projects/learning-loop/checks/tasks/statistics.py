"""The right scores and intervals for a learner's own runs. Grading asks the oracle.

No recording can hold those answers, so the preview asks the learner's stage 6, which has passed its checks.
"""

from typing import Any

from ..inputs import Run

Scores = dict[str, list[float]]


def runs_of(run: Run, episodes: list[list[Any]], ranges: dict[str, list[float]]) -> tuple[Scores, int]:
    """Return normalised scores, and the number of failed runs. A failure scores the low end of its task's range."""
    given = {"episodes": episodes, "failure_scores": {task: low for task, (low, _) in ranges.items()}}
    if run.answers.live:
        scores, failed = run.ask("normalised_runs", **given, ranges=ranges)
        return scores, failed
    seen = run.probe("runs_of", "collect_runs and normalise on your runs", **given, ranges=ranges)
    scores = {task: seen["scores"][task].array("The scores", None).tolist() for task in ranges}
    return scores, int(seen["failed"].array("The number of failed runs"))


def iqm_interval(run: Run, scores: Scores, confidence: float) -> list[float]:
    if run.answers.live:
        return list(run.ask("bootstrap_interval", scores=scores, statistic="iqm", confidence=confidence))
    bootstrap = {"seed": 0, "resamples": 4000, "confidence": confidence}
    seen = run.probe("estimate", "your stage 6 on your runs", scores=scores, name="iqm", bootstrap=bootstrap)
    low, _, high = seen.array("The estimate", (3,)).tolist()
    return [low, high]
