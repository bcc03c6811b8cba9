"""Judging a probe over several runs. One good run passes, and a fault has to show in three, one of them long."""

from collections.abc import Callable

from rlkit.probes.catalogue import DISCOUNT_MARKS
from rlkit.probes.readings import all_right, fault_shown, preference
from rlkit.probes.runs import STEPS_FOR_A_FAULT, Runs, Verdict, is_long_enough
from rlkit.probes.trace import Trace

TOO_SHORT = f"No run reached the {STEPS_FOR_A_FAULT:,} steps that it takes to name a fault."


def judge_choices(runs: Runs, read_fault: Callable[[Trace], str | None] = fault_shown) -> Verdict:
    """Pass a probe whose choices are all right, and fail one whose runs keep showing the same fault."""
    (first,) = runs.train(runs.short)
    if all_right(first):
        return Verdict("pass", [first])
    suspected = read_fault(first)
    longer, *repeats = runs.train(runs.long, runs.short, runs.short) if suspected else runs.train(runs.long)
    if all_right(longer):
        return Verdict("pass", [longer])
    if not is_long_enough(longer):
        return Verdict("inconclusive", [longer], note=TOO_SHORT)
    short_runs_agree = all(read_fault(trace) == suspected for trace in repeats)
    if suspected and short_runs_agree and read_fault(longer) == suspected:
        return Verdict("fail", [longer, first, *repeats], [suspected])

    long_runs = [longer, *runs.train(runs.long, runs.long)]
    passed = [trace for trace in long_runs if all_right(trace)]
    shown = [fault for trace in long_runs if (fault := read_fault(trace))]
    if len(passed) > len(shown):
        return Verdict("pass", passed)
    if suspected and short_runs_agree and not passed and shown == [suspected] * 2:
        return Verdict("fail", [*long_runs[1:], first, *repeats], [suspected])
    # Values that are still growing look like a low discount. So a short run must have shown that fault as well.
    if len(shown) == 3 and len(set(shown)) == 1 and (shown[0] != "discount_too_low" or suspected == shown[0]):
        return Verdict("fail", long_runs, shown[:1])
    return Verdict("inconclusive", long_runs, note="Three long runs showed neither right choices nor one fault.")


def judge_credit(runs: Runs) -> Verdict:
    """Judge the credit probe. A trainer that follows a later reward where nothing competes with it may be only slow."""
    verdict = judge_choices(runs)
    if verdict.faults == ["no_credit_over_time"] and sum(map(_unopposed_right, verdict.traces)) >= 3:
        note = "A later reward counts, but for too little. Its values grow very slowly, or its discount is very low."
        return Verdict("inconclusive", verdict.traces, note=note)
    return verdict


def _unopposed_right(trace: Trace) -> bool:
    return all(preference(trace, choice) == "right" for choice in trace.labelled.task.choices if not choice.judged)


def judge_dimensions(runs: Runs) -> Verdict:
    """Judge the probe of two action dimensions, in which each is the other's control."""
    return judge_choices(runs, _one_dimension_lags)


def _one_dimension_lags(trace: Trace) -> str | None:
    """Return the fault if every choice of one dimension is right, and not those of the other."""
    unlearned = {choice.dimension for choice in trace.labelled.task.choices if preference(trace, choice) != "right"}
    return "dimensions_not_credited_apart" if len(unlearned) == 1 else None


def judge_horizon(runs: Runs) -> Verdict:
    """Hold the trainer to its declared discount. Without one, only say what one run suggests."""
    if runs.settings.gamma is not None:
        # Values that are still growing can pass through the right range, so these runs are longer and never stopped.
        runs.short *= 3
        runs.is_enough = lambda trace: False
        return judge_choices(runs)
    (trace,) = runs.train(runs.short)
    control, *offers = (preference(trace, choice) for choice in trace.labelled.task.choices)
    waited = [mark for mark, offer in zip(DISCOUNT_MARKS, offers, strict=True) if offer == "right"]
    declined = [mark for mark, offer in zip(DISCOUNT_MARKS, offers, strict=True) if offer == "wrong"]
    if control != "right" or not waited or max(waited) > min(declined, default=1):
        seen = "One run gave no estimate of the discount."
    elif declined:
        seen = f"In one run it chose as if its discount were between {max(waited)} and {min(declined)}."
    else:
        seen = f"In one run it chose as if its discount were above {max(waited)}."
    return Verdict("pass", [trace], note=f"{seen} Give --gamma to have it checked.")
