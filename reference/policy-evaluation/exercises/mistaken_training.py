"""Where known misconceptions lead a clipped run with one episode a batch. A form is every theta that it can end at."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from .training import features, scores, update
from .world import log_probabilities

OTHER_CLIPS = (0.05, 0.1, 0.15, 0.25, 0.3, 0.4, 0.5)
# Each fresh batch multiplies the outcomes by the number of episodes.
MAX_FRESH_EPOCHS = 3


def mistaken_runs(updates: int, horizon: int, epochs: int, learning_rate: float) -> dict[str, list[Any]]:
    """Return the forms of each mistake.

    One update shows how epochs go wrong, and two updates of one epoch show what is carried between them.
    """
    targets = features(horizon)[1]
    zero = np.zeros((len(targets), 3))

    def run(epochs: int = epochs, rate: float = learning_rate, method: str = "ppo", clip: float = 0.2) -> np.ndarray:
        return update(zero, targets, method, epochs, rate, clip)[0]

    def then(thetas: np.ndarray, step: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """Return every way to go on from `thetas` with one more episode."""
        return step(thetas.repeat(len(targets), axis=0), np.tile(targets, (len(thetas), 1, 1, 1)))

    def under_zero_logits(theta: np.ndarray, batch: np.ndarray) -> np.ndarray:
        return update(theta, batch, "ppo", 1, learning_rate, old=log_probabilities(0 * theta))[0]

    def on_policy(theta: np.ndarray, batch: np.ndarray) -> np.ndarray:
        return update(theta, batch, "reinforce", 1, learning_rate)[0]

    if updates == 2:
        forms = {"batch_from_an_old_policy": [then(run(), under_zero_logits)], "updates_start_from_zero": [run()]}
    else:
        forms = {
            "old_logp_refreshed": [run(method="reinforce")],
            "gradient_computed_once": [run(1, epochs * learning_rate)],
            "epochs_off_by_one": [run(epochs - 1), run(epochs + 1)],
            "step_size_scaled": [run(rate=learning_rate / epochs), run(rate=learning_rate * epochs)],
            "trained_with_another_clip": [run(clip=clip) for clip in (*OTHER_CLIPS, np.inf)],
        }
    if updates == 1 and epochs <= MAX_FRESH_EPOCHS:
        fresh = zero[:1]
        for _ in range(epochs):
            fresh = _distinct(then(fresh, on_policy))
        forms["fresh_batch_each_epoch"] = [fresh]
    return {name: list(map(_distinct, outcomes)) for name, outcomes in forms.items()}


def two_steps(horizon: int, learning_rate: float) -> list[np.ndarray]:
    """Return for each pair of episodes the first step of REINFORCE and the second."""
    sums = features(horizon)[1].sum(axis=1)
    pairs = []
    for one, other in product(sums, repeat=2):
        first = learning_rate * (one * scores(np.zeros(3))).sum(axis=-1)
        pairs.append(np.round([first, learning_rate * (other * scores(first)).sum(axis=-1)], 7))
    return pairs


def first_losses(horizon: int) -> np.ndarray:
    """Return REINFORCE's loss on each single episode at zero logits."""
    return np.asarray(np.unique((np.log(2) * features(horizon)[1].sum(axis=(1, 2, 3))).round(6)))


def _distinct(thetas: np.ndarray) -> np.ndarray:
    return np.asarray(np.unique(thetas.round(5) + 0.0, axis=0))
