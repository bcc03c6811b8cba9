"""Mistakes in the policy: its log-probabilities, and how a rollout draws from it."""

from itertools import product

import numpy as np

from rlgrade.author import Failure, implausible, known_mistake, named, near, sole

from ..batches import SATURATED, collect, dependence
from ..calls import numbers_from
from ..inputs import USUAL, ZERO, Run

EVENLY_LINGERING = [-1.0] * 3
EVERY_CHOICE = {"observations": np.array([[0, 0], [1, 1], [2, 2]]), "actions": np.array([[0, 1], [0, 1], [0, 1]])}


def diagnose_log_probability(run: Run, check: str, failure: Failure) -> Failure | None:
    def errors(logits: list[float]) -> np.ndarray:
        got = numbers_from(run, "log_probability", {"theta": np.array(logits), **EVERY_CHOICE}, (3, 2))
        return np.asarray(got - run.ask("log_probabilities", logits=logits))

    usually_right, extreme = near(errors(run.inputs.logits), 0, 1e-2), errors(SATURATED)
    return known_mistake(run, "log_probability", failure) or named(
        failure,
        log_of_a_rounded_probability=usually_right and not np.isfinite(extreme).all(),
        probability_given_a_floor=usually_right and extreme.max() > 1,
    )


def diagnose_draws(run: Run, failure: Failure) -> Failure | None:
    """Name a mistake in sampling. Dependence is tried before frequencies, since a reused key skews those too."""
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
    """Return the sign of a reused key.

    The logits are equal and the first actions have to be right, so that a misread policy cannot pass for one.
    """
    seeds = run.inputs.seeds[:2]
    for logits, size in ((ZERO, run.inputs.large), (EVENLY_LINGERING, run.inputs.very_long)):
        first_actions = collect(run, logits, seeds[0], size).records["action"][0]
        chance = np.exp(run.ask("log_probabilities", logits=logits)[0][1])
        found = dependence(run, logits, seeds, size)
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
