"""Stage 6: from episodes to runs, summaries and intervals."""

import numpy as np

from rlgrade.judge.calls import require_value_error
from rlgrade.judge.chance import echo, implausible
from rlgrade.judge.failure import Failure, first, show
from rlgrade.judge.signs import near

from .inputs import Run
from .resamples import SPARE_CALLS, Resamples, resamples
from .subjects import BOOTSTRAP, COLLECT_RUNS, IMPROVEMENT, NORMALISE, SUMMARISE
from .tables import require

OTHER_SETTINGS = {"resamples": 300, "confidence": 0.7}
# The ends of a 95% interval from 2000 resamples lie between those of these two, but for a chance under 1e-9.
WIDER, NARROWER = 0.99, 0.87


@COLLECT_RUNS.check
def a_run_is_a_task_and_a_seed(run: Run) -> None:
    """A run is a task and a seed, and scores the mean of its episodes' returns. Rows come in any order."""
    require(run, COLLECT_RUNS, "runs")


@COLLECT_RUNS.check
def failed_runs_are_kept_and_counted(run: Run) -> None:
    """A run with a return that is None, NaN or infinite gets its task's failure score, and counts as one failure."""
    require(run, COLLECT_RUNS, "failures")


@NORMALISE.check
def each_range_becomes_zero_to_one(run: Run) -> None:
    """A task's low becomes 0 and its high 1, and nothing is clipped."""
    require(run, NORMALISE, "usual")
    require(run, NORMALISE, "usual", arrays=True)


@NORMALISE.check
def normalise_refuses_an_empty_range(run: Run) -> None:
    """normalise raises ValueError unless high is above low."""
    for span, reason in (([2.0, 2.0], "an empty range"), ([5.0, 1.0], "a range that is upside down")):
        arguments = {"scores": {"a": [2.0, 3.0]}, "ranges": {"a": span}}
        call = f"normalise({show(arguments)})"
        require_value_error(run, NORMALISE.function, call, reason, "empty_range_accepted", arguments=arguments)


@SUMMARISE.check
def summaries_follow_their_definitions(run: Run) -> None:
    """summarise gives the mean, the median, and of n scores the mean without the n // 4 lowest and highest."""
    require(run, SUMMARISE, "one task")


@SUMMARISE.check
def summaries_are_over_all_runs(run: Run) -> None:
    """Each summary is over all runs of all tasks together. Lists may come as NumPy arrays."""
    require(run, SUMMARISE, "tasks")
    require(run, SUMMARISE, "tasks", arrays=True)


@IMPROVEMENT.check
def improvement_compares_all_pairs(run: Run) -> None:
    """It is the share of all pairs of runs in which the first's score is higher, a tie counting half."""
    require(run, IMPROVEMENT, "one task")
    require(run, IMPROVEMENT, "ties")


@IMPROVEMENT.check
def improvement_is_a_mean_over_tasks(run: Run) -> None:
    """Runs are compared within each task, and each task counts the same. Lists may come as NumPy arrays."""
    require(run, IMPROVEMENT, "tasks")
    require(run, IMPROVEMENT, "tasks", arrays=True)


@BOOTSTRAP.check
def the_statistic_is_called_on_each_resample(run: Run) -> None:
    """statistic is called once on each resample. There are 2000 unless resamples says otherwise."""
    for one in both_settings(run):
        if not one.count <= (calls := len(one.values)) <= one.count + SPARE_CALLS:
            summary = "statistic is not called once for each resample."
            failure = Failure(summary, input=one.call, got=f"{calls} calls", expected=f"{one.count}")
            raise failure.named("statistic_ignored" if calls == 0 else None)
        if one.changed:
            raise Failure("bootstrap_interval changed its argument scores.", input=one.call).named("argument_changed")


@BOOTSTRAP.check
def each_task_keeps_its_own_runs(run: Run) -> None:
    """A resample draws, for each task, as many runs as the task has, from that task alone."""
    one = both_settings(run)[0]
    for task, runs in run.inputs.scores.items():
        if (index := first(~np.isclose(one.draws[task][:, None], runs, rtol=1e-6).any(axis=1))) is not None:
            stray = one.draws[task][index]
            failure = Failure(
                f"A resample of task {task!r} holds a score from elsewhere.", input=one.call, got=show(stray)
            )
            others = np.concatenate(list(run.inputs.scores.values()))
            raise failure.named("tasks_resampled_together" if np.isclose(stray, others, rtol=1e-6).any() else None)
        if (index := first(one.sizes[task] != len(runs))) is not None:
            summary = f"A resample of task {task!r} has another number of runs."
            failure = Failure(summary, input=one.call, got=show(one.sizes[task][index]), expected=show(len(runs)))
            raise failure.named("resample_has_another_size")


@BOOTSTRAP.check
def runs_are_drawn_with_replacement(run: Run) -> None:
    """Each draw takes any of the task's runs with equal chance, whatever was drawn before."""
    one = both_settings(run)[0]
    for task, runs in run.inputs.scores.items():
        counts, chance = one.counts(task, runs), _chance_of_absence(runs)
        for index, absent in enumerate((counts == 0).sum(axis=0)):
            if implausible(absent, len(counts), chance):
                summary = f"The runs of task {task!r} are not drawn evenly with replacement."
                got = f"the score {runs[index]:g} is missing from {absent / len(counts):.0%} of resamples"
                raise Failure(summary, input=one.call, got=got, expected=f"about {chance:.0%}")


@BOOTSTRAP.check
def resamples_are_independent(run: Run) -> None:
    """Each task is resampled on its own, and afresh each time."""
    one, scores = both_settings(run)[0], run.inputs.scores
    absences = [(one.counts(task, runs)[:, 0] == 0) - _chance_of_absence(runs) for task, runs in scores.items()]
    if found := echo(np.array(absences)):
        row, other, shift, correlation = found
        summary = f"The draws for task {list(scores)[row]!r} depend on those for task {list(scores)[other]!r}."
        got = f"a correlation of {correlation:.2f} at a distance of {abs(shift)} resamples"
        failure = Failure(summary, input=one.call, got=got, expected="about 0")
        raise failure.named("draws_reused" if shift else "tasks_share_their_draws")


@BOOTSTRAP.check
def the_interval_has_equal_tails(run: Run) -> None:
    """The ends are percentiles of the statistic, with (1 - confidence) / 2 beyond each. The default is 0.95."""
    for one in both_settings(run):
        if not one.holds_percentiles(tail := (1 - one.confidence) / 2, 1 - tail):
            shares = [f"{(one.values < end).mean():.1%}" for end in one.interval]
            got = f"{show(one.interval)}, with {shares[0]} and {shares[1]} of your resamples below"
            summary = "The ends are not the percentiles of your resamples."
            raise Failure(summary, input=one.call, got=got, expected=f"{tail:.1%} and {1 - tail:.1%} below")
    one, question = both_settings(run)[0], {"scores": run.inputs.scores, "statistic": "sum"}
    wide, narrow = (run.ask("bootstrap_interval", **question, confidence=level) for level in (WIDER, NARROWER))
    if not lies_between(one.interval, wide, narrow):
        expected = f"one that lies between {show(narrow)} and {show(wide)}"
        raise Failure(
            "Chance does not explain the interval.", input=one.call, got=show(one.interval), expected=expected
        )


@BOOTSTRAP.check
def the_seed_decides_the_resamples(run: Run) -> None:
    """The same seed repeats an interval, and another seed draws other resamples."""
    seeds = (run.inputs.seed, 0) * 2
    one, zero, *again = (resamples(run, seed, again=True, resamples=40) for seed in seeds)
    for earlier, later in zip((one, zero), again, strict=True):
        if not near(earlier.interval, later.interval):
            got = f"{show(earlier.interval)}, then {show(later.interval)}"
            raise Failure("One seed gave two intervals.", input=earlier.call, got=got).named(
                "randomness_outside_the_seed"
            )
    if np.array_equal(one.values, zero.values):
        raise Failure("Two seeds gave the same resamples.", input=f"{one.call}, and seed=0").named("seed_ignored")


def lies_between(interval: np.ndarray | list[float], wide: list[float], narrow: list[float]) -> bool:
    slack = 1e-4 * (1 + np.abs(wide).max())
    return bool(
        wide[0] - slack <= interval[0] <= narrow[0] + slack and narrow[1] - slack <= interval[1] <= wide[1] + slack
    )


def both_settings(run: Run) -> list[Resamples]:
    return [resamples(run, run.inputs.seed), resamples(run, run.inputs.seed, again=False, **OTHER_SETTINGS)]


def _chance_of_absence(runs: list[float]) -> float:
    return (1 - 1 / len(runs)) ** len(runs)
