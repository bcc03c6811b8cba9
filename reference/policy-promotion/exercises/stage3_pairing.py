"""Stage 3: one paired difference for each run, and the t-interval for their mean."""

from collections.abc import Iterable, Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.special import betaincinv

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, uniform, whole

from .stage1_manifest import Record

LESSON = "rl-12#Pairing"
Summaries = list[Record]


def summaries(task: str, scores: list[float], runs: Iterable[int] = range(9), **more: Any) -> Summaries:
    return [{"task": task, "run": run, "score": score, **more} for run, score in zip(runs, scores, strict=False)]


def run_and_task(row: Record) -> tuple[int, str]:
    return row["run"], row["task"]


def sorted_runs(side: Summaries) -> list[int]:
    return sorted({row["run"] for row in side})


@exercise(stage=3, lesson=LESSON)
def paired_differences(candidate: Summaries, incumbent: Summaries) -> list[float]:
    def mean_score(side: Summaries, run: int) -> float:
        return float(np.mean([row["score"] for row in side if row["run"] == run]))

    if sorted(map(run_and_task, candidate)) != sorted(map(run_and_task, incumbent)):
        raise ValueError
    # A mean of differences is a difference of means.
    return [mean_score(candidate, run) - mean_score(incumbent, run) for run in sorted_runs(candidate)]


def pair(candidate: Summaries, incumbent: Summaries) -> Arguments:
    return {"candidate": candidate, "incumbent": incumbent}


def two_tasks(rng: Rng) -> list[Summaries]:
    """Return the candidate's and the incumbent's summaries in task a, and then theirs in task b."""
    runs = [9, whole(rng, 10, 50), 100]
    in_a = [summaries("a", uniform(rng, low, low + 4, 3), runs, episodes=2) for low in (5, 0)]
    return in_a + [summaries("b", uniform(rng, low, low + 10, 3), runs, episodes=9) for low in (10, 30)]


@paired_differences.cases
def runs_are_paired_by_their_seed(rng: Rng) -> Cases:
    """Each run gives the candidate's score minus the incumbent's in that run. The result is sorted by run."""
    new, old, _, _ = two_tasks(rng)
    yield pair(new, old)
    yield pair(new, old[::-1])
    yield pair(new[::-1], old[::-1])
    yield pair(summaries("a", [0.0, 3, 4, 0]), summaries("a", [1.5, 0, 1, 0]))
    yield from edges.single(pair(new, old), "candidate", "incumbent")
    yield from edges.scaled(pair(new, old), "candidate.*.score", "incumbent.*.score")


@paired_differences.cases
def a_run_gives_one_difference(rng: Rng) -> Cases:
    """A run's difference is the mean over the tasks that it has, each counting the same. Runs are sorted."""
    new_a, old_a, new_b, old_b = two_tasks(rng)
    yield pair(new_a[:2] + new_b[:2], old_a[:2] + old_b[:2])
    yield pair(new_a + new_b, old_b + old_a)
    yield pair(new_a[1:] + new_b[:2], old_a[1:] + old_b[:2])
    new = [*summaries("a", [2.0]), *summaries("b", [2.0]), *summaries("c", [8.0]), *summaries("d", [1.0])]
    yield pair(new, [row | {"score": 1.0} for row in new])


@paired_differences.cases
def unpaired_evidence_is_refused(rng: Rng) -> Cases:
    """If one side has a task and run that the other lacks, ValueError is raised."""
    new, old, new_b, old_b = two_tasks(rng)
    yield pair(new[:2], old)
    yield pair(new, old[:2])
    yield pair(new[:2], old[1:])
    yield pair(new, old_b)
    yield pair([new[0], new_b[1]], [old[1], old_b[0]])
    for side in ("candidate", "incumbent"):
        yield from edges.empty(pair(new, old), side)


@paired_differences.mistake(
    "Summaries are paired by their place in the lists, and not by task and run.",
    hint="Pairing removes a run's luck only if both sides had that run.",
)
def paired_by_position(candidate: Summaries, incumbent: Summaries) -> Any:
    paired_differences(candidate, incumbent)
    moved = [new | {"score": old["score"]} for new, old in zip(candidate, incumbent, strict=True)]
    return paired_differences(candidate, moved)


@paired_differences.mistake(
    "The difference is the incumbent's score minus the candidate's.",
    hint="A better candidate should give a positive number.",
)
def difference_backwards(candidate: Summaries, incumbent: Summaries) -> Any:
    return paired_differences(incumbent, candidate)


@paired_differences.mistake(
    "A run's differences are summed over its tasks.", hint="Then adding a task would change what the margin means."
)
def tasks_summed(candidate: Summaries, incumbent: Summaries) -> Any:
    _, tasks_in_run = np.unique([row["run"] for row in candidate], return_counts=True)
    return tasks_in_run * paired_differences(candidate, incumbent)


@paired_differences.mistake(
    "The differences are right, but not in the order of their runs.",
    hint="A run can be missing from the first task, so the order in which you meet the runs need not be theirs.",
)
def runs_not_sorted(candidate: Summaries, incumbent: Summaries) -> Iterator[Any]:
    by_run = dict(zip(sorted_runs(candidate), paired_differences(candidate, incumbent), strict=True))
    for rows in (candidate, sorted(candidate, key=lambda row: (row["task"], row["run"]))):
        yield [by_run[run] for run in dict.fromkeys(row["run"] for row in rows)]


@paired_differences.mistake(
    "Each task of a run gives a difference of its own, as if they were independent.",
    hint="They share the run's conditions. How many independent draws are there?",
)
def tasks_counted_as_runs(candidate: Summaries, incumbent: Summaries) -> Iterator[Any]:
    paired_differences(candidate, incumbent)
    for order in (run_and_task, lambda row: (row["task"], row["run"])):
        pairs = zip(sorted(candidate, key=order), sorted(incumbent, key=order), strict=True)
        yield [new["score"] - old["score"] for new, old in pairs]


@paired_differences.mistake(
    "Runs that only one side has are silently left out.",
    hint="A run does not go missing by chance. Incomplete evidence is no evidence.",
)
def unpaired_runs_dropped(candidate: Summaries, incumbent: Summaries) -> Any:
    shared = set(map(run_and_task, candidate)) & set(map(run_and_task, incumbent))
    kept = [[row for row in side if run_and_task(row) in shared] for side in (candidate, incumbent)]
    return paired_differences(*kept)


def around_the_mean(differences: list[float], reach: float) -> list[float]:
    return [float(np.mean(differences) - reach), float(np.mean(differences) + reach)]


@exercise(stage=3, lesson=LESSON)
def paired_interval(differences: list[float], alpha: float = 0.05) -> list[float]:
    # The chance that |T| exceeds t is the incomplete beta function at freedom / (freedom + t²).
    freedom = len(differences) - 1
    return around_the_mean(differences, np.std(differences) * (1 / betaincinv(freedom / 2, 0.5, alpha) - 1) ** 0.5)


@paired_interval.cases
def the_interval_is_students(rng: Rng) -> Cases:
    """It is the two-sided t-interval for the mean, with n - 1 degrees of freedom. alpha is 0.05 unless it is given."""
    case = {"differences": [2, -2, 3]}
    yield case
    yield {"differences": [uniform(rng, -3, -1), uniform(rng, 2, 5)]}
    yield {"differences": uniform(rng, -3, 5, 40), "alpha": uniform(rng, 0.1, 0.3)}
    yield {"differences": [1.5] * 3}
    for edge in (edges.zeros, edges.repeats, edges.scaled):
        yield from edge(case, "differences")


@paired_interval.mistake(
    "The interval uses the normal quantile, so it is far too narrow for a few runs.",
    hint="The spread is an estimate too. Which distribution allows for that?",
)
def normal_for_t(differences: list[float], alpha: float) -> Iterator[Any]:
    for quantile in (NormalDist().inv_cdf(1 - alpha / 2), 1.96):
        yield around_the_mean(differences, quantile * np.std(differences, ddof=1) / len(differences) ** 0.5)


@paired_interval.mistake(
    "All of alpha is spent on each side.", hint="The interval is two-sided. How much of alpha is each end entitled to?"
)
def one_tail(differences: list[float], alpha: float) -> Any:
    return paired_interval(differences, 2 * alpha)


@paired_interval.mistake(
    "The spread of the differences divides by n.",
    hint="The mean was fitted to these same runs. What does your library divide by unless told otherwise?",
)
def variance_over_n(differences: list[float], alpha: float) -> Any:
    low, high = paired_interval(differences, alpha)
    return around_the_mean(differences, (high - low) / 2 * (1 - 1 / len(differences)) ** 0.5)


@paired_interval.mistake(
    "The rule or the alpha that was given is not the one that is used.",
    hint="Follow both through every call that you make. An unknown rule is an error.",
    lesson="rl-12#Three verdicts",
)
def rule_ignored(differences: list[float]) -> Any:
    return paired_interval(differences)
