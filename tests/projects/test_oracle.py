"""The oracle against known values, and against second methods written here."""

import itertools
import math
import re
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PROJECT, ROOT

from rlgrade.grading.grader import hidden_inputs
from rlgrade.worker.values import decode

oracle = PROJECT.oracle()
training = import_module(f"{oracle.__name__}.training")
LOGITS = st.lists(st.floats(-4, 4), min_size=3, max_size=3)
RIGHT, LEFT, UNIFORM, TASK = [100] * 3, [-100] * 3, [0] * 3, [-0.4, 0.6, 1.2]
DEFAULT = {"updates": 40, "batch_size": 256, "horizon": 8, "learning_rate": 0.5}


def value(logits, horizon):
    return oracle.exact(logits, horizon)["value"]


def brute_force(logits, horizon):
    total = 0
    for cell, actions in itertools.product((0, 1), itertools.product((0, 1), repeat=horizon)):
        chance, reward = 0.5, 0
        for action in actions:
            right = 0.5 if cell == 3 else 1 / (1 + math.exp(-logits[cell]))
            chance *= right if action else 1 - right
            if cell != 3:
                cell = max(cell + (1 if action else -1), 0)
                reward += 1 if cell == 3 else -0.01
        total += chance * reward
    return total


@pytest.mark.long
def test_the_reviewer_notes_are_the_oracles_values():
    def middle(method, epochs):
        return np.quantile(training.simulate(4000, 1, **DEFAULT, method=method, epochs=epochs)[:, -1], [0.005, 0.995])

    from_zero, from_one = (total for total, chance in oracle.return_chances(RIGHT, 2) if chance > 0.1)
    expected = [
        [from_one],
        [from_zero],
        [value(RIGHT, 2)],
        [-0.01, -0.01 + 0.9 * 2],
        [value(TASK, 4)],
        oracle.exact(TASK, 4)["gradient"],
        *(oracle.clipped_terms([0.6, 1, 1.4], 0.2, target)["minimum"] for target in (2, -2)),
        [value(logits, 6) for logits in (UNIFORM, LEFT, RIGHT)],
        [value(UNIFORM, 8)],
        middle("reinforce", 1),
        middle("ppo", 3),
    ]
    rows = re.findall(r"\| ([-\d., ]+) \|$", (ROOT / "assessments" / "rl-reviewer.md").read_text(), re.MULTILINE)
    for row, values in zip(rows, expected, strict=True):
        for text, number in zip(row.split(", "), values, strict=True):
            assert float(text) == pytest.approx(number, abs=0.51 * 10 ** -max(3, len(text.partition(".")[2])))


@given(LOGITS, st.integers(1, 7))
def test_three_ways_to_the_expected_return_agree(logits, horizon):
    expected = brute_force(logits, horizon)
    assert value(logits, horizon) == pytest.approx(expected, abs=1e-12)
    assert sum(total * chance for total, chance in oracle.return_chances(logits, horizon)) == pytest.approx(expected)
    assert sum(chance for *_, chance in oracle.episode_chances(logits, horizon)) == pytest.approx(1)


@given(LOGITS, st.integers(1, 6))
def test_three_ways_to_the_gradient_agree(logits, horizon):
    gradient = oracle.exact(logits, horizon)["gradient"]
    assert oracle.central_differences(logits, horizon, 1e-5) == pytest.approx(gradient, abs=1e-8)
    assert oracle.estimator(logits, horizon)["mean"] == pytest.approx(gradient, abs=1e-12)


def score_function_gradient(theta, records, method, clip=0.2):
    gradient = np.zeros(3)
    for t, episode in np.argwhere(records["active"]):
        cell, action = records["observation"][t, episode], records["action"][t, episode]
        right = 1 / (1 + math.exp(-theta[cell]))
        weight = (records["reward"] * records["active"])[t:, episode].sum()
        if method == "ppo":
            ratio = (right if action else 1 - right) / math.exp(records["old_logp"][t, episode])
            is_flat = ratio > 1 + clip if weight > 0 else ratio < 1 - clip
            weight *= 0 if is_flat else ratio
        gradient[cell] -= weight * (action - right)
    return gradient / records["active"].shape[1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("exercise", ["differentiated_reinforce_loss", "differentiated_ppo_loss"])
def test_the_slope_of_a_loss_is_the_score_function_gradient(exercise, seed):
    for case in PROJECT.live_catalogue().table(exercise, seed).cases:
        gradient = score_function_gradient(**decode(case.arguments))
        assert case.expected.gradients["theta"] == pytest.approx(gradient, rel=1e-7, abs=1e-6)


def test_transitions_hold_every_reachable_state_once_for_each_action():
    rows = oracle.transitions(2)
    live = {(0, 0), (1, 0), (0, 1), (1, 1), (2, 1)}
    states = {(*state, 0) for state in live} | {(cell, 2, 1) for cell in range(4)}
    assert sorted(tuple(row[:4]) for row in rows) == sorted((*state, action) for state in states for action in (0, 1))
    assert [2, 1, 0, 1, 3, 2, 1, 1.0, 1, 0] in rows
    assert [1, 1, 0, 1, 2, 2, 1, -0.01, 0, 1] in rows


@pytest.mark.parametrize(
    "settings",
    [
        DEFAULT | {"method": "ppo", "epochs": 3},
        {"updates": 3, "batch_size": 32768, "horizon": 5, "method": "ppo", "epochs": 5, "learning_rate": 1.3},
        {"updates": 30, "batch_size": 64, "horizon": 6, "method": "ppo", "epochs": 3, "learning_rate": 1},
        {"updates": 30, "batch_size": 64, "horizon": 6, "method": "reinforce", "epochs": 1, "learning_rate": 1},
    ],
)
@pytest.mark.long
def test_honest_runs_lie_well_inside_the_band(settings):
    band, runs = oracle.training_band(**settings), training.simulate(3000, 1, **settings)
    assert (runs >= band["low"] - 1e-5).all() and (runs <= band["high"] + 1e-5).all()


def test_no_single_episode_run_comes_near_a_clipping_bound():
    for inputs in (PROJECT.checks("inputs").Inputs(), *(hidden_inputs(PROJECT, str(seed)) for seed in range(30))):
        assert all(oracle.single_episode_runs(**run)["margin"] > 1e-4 for run in inputs.single_episode_runs)


def test_hidden_inputs_follow_the_seed_and_replace_every_public_one():
    public, hidden = PROJECT.checks("inputs").Inputs(), hidden_inputs(PROJECT, "one")
    assert hidden == hidden_inputs(PROJECT, "one") != hidden_inputs(PROJECT, "two")
    assert hidden.model_fields_set == type(public).model_fields.keys()
    for task, changed in public.changed_conditions.items():
        assert hidden.changed_conditions[task].keys() == changed.keys()
