"""Mistakes in the records of a rollout, and in returns_to_go."""

import numpy as np

from rlgrade.author import Failure, differs, known_mistake, named, near, only

from ..batches import Batch, collect
from ..calls import numbers_from
from ..inputs import SINGLE, USUAL, Run
from ..trajectories import log_probabilities, replay
from .policy import diagnose_draws

DRAWS = (
    "the_key_decides_the_rollout",
    "starts_are_drawn_one_by_one",
    "actions_are_sampled_from_the_policy",
    "draws_are_independent",
    "episodes_have_their_probabilities",
)
REWARDS = np.array([[1.0, 0.5], [2.0, -3.0], [4.0, 7.0]])


def diagnose_rollout(run: Run, check: str, failure: Failure) -> Failure | None:
    if check in DRAWS:
        return diagnose_draws(run, failure)
    batch = collect(run, run.inputs.other_logits, run.inputs.seeds[0], USUAL)
    if found := named(failure, **_ranges(run, batch)):
        return found
    if check == "records_are_in_range" and not np.isin(batch.records["observation"][0], (0, 1)).all():
        return None
    signs = {
        "observations_follow_the_actions": _observations,
        "active_means_live_before_the_action": _mask,
        "rewards_and_endings_are_recorded": _outcomes,
        "the_final_state_is_kept": _final_state,
        "old_logp_belongs_to_the_action": _old_logp,
    }
    if check not in signs:
        return None
    return named(failure, horizon_not_passed_on=_stops_at_the_default(run, batch), **signs[check](batch))


def diagnose_returns(run: Run, check: str, failure: Failure) -> Failure | None:
    got = numbers_from(run, "returns_to_go", {"rewards": REWARDS}, (3, 2))
    discounts = (got[:-1] - REWARDS[:-1]) / got[1:]
    return known_mistake(run, "returns_to_go", failure) or named(
        failure,
        rewards_discounted=near(got[-1], REWARDS[-1]) and np.ptp(discounts) < 1e-5 and 0 < discounts.mean() < 0.99999,
        targets_normalised=near(got.mean(), 0, 1e-4) and got.any(),
    )


def _ranges(run: Run, batch: Batch) -> dict[str, object]:
    records = batch.records
    odd = ~np.isin(records["action"], (0, 1)) | ~np.isfinite(records["old_logp"])
    if odd.any():
        return {"padding_out_of_range": only(odd, records["active"] == 0)}
    ends = np.ones(records["action"].shape[1])
    after = [replay(run, start * ends, records["action"], batch.horizon)["next_observation"] for start in (0, 1)]
    return {"observation_after_the_step": (np.array(after) == records["observation"]).all(axis=1).any(axis=0).all()}


def _stops_at_the_default(run: Run, usual: Batch) -> bool:
    short = collect(run, [-100.0] * 3, run.inputs.seeds[0], SINGLE)
    right_by_default = all(near(usual.records[name], usual.rules[name]) for name in ("active", "truncated"))
    return right_by_default and not short.records["truncated"].any() and not short.final["done"].any()


def _observations(batch: Batch) -> dict[str, object]:
    records, rules = batch.records, batch.rules
    padding, wrong = rules["active"] == 0, differs(records["observation"], rules["observation"], 0)
    wrong_next = differs(records.get("next_observation", rules["next_observation"]), rules["next_observation"], 0)
    elapsed = records.get("next_elapsed", rules["next_elapsed"])
    return {
        "automatic_reset": only(wrong, padding) and records["active"][padding].any(),
        "final_observation_lost": only(wrong | wrong_next, rules["done"] > 0),
        "next_state_is_the_old_one": near(records.get("next_observation", np.nan), rules["observation"])
        or near(elapsed, rules["next_elapsed"] - rules["active"]),
        "clock_runs_after_the_end": only(differs(elapsed, rules["next_elapsed"], 0), padding),
    }


def _mask(batch: Batch) -> dict[str, object]:
    active, rules = batch.records["active"], batch.rules
    return {
        "mask_after_the_step": near(active, 1 - rules["done"]) or near(active, rules["next_observation"] != 3),
        "mask_inverted": near(active, 1 - rules["active"]) or near(active, rules["done"]),
        "padding_marked_active": only(differs(active, rules["active"], 0), rules["active"] == 0),
    }


def _outcomes(batch: Batch) -> dict[str, object]:
    records, rules = batch.records, batch.rules
    reward, terminated, truncated = (records[name] for name in ("reward", "terminated", "truncated"))
    padding, last = rules["active"] == 0, rules["terminated"] + rules["truncated"] > 0
    wrong_reward = differs(reward, rules["reward"], 1e-6)
    wrong_event = differs(terminated, rules["terminated"], 0) | differs(truncated, rules["truncated"], 0)
    arrived = rules["next_observation"] == 3
    return {
        "last_reward_lost": only(wrong_reward, last & (reward == 0)),
        "reward_after_the_end": only(wrong_reward, padding),
        "rewards_accumulated": near(reward, rules["reward"].cumsum(axis=0)),
        "endings_swapped": near(terminated, rules["truncated"]) and near(truncated, rules["terminated"]),
        "timeout_reported_as_termination": wrong_event.any() and terminated[rules["truncated"] > 0].all(),
        "arrivals_truncated_too": only(wrong_event, arrived) and truncated[-1].all() and not truncated[:-1].any(),
        "ending_reported_again": only(wrong_event, padding),
        "timeout_never_reported": only(wrong_event, rules["truncated"] > 0) and not truncated.any(),
    }


def _final_state(batch: Batch) -> dict[str, object]:
    position, cells = batch.final["position"], batch.rules["observation"]
    return {
        "final_observation_lost": near(position, cells[0])
        or near(position, cells[-1])
        or only(differs(position, batch.rules["next_observation"][-1], 0), batch.final["elapsed"] == 0),
        "clock_runs_after_the_end": near(batch.final["elapsed"], batch.horizon),
    }


def _old_logp(batch: Batch) -> dict[str, object]:
    cells, actions, after = batch.records["observation"], batch.records["action"], batch.rules["next_observation"]
    got, live = batch.records["old_logp"], batch.rules["active"] > 0

    def logp(cells: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return log_probabilities(batch.run, batch.logits, cells, actions)

    def stored(values: np.ndarray, where: np.ndarray = live) -> bool:
        return near(got[where], values[where], 1e-4)

    return {
        "old_logp_of_the_next_cell": stored(logp(after, actions), live & (after < 3)),
        "action_ignored": any(stored(logp(cells, other)) for other in (0 * actions, 0 * actions + 1)),
        "actions_swapped": stored(logp(cells, 1 - actions)),
        "probability_for_its_log": stored(np.exp(logp(cells, actions))),
        "log_probability_negated": stored(-logp(cells, actions)),
        "mask_after_the_step": stored(logp(cells, actions) * (1 - batch.rules["done"])),
    }
