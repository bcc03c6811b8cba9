"""Probes that run only after a failure, to tell its possible causes apart."""

from collections.abc import Callable
from dataclasses import dataclass

from rlkit.probes.catalogue import CRITIC, OBSERVATION_ORDER, REWARD_ORDER, Probe
from rlkit.probes.readings import Preference, preference
from rlkit.probes.runs import Runs, Verdict
from rlkit.probes.trace import Trace


@dataclass(frozen=True)
class FollowUp:
    """A probe, and the function that returns its verdict with the faults that remain possible."""

    probe: Probe
    judge: Callable[[Runs], Verdict]


def _agreed(traces: list[Trace]) -> Preference:
    """Return the preference that three of the four choices in two runs show, if the fourth does not oppose it."""
    seen = [preference(trace, choice) for trace in traces for choice in trace.labelled.task.choices]
    decided = [one for one in seen if one != "undecided"]
    return decided[0] if len(decided) >= 3 and len(set(decided)) == 1 else "undecided"


def _judge_reward_order(runs: Runs) -> Verdict:
    traces = runs.train(runs.short, runs.short)
    if _agreed(traces) == "wrong":
        note = "It learned to take the action that raises the following step's reward, and not its own."
        return Verdict("fail", traces, ["rewards_out_of_step"], note)
    return Verdict("inconclusive", traces, ["samples_mixed", "rewards_out_of_step"])


def _judge_observation_order(runs: Runs) -> Verdict:
    traces = runs.train(runs.short, runs.short)
    if _agreed(traces) == "wrong":
        note = "Where two states take turns, it learned each one's action for the other."
        return Verdict("fail", traces, ["observations_out_of_step"], note)
    if _agreed(traces) == "right":
        note = "It learned only where two states take turns, so that an old observation gives the state away."
        return Verdict("fail", traces, ["observations_out_of_step"], note)
    return Verdict("inconclusive", traces, ["observations_ignored", "samples_mixed"])


def _judge_critic(runs: Runs) -> Verdict:
    traces = runs.train(2 * runs.short, 2 * runs.short)
    if _agreed(traces) == "right":
        note = "Its learned values do reach its choices, so the critic is not the cause."
        return Verdict("pass", traces, ["time_limit_as_termination"], note)
    if _agreed(traces) == "wrong":
        note = "It went by the rewards that it got alone, where any learned value would have led it elsewhere."
        return Verdict("fail", traces, ["critic_not_learning"], note)
    return Verdict("inconclusive", traces, ["time_limit_as_termination", "critic_not_learning"])


# By the fault that a failed probe suggests first.
FOLLOW_UPS = {
    "samples_mixed": FollowUp(REWARD_ORDER, _judge_reward_order),
    "observations_ignored": FollowUp(OBSERVATION_ORDER, _judge_observation_order),
    "time_limit_as_termination": FollowUp(CRITIC, _judge_critic),
}
