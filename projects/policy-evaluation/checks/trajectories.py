"""What records must hold once their starts and actions are given."""

import numpy as np

from .inputs import Run

RECORDS = ("observation", "action", "reward", "active", "terminated", "truncated", "old_logp")


def replay(run: Run, starts: np.ndarray, actions: np.ndarray, horizon: int) -> dict[str, np.ndarray]:
    """Return what the rules make of these starts and actions, as arrays of the shape (time, environment)."""
    rows = np.array(run.ask("transitions", horizon=horizon, since=0), dtype=float)
    # Indexed by position, elapsed, done and action, it holds the six outputs of step.
    table = np.zeros((4, horizon + 1, 2, 2, 6))
    table[tuple(rows[:, :4].astype(int).T)] = rows[:, 4:]
    state = np.stack([starts, 0 * starts, 0 * starts]).astype(int)
    columns, steps = table.reshape(-1, 6).T.copy(), []
    for action in actions.astype(int):
        outcome = columns.take(np.ravel_multi_index((*state, action), table.shape[:-1]), axis=1)
        steps.append([state[0], 1 - state[2], *outcome])
        state = outcome[:3].astype(int)
    names = ("observation", "active", "next_observation", "next_elapsed", "done", "reward", "terminated", "truncated")
    return dict(zip(names, np.swapaxes(steps, 0, 1), strict=True))


def log_probabilities(run: Run, logits: list[float], observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Return the right log-probability of each action. The goal has no logit, and gets 0."""
    table = np.vstack([run.ask("log_probabilities", logits=logits), [0, 0]])
    return np.asarray(table[observations.astype(int), actions.astype(int)])
