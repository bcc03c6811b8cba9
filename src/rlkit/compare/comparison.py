"""Comparing algorithms: from each one's episodes to estimates with intervals."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from rlbase.errors import UsageError
from rlbase.executors import local_workers
from rlbase.formats import Versioned
from rlbase.progress import progress_bar
from rlkit.compare.estimator import Bootstrap, Estimate, Estimator, RulesEstimator, Scores
from rlkit.compare.scores import Episodes, Ranges, read_ranges, read_scores, tasks_of
from rlkit.implementation import COMPARISON, Rules

FEW_RUNS = 20


class Algorithm(BaseModel):
    """One algorithm's statistics.

    `improvement` is its probability of beating the baseline. `beats` gives that probability over every other algorithm,
    without an interval.
    """

    name: str
    runs: int
    failed: int
    iqm: Estimate
    mean: Estimate
    median: Estimate
    improvement: Estimate | None
    beats: dict[str, float]
    scores: dict[str, list[float]]


class Comparison(Versioned):
    """What summary.json holds. Scores are normalised if there are `ranges`, and `failure_scores` never are."""

    baseline: str
    bootstrap: Bootstrap
    ranges: Ranges | None
    failure_scores: dict[str, float]
    algorithms: list[Algorithm]
    notes: list[str]


@dataclass
class Study:
    """The episodes to compare, and how. The default baseline is the first algorithm."""

    episodes: Episodes
    bootstrap: Bootstrap
    ranges: Ranges | None = None
    baseline: str | None = None
    failure_score: float | None = None


def compare_scores(
    scores: str | Path,
    *,
    ranges: str | Path | None = None,
    baseline: str | None = None,
    failure_score: float | None = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
    implementation: str | Path | Rules | None = None,
) -> Comparison:
    """Compare the algorithms in a CSV file, in which a higher score is better. Raises UsageError for bad input.

    Args:
        scores: A file with the columns algorithm, task, seed and score.
        ranges: A file with the columns task, low and high: the scores that become 0 and 1.
        baseline: The algorithm to compare the others with. The default is the file's first.
        failure_score: What a failed run scores. The default is its task's lowest score.
        confidence, resamples, seed: Of the bootstrap.
        implementation: Functions to use in place of `rlkit.rules.learning_loop`: a module that has them, or a
            learner's file, which has to pass the project's checks.
    """
    bootstrap = Bootstrap(seed=seed, resamples=resamples, confidence=confidence)
    study = read_study(Path(scores), Path(ranges) if ranges else None, baseline, failure_score, bootstrap)
    return compare_runs(study, RulesEstimator(COMPARISON.load(implementation)))


def read_study(
    scores: Path, ranges: Path | None, baseline: str | None, failure_score: float | None, bootstrap: Bootstrap
) -> Study:
    """Read the two files, and check the options against them."""
    if not 0.5 <= bootstrap.confidence <= 0.999:
        raise UsageError("--confidence is from 0.5 to 0.999, such as 0.95.")
    if not (100 <= bootstrap.resamples <= 100_000 and bootstrap.seed >= 0):
        raise UsageError("--resamples is from 100 to 100,000, and --seed is not negative.")
    if failure_score is not None and not math.isfinite(failure_score):
        raise UsageError("--failure-score is a finite number.")
    episodes = read_scores(scores)
    if baseline is not None and baseline not in episodes:
        raise UsageError(f"{scores} has no algorithm {baseline!r}. It has {', '.join(map(repr, episodes))}.")
    return Study(episodes, bootstrap, read_ranges(ranges, episodes) if ranges else None, baseline, failure_score)


def compare_runs(study: Study, estimator: Estimator, progress: bool = False) -> Comparison:
    """Compute every algorithm's statistics. With `progress`, show a bar meanwhile."""
    episodes = study.episodes
    tasks = tasks_of(episodes)
    baseline = study.baseline or next(iter(episodes))
    if study.failure_score is None:
        failure_scores = _lowest_scores(episodes, study.ranges)
    else:
        failure_scores = dict.fromkeys(tasks, study.failure_score)
    # The rules are written for plain task names and whole seeds, whatever the file has.
    codes = {task: f"task {number}" for number, task in enumerate(tasks, start=1)}
    coded_failure_scores = {code: failure_scores[task] for task, code in codes.items()}
    coded_ranges = {code: study.ranges[task] for task, code in codes.items()} if study.ranges else None

    def collect(name: str) -> tuple[Scores, int]:
        seeds = sorted({seed for _, seed, _ in episodes[name]}, key=lambda seed: (len(seed), seed))
        numbers = {seed: number for number, seed in enumerate(seeds)}
        rows = [(codes[task], numbers[seed], score) for task, seed, score in episodes[name]]
        rows.sort(key=lambda row: row[:2])
        return estimator.collect(name, rows, coded_failure_scores, coded_ranges)

    def summarise(name: str) -> Algorithm:
        scores, failed = collected[name]
        chances = {
            other: estimator.improvement(name, scores, other_scores, study.bootstrap if other == baseline else None)
            for other, (other_scores, _) in collected.items()
            if other != name
        }
        return Algorithm(
            name=name,
            runs=sum(map(len, scores.values())),
            failed=failed,
            iqm=estimator.aggregate(name, scores, "iqm", study.bootstrap),
            mean=estimator.aggregate(name, scores, "mean", study.bootstrap),
            median=estimator.aggregate(name, scores, "median", study.bootstrap),
            improvement=chances.get(baseline),
            beats={other: chance.value for other, chance in chances.items()},
            scores={task: scores[code] for task, code in codes.items()},
        )

    algorithms = []
    bar = progress_bar("Resampling", len(episodes)) if progress else nullcontext(lambda: None)
    with bar as advance, local_workers(estimator.jobs) as workers:
        # In this thread if one job is enough, so that Ctrl-C stops a long bootstrap at once.
        map_names = workers.executor.map if estimator.jobs > 1 else map
        collected = dict(zip(episodes, map_names(collect, episodes), strict=True))
        for algorithm in map_names(summarise, episodes):
            algorithms.append(algorithm)
            advance()
    return Comparison(
        baseline=baseline,
        bootstrap=study.bootstrap,
        ranges=study.ranges,
        failure_scores=failure_scores,
        algorithms=algorithms,
        notes=list(_notes(study, algorithms, failure_scores)),
    )


def _lowest_scores(episodes: Episodes, ranges: Ranges | None) -> dict[str, float]:
    """Return each task's lowest score, which a failed run gets, so that failing never beats finishing."""
    lowest = {task: low for task, (low, _) in (ranges or {}).items()}
    for rows in episodes.values():
        for task, _, score in rows:
            if score is not None:
                lowest[task] = min(score, lowest.get(task, score))
    if unscored := [task for task in tasks_of(episodes) if task not in lowest]:
        raise UsageError(f"Every run of {unscored[0]!r} failed, so it has no lowest score. Give --failure-score.")
    return lowest


def _notes(study: Study, algorithms: list[Algorithm], failure_scores: dict[str, float]) -> Iterator[str]:
    """Yield the warnings that a reader of this comparison should see."""
    counts = {len(runs) for one in algorithms for runs in one.scores.values()}
    rows = sum(map(len, study.episodes.values()))
    runs = sum(one.runs for one in algorithms)
    if failed := sum(one.failed for one in algorithms):
        yield f"{failed} of {runs} runs failed. Each stays in every figure, with its task's failure score."
        if study.failure_score is None and not study.ranges:
            lowest = f", {min(failure_scores.values()):g}" if len(failure_scores) == 1 else ""
            yield f"That is only the task's lowest score{lowest}, which flatters a crash. Give --failure-score."
    if rows > runs:
        yield f"The {rows:,} scores are episodes of {runs:,} runs. Those of one algorithm, task and seed were averaged."
    if len(algorithms[0].scores) > 1 and not study.ranges:
        yield "The tasks' scores are pooled as they are. If their scales differ, give --ranges."
    if len(counts) > 1:
        yield "The numbers of runs are unequal. A task with more weighs more, and a failure without a row is not seen."
    if min(counts) < FEW_RUNS:
        yield f"With as few as {min(counts)} runs of a task, expect intervals to miss more often than they state."
