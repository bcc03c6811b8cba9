"""What known mistakes in stages 2 and 3 compute."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import targets
from .mistaken_arithmetic import Form, Forms

Part = Callable[[Any], Any]


def _over(formula: Part) -> Form:
    """A formula that reads the arguments as arrays, by name."""
    return lambda **given: formula(SimpleNamespace(**{name: np.array(value) for name, value in given.items()}))


def _gae(
    bootstraps: Part = lambda a: ~a.terminated,
    carries: Part = lambda a: ~(a.terminated | a.truncated),
    future: Part = lambda a: a.discount * a.next_values,
    decay: Part = lambda a: a.discount * a.lam,
    then: Callable[[Any, np.ndarray], Any] = lambda a, advantages: advantages,
) -> Form:
    def formula(a: Any) -> Any:
        sums, factors = a.rewards + bootstraps(a) * future(a) - a.values, decay(a) * carries(a)
        for t in range(len(sums) - 2, -1, -1):
            sums[t] += factors[t] * sums[t + 1]
        return then(a, sums)

    return _over(formula)


def _standardised(x: np.ndarray, ddof: int) -> Any:
    return (x - x.mean()) / (np.sqrt(np.square(x - x.mean()).sum() / np.float64(x.size - ddof)) + 1e-8)


def _next_row(x: np.ndarray, last: Any) -> np.ndarray:
    return np.concatenate([x[1:], last[-1:]])


def _chosen(selector: np.ndarray, evaluator: np.ndarray) -> np.ndarray:
    return np.asarray(evaluator[np.arange(len(selector)), selector.argmax(axis=1)])


def _dqn(
    future: Part = lambda a: a.discount * _chosen(a.online_next, a.target_next),
    bootstraps: Part = lambda a: ~a.terminated,
) -> Form:
    return _over(lambda a: a.rewards + bootstraps(a) * future(a))


def _pathwise(actions: Part) -> Form:
    return _over(lambda a: np.square(actions(a) - a.aims).sum(axis=1).mean())


def _scaled(right: Form, factor: Part) -> Form:
    """The factor is made from the first argument."""
    return lambda **given: right(**given) * factor(np.array(next(iter(given.values()))))


def _huber(errors: np.ndarray) -> Any:
    return np.where(np.abs(errors) < 1, errors**2 / 2, np.abs(errors) - 0.5).mean()


def _ended(a: Any) -> Any:
    return a.terminated | a.truncated


FORMS: Forms = {
    "gae": {
        "timeout_as_termination": [_gae(bootstraps=lambda a: ~_ended(a))],
        "termination_bootstraps": [
            _gae(bootstraps=lambda a: 1),
            _gae(bootstraps=lambda a: ~a.truncated),
        ],
        "truncation_wins": [_gae(bootstraps=lambda a: ~a.terminated | a.truncated)],
        "trace_crosses_an_ending": [
            _gae(carries=lambda a: ~a.terminated),
            _gae(carries=lambda a: ~a.truncated),
            _gae(carries=lambda a: np.ones_like(a.terminated)),
        ],
        "flags_of_another_row": [_gae(carries=lambda a: ~_next_row(_ended(a), _ended(a)))],
        "final_observation_lost": [_gae(future=lambda a: a.discount * _next_row(a.values, a.next_values))],
        "last_row_not_bootstrapped": [
            _gae(future=lambda a: a.discount * np.concatenate([a.next_values[:-1], 0 * a.values[-1:]]))
        ],
        "discount_ignored": [_gae(future=lambda a: a.next_values)],
        "trace_decays_wrongly": [
            _gae(decay=lambda a: a.lam),
            _gae(decay=lambda a: a.discount),
            _gae(decay=lambda a: 0),
        ],
        "returns_for_advantages": [_gae(then=lambda a, advantages: advantages + a.values)],
        "returns_reversed": [_gae(then=lambda a, advantages: advantages[::-1])],
        "advantages_normalised": [
            _gae(then=lambda a, advantages: _standardised(advantages, 0)),
            _gae(then=lambda a, advantages: _standardised(advantages, 1)),
        ],
    },
    "double_dqn_targets": {
        "target_network_selects": [_dqn(lambda a: a.discount * a.target_next.max(axis=1))],
        "online_network_evaluates": [_dqn(lambda a: a.discount * a.online_next.max(axis=1))],
        "networks_swapped": [_dqn(lambda a: a.discount * _chosen(a.target_next, a.online_next))],
        "smaller_of_two_values": [
            _dqn(lambda a: a.discount * np.minimum(a.online_next.max(axis=1), a.target_next.max(axis=1))),
            _dqn(lambda a: a.discount * _chosen(a.online_next, np.minimum(a.online_next, a.target_next))),
        ],
        "timeout_as_termination": [_dqn(bootstraps=lambda a: ~_ended(a))],
        "termination_bootstraps": [_dqn(bootstraps=lambda a: 1), _dqn(bootstraps=lambda a: ~a.truncated)],
        "truncation_wins": [_dqn(bootstraps=lambda a: ~a.terminated | a.truncated)],
        "discount_ignored": [_dqn(lambda a: _chosen(a.online_next, a.target_next))],
        "last_reward_lost": [lambda **given: targets.double_dqn_targets(**given) * np.invert(given["terminated"])],
    },
    "actor_loss": {
        "loss_has_the_wrong_sign": [_scaled(targets.actor_loss, lambda x: -1)],
        "summed_not_averaged": [
            _scaled(targets.actor_loss, np.size),
            _scaled(targets.actor_loss, lambda x: x.size / len(x)),
            _scaled(targets.actor_loss, len),
        ],
        "probability_for_its_log": [_over(lambda a: -(np.exp(a.log_probs) * a.advantages).mean())],
        "every_pair_combined": [_over(lambda a: -a.log_probs.mean() * a.advantages.mean())],
        "advantages_normalised": [
            _over(lambda a: -(a.log_probs * _standardised(a.advantages, 0)).mean()),
            _over(lambda a: -(a.log_probs * _standardised(a.advantages, 1)).mean()),
        ],
    },
    "value_loss": {
        "another_error_measure": [
            _scaled(targets.value_loss, lambda x: 0.5),
            _over(lambda a: np.abs(a.values - a.targets).mean()),
            _over(lambda a: _huber(a.values - a.targets)),
            _over(lambda a: np.sqrt(np.square(a.values - a.targets).mean())),
        ],
        "summed_not_averaged": [
            _scaled(targets.value_loss, np.size),
            _scaled(targets.value_loss, lambda x: x.size / len(x)),
        ],
        "every_pair_combined": [_over(lambda a: np.square(np.subtract.outer(a.values, a.targets)).mean())],
        "errors_cancel": [_over(lambda a: (a.values - a.targets).mean() ** 2)],
    },
    "pathwise_loss": {
        "loss_has_the_wrong_sign": [_scaled(targets.pathwise_loss, lambda x: -1)],
        "summed_not_averaged": [_scaled(targets.pathwise_loss, len)],
        "action_not_squashed": [
            _pathwise(lambda a: a.mean + np.exp(a.log_std) * a.noise),
            _pathwise(lambda a: np.tanh(a.mean) + np.exp(a.log_std) * a.noise),
            _pathwise(lambda a: np.clip(a.mean + np.exp(a.log_std) * a.noise, -1, 1)),
        ],
        "scale_misread": [
            _pathwise(lambda a: np.tanh(a.mean + a.log_std * a.noise)),
            _pathwise(lambda a: np.tanh(a.mean + np.exp(a.log_std / 2) * a.noise)),
            _pathwise(lambda a: np.tanh(a.mean + np.exp(2 * a.log_std) * a.noise)),
        ],
        "noise_left_out": [_pathwise(lambda a: np.tanh(a.mean))],
    },
}
