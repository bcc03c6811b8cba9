"""Probes that run only after a failure, to tell its possible causes apart."""

from collections.abc import Callable
from dataclasses import dataclass

from rlkit.probes.catalogue import CRITIC, OBSERVATION_ORDER, REWARD_ORDER, Probe
from rlkit.probes.preferences import all_right, preference
from rlkit.probes.runs import Runs, Verdict
from rlkit.probes.trace import Trace


@dataclass(frozen=True)
class FollowUp:
    """A probe, and the function that returns its verdict with the faults that remain possible."""

    probe: Probe
    judge: Callable[[Runs], Verdict]


def _all_wrong(trace: Trace) -> bool:
    return all(preference(trace, choice) == "wrong" for choice in trace.labelled.task.choices)


def _judge_reward_order(runs: Runs) -> Verdict:
    traces = runs.train(runs.short, runs.short)
    if all(map(_all_wrong, traces)):
        note = "It learned to take the action that raises the following step's reward, and not its own."
        return Verdict("fail", traces, ["rewards_out_of_step"], note)
    return Verdict("inconclusive", traces, ["samples_mixed", "rewards_out_of_step"])


def _judge_observation_order(runs: Runs) -> Verdict:
    traces = runs.train(runs.short, runs.short)
    if all(map(_all_wrong, traces)):
        note = "Where two states take turns, it learned each one's action for the other."
        return Verdict("fail", traces, ["observations_out_of_step"], note)
    if all(map(all_right, traces)):
        note = "It learned only where two states take turns, so that an old observation gives the state away."
        return Verdict("fail", traces, ["observations_out_of_step"], note)
    return Verdict("inconclusive", traces, ["observations_ignored", "samples_mixed"])


def _judge_critic(runs: Runs) -> Verdict:
    traces = runs.train(2 * runs.short, 2 * runs.short)
    choices = [(trace, choice) for trace in traces for choice in trace.labelled.task.choices]
    preferences = [preference(trace, choice) for trace, choice in choices]
    if preferences.count("right") >= 3:
        note = "Its learned values do reach its choices, so the critic is not the cause."
        return Verdict("pass", traces, ["time_limit_as_termination"], note)
    if preferences.count("wrong") >= 3:
        note = "It went by the rewards that it got alone, where any learned value would have led it elsewhere."
        return Verdict("fail", traces, ["critic_not_learning"], note)
    return Verdict("inconclusive", traces, ["time_limit_as_termination", "critic_not_learning"])


# By the fault that a failed probe suggests first.
FOLLOW_UPS = {
    "samples_mixed": FollowUp(REWARD_ORDER, _judge_reward_order),
    "observations_ignored": FollowUp(OBSERVATION_ORDER, _judge_observation_order),
    "time_limit_as_termination": FollowUp(CRITIC, _judge_critic),
}
