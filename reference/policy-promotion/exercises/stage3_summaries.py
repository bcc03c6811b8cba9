"""Stage 3: from episodes to a summary for each task and run."""

from collections.abc import Iterator
from math import inf, isfinite, nan
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, uniform, whole

from .stage1_manifest import Record


def episodes_of(episodes: list[Record], task: str, run: int) -> list[Record]:
    return [one for one in episodes if (one["task"], one["run"]) == (task, run)]


@exercise(stage=3, lesson="rl-12#From episodes to runs")
def run_summaries(episodes: list[Record], tasks: Record) -> list[Record]:
    def summary(task: str, run: int) -> Record:
        rows = [[one["reward"], one["length"], one["violations"]] for one in episodes_of(episodes, task, run)]
        # As a float, None is NaN, which is neither finite nor above or below anything.
        rewards, lengths, violations = np.array(rows, float).T
        return {
            "task": task,
            "run": run,
            "score": float(np.where(np.isfinite(rewards), rewards, tasks[task]["failure_score"]).mean()),
            "episodes": len(rows),
            "failures": int((~np.isfinite(rewards)).sum()),
            "violations": int(violations.sum()),
            "length": None if np.isnan(lengths).all() else float(np.nanmean(lengths)),
            "late": int((lengths > np.float64(tasks[task]["deadline"])).sum()),
        }

    pairs = {(one["task"], one["run"]) for one in episodes}
    return [summary(task, run) for task, run in sorted(pairs)]


def episode(reward: float | None, length: int | None = 5, violations: int = 0, task: str = "a", run: int = 1) -> Record:
    return {"task": task, "run": run, "reward": reward, "length": length, "violations": violations}


def played(rng: Rng, *episodes: Record) -> Arguments:
    """Return a case with these episodes, and the tasks that occur in them."""
    rules = {
        "a": {"failure_score": uniform(rng, -9, -5), "deadline": 10},
        "b": {"failure_score": 0.5, "deadline": None},
    }
    return {"episodes": list(episodes), "tasks": {one["task"]: rules[one["task"]] for one in episodes}}


def three_rewards(rng: Rng) -> list[float]:
    return [uniform(rng, 1, 2), uniform(rng, 3, 4), uniform(rng, 8, 9)]


@run_summaries.cases
def episodes_are_grouped_by_task_and_run(rng: Rng) -> Cases:
    """There is a summary for each task and run, sorted by task and then by run, from episodes in any order.
    Its score is their mean reward, and its length is the mean of their known lengths."""
    x, y, z = three_rewards(rng)
    run = whole(rng, 10, 89)
    case = played(rng, episode(x, 2), episode(y, 3), episode(z, 9))
    yield case
    yield played(rng, episode(0.0, run=run), episode(y, run=9), episode(-z, run=run))
    yield played(rng, episode(x, task="b"), episode(y, run=2), episode(z), episode(y, task="b"))
    yield played(rng, episode(x), episode(3, length=0, run=0))
    yield from edges.empty(case, "episodes")
    yield from edges.repeats(case, "episodes")
    yield from edges.reordered(case, "episodes", "tasks")
    yield from edges.scaled(case, "episodes.*.reward")


@run_summaries.cases
def a_failure_stays_in_its_run(rng: Rng) -> Cases:
    """An episode whose reward is None, NaN or infinite is counted as a failure, and scores its task's failure_score."""
    x, y, _ = three_rewards(rng)
    case = played(rng, episode(x), episode(None, None))
    yield case
    yield played(rng, episode(nan, 8), episode(inf, 8), episode(-inf, 8), episode(y))
    yield played(rng, episode(None, None), episode(None, None, task="b"))
    yield from edges.zeros(case, "tasks.a.failure_score")
    yield case | {"episodes": [episode(case["tasks"]["a"]["failure_score"]), episode(None), episode(None)]}


@run_summaries.cases
def violations_and_lateness_are_counted(rng: Rng) -> Cases:
    """Violations are summed over all episodes. An episode is late if its length is known and above the deadline."""
    x, y, z = three_rewards(rng)
    yield played(rng, episode(x, violations=2), episode(y, violations=3), episode(z))
    yield played(rng, *(episode(x, length) for length in (9, 10, 11, 30)))
    case = played(rng, episode(nan, 12, violations=2), episode(x, None), episode(y, 0))
    yield case
    yield played(rng, episode(x, 1000, task="b"))
    yield from edges.repeats(case, "episodes")


def has_failed(one: Record) -> bool:
    return one["reward"] is None or not isfinite(one["reward"])


@run_summaries.mistake(
    "Failed episodes are left out of a run's score.",
    hint="Then a crash is better than a poor episode. What does the task say that a failure is worth?",
)
def failures_dropped(episodes: list[Record], tasks: Record) -> Any:
    summaries = run_summaries(episodes, tasks)
    for row in summaries:
        rewards = [one["reward"] for one in episodes_of(episodes, row["task"], row["run"]) if not has_failed(one)]
        row["score"] = np.mean(rewards or [nan])
    return summaries


@run_summaries.mistake(
    "A failed episode scores 0, which can be better than playing on.",
    hint="Each task declares what a failure is worth.",
)
def failure_scores_zero(episodes: list[Record], tasks: Record) -> Any:
    return run_summaries(episodes, {name: task | {"failure_score": 0} for name, task in tasks.items()})


@run_summaries.mistake(
    "A reward of 0 is treated as a missing one.", hint="In Python, 0 is false too. Ask for exactly what you mean."
)
def zero_is_a_failure(episodes: list[Record], tasks: Record) -> Any:
    return run_summaries([one | {"reward": one["reward"] or None} for one in episodes], tasks)


@run_summaries.mistake(
    "Some violations are not counted.",
    hint="An episode can have several, and one that failed later had them all the same.",
)
def violations_undercounted(episodes: list[Record], tasks: Record) -> Iterator[Any]:
    yield run_summaries([one | {"violations": min(1, one["violations"])} for one in episodes], tasks)
    yield run_summaries([one | {"violations": 0} if has_failed(one) else one for one in episodes], tasks)


@run_summaries.mistake(
    "An episode that ends exactly at the deadline is late.", hint="The deadline is the last step that is allowed."
)
def on_time_is_late(episodes: list[Record], tasks: Record) -> Any:
    earlier = {name: task | {"deadline": task["deadline"] - 1} for name, task in tasks.items() if task["deadline"]}
    return run_summaries(episodes, tasks | earlier)
