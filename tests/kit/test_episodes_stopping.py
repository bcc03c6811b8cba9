"""The confidence sequence, and evaluations that stop on it."""

import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import ROOT, write

import rlkit
from rlbase.errors import UsageError
from rlgrade.course import Project
from rlkit.evaluation.plan import Plan, Tally
from rlkit.implementation import EVALUATION

PROJECT = Project(ROOT, "parallel-evaluation")
MODEL, ORACLE = EVALUATION.load(), PROJECT.live_catalogue().exercises
SHARES = st.lists(st.floats(0, 1) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=80)


def stop_on(folder, reward, episodes, width, **options):
    """`reward` is an expression of the episode's seed."""
    code = f"import json, sys, time\nseed = int(sys.argv[4])\nprint(json.dumps({{'reward': {reward}}}))"
    policy, script = rlkit.from_arrays([([[1]], None)]), write(folder, {"world.py": code}) / "world.py"
    options |= {"bounds": (0, 1), "cache": folder / "cache"}
    return rlkit.evaluate(policy, script, episodes, width=width, **options)


def test_the_contracts_values():
    outcomes = [{"status": "ok", "reward": reward} for reward in (4, None, np.nan, 6)]
    outcomes[1]["status"] = "crash"
    assert MODEL.score_episodes(outcomes, [-2, 10]) == [4, -2, -2, 6]
    assert list(MODEL.mean_interval([1, 2, 3, 6]).values()) == pytest.approx([3, 14 / 3, -0.4374, 6.4374], abs=5e-5)
    assert np.array(MODEL.confidence_sequence([1] * 20, [0, 1]))[:, -1] == pytest.approx([0.6234, 1], abs=5e-5)
    assert MODEL.stopping_point([[index, 1] for index in range(200)], [0, 1], 0.2, 200) == (38, "width")


@pytest.mark.parametrize(("chance", "alpha"), [(0.5, 0.05), (0.97, 0.05), (0.2, 0.3)])
def test_under_continuous_peeking_the_sequence_misses_at_most_alpha_of_the_time(chance, alpha):
    streams = np.random.default_rng(0).random((500, 2000)) < chance
    lows, highs = np.stack([MODEL.confidence_sequence(flips.tolist(), [0, 1], alpha) for flips in streams], axis=1)
    assert ((lows > chance) | (highs < chance)).any(axis=1).mean() <= alpha
    assert (highs - lows)[:, -1].max() < 0.12


def test_under_the_same_peeking_the_t_interval_misses_about_half_of_the_time():
    streams, counts = np.random.default_rng(0).random((1000, 2000)) < 0.5, np.arange(10, 2001)
    means = streams.cumsum(axis=1)[:, 9:] / counts
    radii = stats.t.ppf(0.975, counts - 1) * np.sqrt(means * (1 - means) / (counts - 1))
    assert MODEL.mean_interval(streams[0].astype(float))["high"] == pytest.approx(means[0, -1] + radii[0, -1])
    assert 0.45 < (abs(means - 0.5) > radii).any(axis=1).mean() < 0.58


@settings(max_examples=60)
@given(SHARES, st.integers(-100, 100), st.integers(1, 1000), st.floats(0.001, 0.5))
def test_the_sequence_is_the_oracles_in_any_units_and_never_looks_ahead(shares, low, span, alpha):
    scores, bounds = [low + span * share for share in shares], [low, low + span]
    ends = np.array(MODEL.confidence_sequence(scores, bounds, alpha))
    np.testing.assert_allclose(ends, ORACLE["confidence_sequence"](scores, bounds, alpha), atol=1e-8)
    np.testing.assert_allclose(MODEL.confidence_sequence([*scores, low], bounds, alpha)[0][:-1], ends[0])
    assert (low <= ends[0]).all() and (ends[0] < ends[1]).all() and (ends[1] <= low + span).all()


@settings(max_examples=40)
@given(SHARES, st.floats(0.2, 0.9), st.integers(0, 1000))
def test_the_stop_does_not_depend_on_the_order_of_finishing(shares, width, seed):
    rows = [list(row) for row in enumerate([1.0, *shares])]
    tally = Tally(MODEL, Plan(len(rows), 0, (0, 1), width, 0.95))
    for index, score in random.Random(seed).sample(rows, len(rows)):
        tally.add(index, {"status": "ok", "reward": score})
        if tally.is_done():
            break
    assert list(tally.stop) == ORACLE["stopping_point"](rows, [0, 1], width, len(rows))


def test_a_steady_policy_stops_early_and_says_why(tmp_path):
    answer = stop_on(tmp_path, 1, 500, 0.2, jobs=1)
    assert (answer.episodes, answer.stopped, answer.target_width, answer.ran) == (38, "width", 0.2, 38)
    assert answer.interval.method == "confidence sequence" and 0.19 < answer.interval.width <= 0.2
    short = stop_on(tmp_path, 1, 20, 0.2)
    assert (short.episodes, short.stopped, short.ran) == (20, "budget", 0)
    assert short.interval.width == pytest.approx(1 - 0.6234, abs=5e-5)
    assert json.loads(stop_on(tmp_path, 1, 20, 5).model_dump_json())["variance"] is None


def test_slow_bad_episodes_are_waited_for(tmp_path):
    answer = stop_on(tmp_path, "int(bool(seed % 4 or time.sleep(0.3)))", 100, 0.6, jobs=4)
    rows = [[index, float(MODEL.episode_seed(0, index) % 4 > 0)] for index in range(100)]
    assert [answer.episodes, answer.stopped] == ORACLE["stopping_point"](rows, [0, 1], 0.6, 100)
    assert answer.rewards == [score for _, score in rows[: answer.episodes]] and 0 in answer.rewards


def test_what_lies_beyond_the_stop_is_neither_waited_for_nor_an_error(tmp_path):
    count, _ = ORACLE["stopping_point"]([[index, 1] for index in range(50)], [0, 1], 0.8, 50)
    last, hanging, outside = (MODEL.episode_seed(0, index) for index in range(count - 1, count + 2))
    reward = f"time.sleep({{{last}: 0.5, {hanging}: 1e6}}.get(seed, 0)) or (7 if seed == {outside} else 1)"
    assert stop_on(tmp_path, reward, count + 2, 0.8, jobs=3, seconds=1e6).rewards == [1] * count


def test_a_return_outside_the_bounds_is_an_error(tmp_path):
    with pytest.raises(UsageError, match=r"Episode 0 returned 1\.5, which is outside the declared bounds"):
        stop_on(tmp_path, 1.5, 500, None)
