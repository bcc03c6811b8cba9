"""Mistakes in the policy: its log-probabilities, and how a rollout draws from it."""

from itertools import product

import numpy as np

from rlgrade.judge.chance import implausible
from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure
from rlgrade.judge.signs import matching, near, sole

from ..batches import SATURATED, collect, dependence
from ..inputs import USUAL, Run

ZERO, LINGERING = [0.0] * 3, [-1.0] * 3
EVERY_CHOICE = [[[0, 0], [1, 1], [2, 2]], [[0, 1], [0, 1], [0, 1]]]


def diagnose_log_probability(run: Run, check: str, failure: Failure) -> Failure | None:
    logits = run.inputs.logits
    seen = run.probe("log_probability", "log_probability", cases=[[t, *EVERY_CHOICE] for t in (logits, SATURATED)])
    got, extreme = (seen[index].array("The result", (3, 2)) for index in (0, 1))
    right, right_extreme = (np.array(run.ask("log_probabilities", logits=t)) for t in (logits, SATURATED))
    usually_right = near(got, right, 1e-2)
    return named(
        failure,
        **matching(got, run.ask("mistaken_log_probabilities", logits=logits), 1e-4),
        log_of_a_rounded_probability=usually_right and not np.isfinite(extreme).all(),
        probability_given_a_floor=usually_right and (extreme - right_extreme).max() > 1,
    )


def diagnose_draws(run: Run, failure: Failure) -> Failure | None:
    """Dependence comes before frequencies, since a reused key skews those too."""
    inputs = run.inputs
    usual = [collect(run, inputs.logits, seed, USUAL).records for seed in inputs.seeds]
    starts = np.array([records["observation"][0] for records in usual])
    large = collect(run, inputs.logits, inputs.seeds[0], inputs.large).records
    live, cells, actions = large["active"] > 0, large["observation"].astype(int), large["action"]
    greedy = near(actions[live], np.array(inputs.logits)[cells[live]] > 0)
    groups = [actions[t, live[t] & (cells[t] == cell)] for t, cell in product(range(len(actions)), range(3))]
    first_choices = {(records["observation"][0, 0], records["action"][0, 0]) for records in usual}
    varies = len(first_choices) > len({cell for cell, _ in first_choices})
    one_start = not np.ptp(starts, axis=1).any()
    return named(
        failure,
        key_ignored=all(near(records[name], usual[0][name]) for records in usual for name in ("observation", "action")),
        fixed_start=np.ptp(starts) == 0,
        one_start_for_all_environments=one_start,
        constant_key=not np.ptp(starts, axis=0).any() and np.abs(np.diff(starts[0])).mean() not in (1, 1 / 255),
        starts_dealt_out_evenly=(starts.mean(axis=1) == 0.5).all(),
        greedy_actions=greedy,
        key_shared_between_environments=all(len(set(group)) <= 1 for group in groups) and varies,
    ) or named(failure, **(_dependence(run) or _frequencies(run)))


def _dependence(run: Run) -> dict[str, object]:
    """With equal logits and right first actions, a misread policy cannot pass for a dependence."""
    seeds = run.inputs.seeds[:2]
    for logits, size in ((ZERO, run.inputs.large), (LINGERING, run.inputs.very_long)):
        first_actions = collect(run, logits, seeds[0], size).records["action"][0]
        found, chance = dependence(run, logits, seeds, size), np.exp(run.ask("log_probabilities", logits=logits)[0][1])
        if found and abs(first_actions.mean() - chance) < 0.07:
            one, other, shift, example = found
            if one.seed != other.seed:
                # Within one key there may be more, but a key that is never used is the root.
                return {"constant_key": example} if one.step == other.step and not shift else {}
            if shift:
                return {"key_shared_between_environments": example}
            return {"key_shared_by_start_and_action" if one.step < 0 else "key_reused_over_time": example}
    return {}


def _frequencies(run: Run) -> dict[str, object]:
    def visits(logits: list[float], by_start: bool = False) -> list[np.ndarray]:
        records = collect(run, logits, run.inputs.seeds[0], run.inputs.large).records
        cells = records["observation"][:1] if by_start else records["observation"]
        return [records["action"][(cells == cell) & (records["active"] > 0)] for cell in range(3)]

    def fit(groups: list[np.ndarray], chances: list[float]) -> bool:
        return not any(implausible(g.sum(), len(g), chance) for g, chance in zip(groups, chances, strict=True))

    logits = run.inputs.logits
    mistaken, right = run.ask("mistaken_chances", logits=logits), np.exp(run.ask("log_probabilities", logits=logits))
    groups, sure = visits(logits), visits(SATURATED)
    strays = np.concatenate([actions != (logit > 0) for actions, logit in zip(sure, SATURATED, strict=True)]).mean()
    if fit(groups, right[:, 1]) and not strays:
        return {}
    return {
        "exploration_added": 0 < strays < 0.2
        and near([group.mean() for group in groups], right[:, 1], 0.03 + strays)
        and all((actions != (logit > 0)).any() for actions, logit in zip(sure[:2], SATURATED[:2], strict=True)),
        **sole({name: any(fit(groups, form) for form in forms) for name, forms in mistaken.items()}),
        "policy_sees_the_start_only": fit(visits(logits, by_start=True), right[:, 1]),
    }
