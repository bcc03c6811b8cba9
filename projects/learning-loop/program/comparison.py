"""From each algorithm's episodes to estimates with intervals, by the learner's stage 6."""

from collections.abc import Iterator

from pydantic import BaseModel

from rlbase.errors import UsageError
from rlbase.formats import Versioned
from rlbase.progress import progress_bar
from rlgrade.judge.session import Session

from .implementation import Pool, call
from .scores import Episodes, Ranges, tasks_of

FEW_RUNS = 20


class Bootstrap(BaseModel):
    seed: int = 0
    resamples: int = 2000
    confidence: float = 0.95


class Estimate(BaseModel):
    low: float
    value: float
    high: float


class Algorithm(BaseModel):
    """`improvement` is over the baseline. `beats` gives the same probability over every other, without an interval."""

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


def compare_runs(
    pool: Pool,
    episodes: Episodes,
    bootstrap: Bootstrap,
    ranges: Ranges | None,
    baseline: str | None = None,
    failure_score: float | None = None,
) -> Comparison:
    tasks, baseline = tasks_of(episodes), baseline or next(iter(episodes))
    floors = _lowest(episodes, ranges) if failure_score is None else dict.fromkeys(tasks, failure_score)
    # The learner's functions get what the contract shows them: whole numbers for seeds, and plain names.
    codes = {task: f"task {number}" for number, task in enumerate(tasks, start=1)}

    def collect(session: Session, name: str) -> tuple[dict[str, list[float]], int]:
        seeds = sorted({seed for _, seed, _ in episodes[name]}, key=lambda seed: (len(seed), seed))
        numbers = {seed: number for number, seed in enumerate(seeds)}
        rows = sorted(((codes[t], numbers[s], score) for t, s, score in episodes[name]), key=lambda row: row[:2])
        given = {"failure_scores": floors, "ranges": ranges}
        coded = {key: value and {codes[task]: value[task] for task in tasks} for key, value in given.items()}
        seen = call(session, "runs_of", f"collect_runs on the rows of {name!r}", episodes=rows, **coded)
        runs = {code: seen["scores"][code].array("The scores", None).ravel().tolist() for code in codes.values()}
        return runs, int(seen["failed"].array("The number of failed runs"))

    def summarise(session: Session, name: str) -> Algorithm:
        scores, failed = collected[name]

        def estimate(probe: str, interval: bool = True, **arguments: object) -> Estimate:
            options = bootstrap.model_dump() if interval else None
            seen = call(
                session, probe, f"stage 6 on the runs of {name!r}", scores=scores, bootstrap=options, **arguments
            )
            low, value, high = seen.array("The estimate", (3,))
            return Estimate(low=low, value=value, high=high)

        others = {other: runs for other, (runs, _) in collected.items() if other != name}
        chances = {other: estimate("improvement", other == baseline, others=runs) for other, runs in others.items()}
        return Algorithm(
            name=name,
            runs=sum(map(len, scores.values())),
            failed=failed,
            iqm=estimate("estimate", name="iqm"),
            mean=estimate("estimate", name="mean"),
            median=estimate("estimate", name="median"),
            improvement=chances.get(baseline),
            beats={other: chance.value for other, chance in chances.items()},
            scores={task: scores[code] for task, code in codes.items()},
        )

    algorithms = []
    with progress_bar("Resampling", len(episodes)) as advance:
        collected = dict(zip(episodes, pool.map(collect, episodes), strict=True))
        for algorithm in pool.map(summarise, episodes):
            algorithms.append(algorithm)
            advance()
    notes = list(_notes(episodes, algorithms, ranges))
    if failure_score is None and not ranges and any(one.failed for one in algorithms):
        lowest = f", {floors[tasks[0]]:g}" * (len(tasks) == 1)
        notes.insert(1, f"That is only the task's lowest score{lowest}, which flatters a crash. Give --failure-score.")
    return Comparison(
        baseline=baseline, bootstrap=bootstrap, ranges=ranges, failure_scores=floors, algorithms=algorithms, notes=notes
    )


def _lowest(episodes: Episodes, ranges: Ranges | None) -> dict[str, float]:
    """So that failing never beats finishing."""
    lowest = {task: low for task, (low, _) in (ranges or {}).items()}
    for rows in episodes.values():
        for task, _, score in rows:
            if score is not None:
                lowest[task] = min(score, lowest.get(task, score))
    if unscored := [task for task in tasks_of(episodes) if task not in lowest]:
        raise UsageError(f"Every run of {unscored[0]!r} failed, so it has no lowest score. Give --failure-score.")
    return lowest


def _notes(episodes: Episodes, algorithms: list[Algorithm], ranges: Ranges | None) -> Iterator[str]:
    counts = {len(runs) for one in algorithms for runs in one.scores.values()}
    rows, runs = sum(map(len, episodes.values())), sum(one.runs for one in algorithms)
    if failed := sum(one.failed for one in algorithms):
        yield f"{failed} of {runs} runs failed. Each stays in every figure, with its task's failure score."
    if rows > runs:
        yield f"The {rows:,} scores are episodes of {runs:,} runs. Those of one algorithm, task and seed were averaged."
    if len(algorithms[0].scores) > 1 and not ranges:
        yield "The tasks' scores are pooled as they are. If their scales differ, give --ranges."
    if len(counts) > 1:
        yield "The numbers of runs are unequal. A task with more weighs more, and a failure without a row is not seen."
    if min(counts) < FEW_RUNS:
        yield f"With as few as {min(counts)} runs of a task, expect intervals to miss more often than they state."
