"""The corridor, Gymnasium and the examples, each against figures that were worked out without the runner."""

import json
import random
from functools import partial

import gymnasium
import numpy as np
import pytest
from scipy import special, stats
from support import ROOT, python

import rlkit
from rlbase.errors import UsageError
from rlkit import Environment, load_policy
from rlkit.evaluation.outcomes import InProcessRunner

EXAMPLES = ROOT / "projects" / "parallel-evaluation" / "examples"
evaluate = partial(rlkit.evaluate, cache=False)


@pytest.fixture(scope="module")
def policies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    assert python(EXAMPLES / "policies.py", folder).returncode == 0
    return folder


def exact_return(logits, horizon):
    right, values = special.expit(logits), np.zeros(3)
    for _ in range(horizon):
        values = right * np.append(values[1:] - 0.01, 1) + (1 - right) * (values[[0, 0, 1]] - 0.01)
    return values[:2].mean()


def plain_return(world, seed, act):
    observation, total, ended = world.reset(seed=seed)[0], 0.0, False
    while not ended:
        observation, reward, *ends, _ = world.step(act(observation))
        total, ended = total + reward, any(ends)
    return total


def test_the_corridors_interval_holds_its_exact_return(policies):
    answer = evaluate(policies / "corridor", "corridor", 40)
    assert answer.interval.low < exact_return([0.4, 0.9, 1.3], 8) < answer.interval.high
    ends = stats.ttest_1samp(answer.rewards, 0).confidence_interval()
    found = answer.mean, answer.variance, answer.interval.low, answer.interval.high
    assert found == pytest.approx((np.mean(answer.rewards), np.var(answer.rewards, ddof=1), *ends))
    here = InProcessRunner(load_policy(policies / "corridor"), Environment("corridor")).outcomes(
        enumerate(answer.seeds)
    )
    assert [(one["reward"], one["length"]) for _, one in here] == list(zip(answer.rewards, answer.lengths, strict=True))


@pytest.mark.parametrize("horizon", [2, 8])
def test_many_corridor_episodes_average_to_the_exact_return(policies, horizon):
    runner = InProcessRunner(load_policy(policies / "corridor"), Environment("corridor", horizon))
    rewards = [one["reward"] for _, one in runner.outcomes(enumerate(range(4000)))]
    assert abs(np.mean(rewards) - exact_return([0.4, 0.9, 1.3], horizon)) < 4 * stats.sem(rewards)
    assert (min(rewards), max(rewards)) == runner.environment.bounds


def test_cartpoles_returns_are_those_of_a_plain_loop():
    leaning = rlkit.from_arrays([([[0, 0, 0, 0], [0, 0, 1, 0]], None)])
    answer, world = evaluate(leaning, "CartPole-v1", 5, seed=3), gymnasium.make("CartPole-v1")
    plain = [plain_return(world, seed, lambda x: int(x[2] > 0)) for seed in answer.seeds]
    assert answer.rewards == answer.lengths == plain and len(set(plain)) > 1


def test_pendulums_returns_are_those_of_a_plain_loop_with_its_horizon_and_wrapper(policies):
    answer = evaluate(policies / "pendulum", Environment("Pendulum-v1", 30, ["NormalizeReward"]), 2)
    for seed, reward in zip(answer.seeds, answer.rewards, strict=True):
        world = gymnasium.wrappers.NormalizeReward(gymnasium.make("Pendulum-v1", max_episode_steps=30))
        plain = plain_return(world, seed, lambda x: np.float32([2 * np.tanh(-2 * x[1] - 0.4 * x[2])]))
        assert reward == pytest.approx(plain, rel=1e-4)
    assert answer.lengths == [30, 30]


@pytest.mark.parametrize(("name", "bounds"), [("recommender", (0, 20)), ("inventory", (-660, 600)), ("game", (0, 1))])
def test_an_example_script_gives_what_it_prints_by_itself(policies, name, bounds):
    script = EXAMPLES / f"{name}.py"
    answer = evaluate(policies / name, script, 3, bounds=bounds)
    alone = python(script, "--weights", policies / name / "weights.safetensors", "--episode", answer.seeds[2])
    assert not answer.failures and json.loads(alone.stdout) == {
        "reward": answer.rewards[2],
        "length": answer.lengths[2],
    }


def test_a_script_gets_its_arguments(policies):
    answer = evaluate(policies / "inventory", Environment(EXAMPLES / "inventory.py", arguments=["--demand", 3]), 2)
    for seed, reward in zip(answer.seeds, answer.rewards, strict=True):
        world = random.Random(seed)
        sold = [world.randint(0, 3) for _ in range(30)]  # The shelf is filled to 11 each morning.
        assert reward == pytest.approx(2 * sum(sold) - 11 - sum(sold[:-1]) - 0.1 * (330 - sum(sold)))


@pytest.mark.parametrize(
    ("world", "message"), [("CartPole-v1", "needs 4 observations .* has 3"), ("cartpole-v1", "Did you mean")]
)
def test_an_environment_that_does_not_fit_is_an_error_and_no_score(policies, world, message):
    with pytest.raises(UsageError, match=message):
        evaluate(policies / "corridor", world, jobs=1)


@pytest.mark.long
def test_the_trainer_learns_keeps_its_best_update_and_stops(tmp_path):
    done = python(EXAMPLES / "train_cartpole.py", "--out", tmp_path, "--episodes", 3)
    assert done.returncode == 0 and "Stopping: the interval is above 475" in done.stdout, done.stdout + done.stderr
    updates, kept = json.loads((tmp_path / "training.json").read_bytes())["updates"], load_policy(tmp_path)
    assert updates[0]["mean"] < 100 and len(updates) < 20
    assert kept.manifest.weights_sha256 == max(updates, key=lambda update: update["mean"])["weights_sha256"]
    world = gymnasium.make("CartPole-v1")
    assert np.mean([plain_return(world, seed, kept.actor()) for seed in range(10)]) > 400


def test_a_gaussian_policy_without_bounds_is_clipped_to_the_action_space():
    pushing = rlkit.from_arrays([([[0, 0]], [5])], distribution="gaussian")
    answer = evaluate(pushing, "MountainCarContinuous-v0", 2)
    assert answer.rewards == pytest.approx([-99.9] * 2) and answer.environment["clipped"]


def test_time_outs_in_a_world_without_a_time_limit_suggest_a_horizon(capsys):
    staying = rlkit.from_arrays([(np.zeros((4, 48)), None)])
    answer = evaluate(staying, "CliffWalking-v1", 2, seconds=3)
    assert answer.failure_counts["timeout"] == 2 and "--horizon" in answer.notes[-1]
    assert capsys.readouterr().err.count("--horizon") == 1
    assert evaluate(staying, Environment("CliffWalking-v1", 5), 2).rewards == [-5, -5]
