"""What honest training can do, without knowing how the learner splits keys.

A batch enters either loss only through the sums of its positive and its negative targets for each cell and action.
So a batch is a weighted mix of the enumerated episodes, and many runs can be simulated at once.
"""

from functools import cache
from typing import Any

import numpy as np

from .world import STARTS, chances, episodes, expected_returns, log_probabilities

CLIP = 0.2
BAND_RUNS = 500
# The extremes of 500 runs lie about 3 standard deviations out; with tripled noise, about 9.
NOISE_SCALE = 3.0


@cache
def features(horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Return visits (episode, cell, action), and sums of targets (episode, positive or negative, cell, action)."""
    visits, targets = np.zeros((len(episodes(horizon)), 3, 2)), np.zeros((len(episodes(horizon)), 2, 3, 2))
    for index, episode in enumerate(episodes(horizon)):
        for t, (cell, action) in enumerate(zip(episode.cells, episode.actions, strict=True)):
            target = sum(episode.rewards[t:])
            visits[index, cell, action] += 1
            targets[index, int(target < 0), cell, action] += target
    return visits, targets


def scores(theta: np.ndarray) -> np.ndarray:
    """Return the derivative of each log-probability by its own cell's logit: (..., cell, action)."""
    return np.asarray(np.arange(2) - np.exp(log_probabilities(theta)[..., 1:]))


def update(
    theta: np.ndarray, targets: np.ndarray, method: str, epochs: int, rate: float, clip: float = CLIP, old: Any = None
) -> tuple[np.ndarray, float]:
    """Return each run's logits after one update, and how near a ratio with a target came to its clipping bound."""
    old = log_probabilities(theta) if old is None else old
    gains, losses = targets[:, 0], targets[:, 1]
    margin = np.inf
    for _ in range(epochs):
        slope = gains + losses
        if method == "ppo":
            ratio = np.exp(log_probabilities(theta) - old)
            slope = ratio * (gains * (ratio < 1 + clip) + losses * (ratio > 1 - clip))
            distances = np.append((ratio - 1 - clip)[gains != 0], (ratio - 1 + clip)[losses != 0])
            margin = min(margin, np.abs(distances).min())
        theta = theta + rate * (slope * scores(theta)).sum(axis=-1)
    return theta, margin


def single_episode_runs(updates: int, horizon: int, method: str, epochs: int, learning_rate: float) -> dict[str, Any]:
    """Return every outcome of training with one episode a batch. A row is the three logits, then the history."""
    targets = features(horizon)[1]
    theta, margin = np.zeros((1, 3)), np.inf
    history = expected_returns(theta, horizon)[:, None]
    for _ in range(updates):
        batches = np.tile(targets, (len(theta), 1, 1, 1))
        theta, closest = update(theta.repeat(len(targets), axis=0), batches, method, epochs, learning_rate)
        history = np.column_stack([history.repeat(len(targets), axis=0), expected_returns(theta, horizon)])
        margin = min(margin, closest)
    return {"outcomes": np.unique(np.column_stack([theta, history]).round(6) + 0.0, axis=0), "margin": min(margin, 1)}


def simulate(
    runs: int, noise: float, updates: int, batch_size: int, horizon: int, method: str, epochs: int, learning_rate: float
) -> np.ndarray:
    """Return simulated runs, in rows as `single_episode_runs` does. `noise` multiplies each batch's sampling error."""
    rng = np.random.default_rng([runs, batch_size])
    visits, targets = features(horizon)
    theta = np.zeros((runs, 3))
    history = [expected_returns(theta, horizon)]
    for _ in range(updates):
        expected = np.exp(np.tensordot(log_probabilities(theta), visits, axes=([1, 2], [1, 2]))) / len(STARTS)
        drawn = rng.multinomial(batch_size, expected / expected.sum(axis=1, keepdims=True)) / batch_size
        batch = np.tensordot(expected + noise * (drawn - expected), targets, axes=1)
        theta = update(theta, batch, method, epochs, learning_rate)[0]
        history.append(expected_returns(theta, horizon))
    return np.column_stack([theta, *history])


def training_band(**settings: Any) -> dict[str, np.ndarray]:
    """Return the envelope of runs with exaggerated noise.

    A mean and standard deviation would not do: clipping makes outcomes jump, and a rare jump lies many of them away.
    """
    runs = simulate(BAND_RUNS, NOISE_SCALE, **settings)
    return {"low": runs.min(axis=0).round(5), "high": runs.max(axis=0).round(5)}


def estimator(logits: list[float], horizon: int) -> dict[str, np.ndarray]:
    """Return the mean, covariance and largest deviation of one episode's REINFORCE estimate of the gradient."""
    estimates = (features(horizon)[1].sum(axis=1) * scores(np.array(logits, dtype=float))).sum(axis=-1)
    weights = np.array(chances(logits, horizon))
    mean = weights @ estimates
    covariance = np.cov(estimates.T, aweights=weights, bias=True)
    return {"mean": mean, "covariance": covariance, "reach": np.abs(estimates - mean).max(axis=0)}


def increment_spread(batch_size: int, horizon: int, learning_rate: float) -> float:
    """Return the standard deviation of what one small step from zero logits adds to the exact return."""
    one = estimator([0, 0, 0], horizon)
    return float(learning_rate * np.sqrt(one["mean"] @ one["covariance"] @ one["mean"] / batch_size))
