"""Judging the first probe, which has to tell a trainer that does not learn from one that learns slowly.

It has no earlier probe to rest on. Its control is a second run with the same seed and the two actions swapped.
"""

from itertools import pairwise

from rlkit.probes.readings import SIGNIFICANT, all_right, preference
from rlkit.probes.runs import Runs, Verdict, is_long_enough
from rlkit.probes.trace import Tally, Trace
from rlkit.probes.verdicts import TOO_SHORT

SLOW = (
    "It needed long runs for this. Unless it starts late or takes small steps by design, look for samples that are "
    "partly mixed up, as by an (n, 1) array that broadcasts against an (n,) one."
)
EIGHTHS = list(pairwise(part / 8 for part in range(9)))


def judge_reward(runs: Runs) -> Verdict:
    """Pass a trainer that follows the reward in two pairs of runs. Otherwise say how it fails to."""
    short_runs = _train_while_right(runs, runs.short)
    if all(map(all_right, short_runs)):
        return Verdict("pass", short_runs)
    long_runs = _train_while_right(runs, runs.long)
    if all(map(all_right, long_runs)):
        return Verdict("pass", long_runs, note=SLOW)
    pair = long_runs[-2:]
    if not any(map(is_long_enough, pair)):
        return Verdict("inconclusive", pair, note=TOO_SHORT)
    if all(map(_is_wrong, [*long_runs, *short_runs])):
        return Verdict("fail", [*long_runs, *short_runs], ["wrong_sign"])
    may_be_learning = _leans_right([*pair, *short_runs]) and not any(map(_is_wrong, pair))
    if not may_be_learning and _ignores_reward(pair) and _ignores_reward(short_runs[-2:]):
        return Verdict("fail", [*pair, *short_runs], ["no_learning"])
    if len(long_runs) == 2:
        long_runs += runs.train_mirrored(runs.long)
    if all(map(_is_wrong, long_runs)):
        return Verdict("fail", long_runs, ["wrong_sign"])
    if any(_gain(trace) < -SIGNIFICANT for trace in long_runs) or not (may_be_learning or _leans_right(long_runs)):
        return Verdict("fail", long_runs, ["samples_mixed", "rewards_out_of_step"])
    return Verdict("inconclusive", long_runs, note="It moved towards the reward, too slowly to be examined further.")


def _train_while_right(runs: Runs, steps: int) -> list[Trace]:
    """Train one mirrored pair, and a second if both were right. A policy that only drifts is right half the time."""
    traces = runs.train_mirrored(steps)
    return traces + runs.train_mirrored(steps) if all(map(all_right, traces)) else traces


def _tally(trace: Trace, start: float, stop: float) -> Tally:
    return trace.tally(trace.labelled.task.choices[0], start, stop)


def _is_wrong(trace: Trace) -> bool:
    return preference(trace, trace.labelled.task.choices[0]) == "wrong"


def _gain(trace: Trace) -> float:
    """Return by how many standard errors the run's second half was better than its first eighth."""
    return _tally(trace, 0.5, 1.0).z_score_above(_tally(trace, 0.0, 0.125))


def _leans_right(traces: list[Trace]) -> bool:
    """Return whether some runs together chose the reward more often than a coin. A hint of it clears the trainer."""
    return sum((_tally(trace, 0.125, 1.0) for trace in traces), Tally(0, 0)).z_score > 2


def _ignores_reward(pair: list[Trace]) -> bool:
    """Return whether swapping the rewards left the actions the same, or neither run's actions changed at all."""
    plain, mirrored = pair
    differences = []
    for start, stop in [*EIGHTHS, (0.5, 1.0)]:
        opposite = _tally(mirrored, start, stop)
        same_action = Tally(opposite.total - opposite.right, opposite.total)
        differences.append(abs(_tally(plain, start, stop).z_score_above(same_action)))
    if max(differences) < SIGNIFICANT:
        return True
    # A trainer that ignores its seed starts from another policy each time.
    is_constant = all(abs(_gain(trace)) < SIGNIFICANT for trace in pair)
    return is_constant and not all(map(all_right, pair)) and not all(map(_is_wrong, pair))
