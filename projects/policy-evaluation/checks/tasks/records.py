"""Verifying a batch that a learner hands in as evidence."""

import numpy as np
from pydantic import BaseModel

from rlgrade.author import Conditions, Experiment, Failure, Grid, Many, Recomputation, implausible, shaped, show

from ..inputs import Run
from ..trajectories import RECORDS, log_probabilities, replay

Arrays = dict[str, np.ndarray]
# Only its live steps are judged, and its padding may hold anything.
Padded = Many[Many[float]]


class Records(BaseModel):
    observation: Grid
    action: Grid
    reward: Grid
    active: Grid
    terminated: Grid
    truncated: Grid
    old_logp: Padded


def verify_records(
    run: Run, sheet: Recomputation, records: Records, logits: list[float], shape: tuple[int, int]
) -> tuple[Arrays, Arrays]:
    """Check the records. Returns them as arrays, and what the rules make of their starts and actions."""
    given = {name: shaped(f"records[{name!r}]", getattr(records, name), shape) for name in RECORDS}
    starts, actions = given["observation"][0], given["action"]
    if not (np.isin(starts, (0, 1)).all() and np.isin(actions, (0, 1)).all()):
        raise Failure("The records hold a start or an action that is not 0 or 1.")
    rules = replay(run, starts, actions, shape[0])
    for name in ("observation", "active", "reward", "terminated", "truncated"):
        sheet.agrees(f"records[{name!r}]", given[name], rules[name])
    logp = log_probabilities(run, logits, rules["observation"], actions)
    given["old_logp"] = np.where(rules["active"], given["old_logp"], 0)
    sheet.agrees("records['old_logp']", given["old_logp"], logp * rules["active"], 5e-5)
    draws = [(starts, 0.5)]
    for cell, chance in enumerate(np.exp(run.ask("log_probabilities", logits=logits))[:, 1]):
        draws.append((actions[(rules["observation"] == cell) & (rules["active"] > 0)], chance))
    if any(implausible(values.sum(), len(values), chance) for values, chance in draws):
        sheet.fail("The starts or the actions in the records do not have this policy's frequencies.")
    return given, rules


def require_seed_matters(experiment: Experiment, conditions: Conditions, records: Records) -> None:
    """Require that the task collects other records with the next seed."""
    if experiment.perform(conditions | {"seed": conditions["seed"] + 1}).records.action == records.action:
        summary = "The batch does not depend on conditions['seed']."
        raise Failure(summary, input=f"{show(conditions)}, and the next seed")
