"""The learning loop's oracle and solution, against worked values and against code that we did not write."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import LOOP, ROOT

ORACLE = LOOP.oracle()
EXERCISES = SimpleNamespace(**LOOP.live_catalogue().exercises)
SOLUTION = SimpleNamespace(**runpy.run_path(str(LOOP.model_submission / "my_model.py")))
seeds = st.integers(0, 2**32 - 1)
task_scores = st.lists(st.integers(-20, 20).map(float), min_size=1, max_size=12)


def on_arrays(function):
    return lambda *arguments: function(*(np.array(a) if isinstance(a, list) else a for a in arguments))


def on_tensors(function):
    return lambda *arguments: function(*(torch.tensor(a) if isinstance(a, list) else a for a in arguments)).numpy()


@pytest.mark.parametrize("source", [EXERCISES, SOLUTION], ids=["oracle", "solution"])
def test_worked_arithmetic(source):
    assert source.discounted_returns([1, 0, 2], 0.9) == pytest.approx([2.62, 1.8, 2])
    assert source.effective_sample_size([1, 1, 8]) == pytest.approx(100 / 66)
    mask = source.loss_mask(["prompt"] * 5 + ["action"] * 4 + ["tool"] * 3 + ["action"] * 5 + ["padding"] * 3)
    assert (sum(mask), len(mask)) == (9, 20)


@pytest.mark.parametrize("gae", [on_arrays(EXERCISES.gae), on_tensors(SOLUTION.gae)], ids=["oracle", "solution"])
def test_worked_advantages(gae):
    found = gae([1.0, 0.0, 2.0], [0.5, 0.4, 0.3], [0.4, 0.3, 9.0], [False, False, True], [False] * 3, 0.9, 0.95)
    assert found == pytest.approx([1.9915925, 1.3235, 1.7])


@pytest.mark.parametrize(
    "target",
    [on_arrays(EXERCISES.double_dqn_targets), on_tensors(SOLUTION.double_dqn_targets)],
    ids=["oracle", "solution"],
)
def test_worked_double_dqn(target):
    online, held = [[5.0, 4.0], [4.0, 5.0], [2.0, 6.0]], [[2.0, 6.0], [6.0, 2.0], [2.0, 6.0]]
    # As given, with the rankings swapped, and with one network in both roles, which is plain DQN.
    assert target([1.0] * 3, [False] * 3, [False] * 3, online, held, 0.9) == pytest.approx([2.8, 2.8, 6.4])


@pytest.mark.parametrize("source", [EXERCISES, SOLUTION], ids=["oracle", "solution"])
def test_worked_summaries(source):
    spiky, steady = (source.summarise({"a": runs}) for runs in ([10, 10, 10, 10, 50], [16, 17, 18, 19, 20]))
    assert (spiky["mean"], steady["mean"], spiky["iqm"], steady["iqm"]) == (18, 18, 10, 18)


@settings(max_examples=25)
@given(seeds, st.sampled_from([0, 0.5, 0.9, 1]), st.sampled_from([0, 0.3, 0.95, 1]))
@pytest.mark.long
def test_gae_is_that_of_rlax_on_each_episode(seed, discount, lam):
    import rlax

    rng, episodes, expected = np.random.default_rng(seed), [], []
    for ending in (*rng.integers(1, 4, 3), 0):  # 1 terminates, 2 is truncated, 3 is both, and 0 goes on.
        length = rng.choice([1, 4])
        rewards, values, ends = rng.normal(size=length), rng.normal(size=length + 1), np.arange(length) == length - 1
        terminated, truncated = ends & (ending % 2 == 1), ends & (ending > 1)
        episodes.append([rewards, values[:-1], values[1:], terminated, truncated])
        discounts = discount * (1.0 - terminated)
        expected += rlax.truncated_generalized_advantage_estimation(rewards, discounts, float(lam), values).tolist()
    assert EXERCISES.gae(*map(np.concatenate, zip(*episodes, strict=True)), discount, lam) == pytest.approx(
        expected, abs=1e-5
    )


@settings(max_examples=25)
@given(seeds)
def test_double_dqn_is_that_of_rlax(seed):
    import jax
    import rlax

    rng = np.random.default_rng(seed)
    rewards, (online, held), (terminated, truncated) = (
        rng.normal(size=6),
        rng.normal(size=(2, 6, 4)),
        rng.random((2, 6)) < 0.4,
    )
    # Against current values of zero, the error is the target.
    errors = jax.vmap(rlax.double_q_learning)(0 * online, np.zeros(6, int), rewards, 0.9 * ~terminated, held, online)
    found = EXERCISES.double_dqn_targets(rewards, terminated, truncated, online, held, 0.9)
    assert found == pytest.approx(np.array(errors), abs=1e-5)


@given(st.lists(task_scores, min_size=1, max_size=4))
def test_summaries_are_those_of_scipy(tasks):
    pooled = np.concatenate(tasks)
    expected = {"mean": pooled.mean(), "median": np.median(pooled), "iqm": stats.trim_mean(pooled, 0.25)}
    assert EXERCISES.summarise(dict(enumerate(tasks))) == pytest.approx(expected)


@given(task_scores, task_scores)
def test_improvement_is_the_share_of_mann_whitney(ours, theirs):
    share = stats.mannwhitneyu(ours, theirs, method="asymptotic").statistic / (len(ours) * len(theirs))
    assert EXERCISES.probability_of_improvement({"a": ours}, {"a": theirs}) == pytest.approx(share)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
@pytest.mark.parametrize("statistic", ["iqm", "sum"])
def test_the_bootstrap_is_that_of_scipy(statistic, confidence):
    rng = np.random.default_rng(1)
    tasks = [rng.lognormal(shift, 0.6, runs) for shift, runs in ((0, 7), (0.5, 12), (1, 9))]

    def theirs(*runs, axis):
        pooled = np.concatenate(runs, axis)
        return stats.trim_mean(pooled, 0.25, axis) if statistic == "iqm" else sum(r.mean(axis) for r in runs)

    low, high = stats.bootstrap(
        tasks, theirs, n_resamples=40_000, confidence_level=confidence, method="percentile", rng=rng
    ).confidence_interval
    found = ORACLE.bootstrap_interval({n: runs.tolist() for n, runs in enumerate(tasks)}, statistic, confidence)
    assert found == pytest.approx([low, high], abs=0.02 * (high - low))


def test_the_interval_covers_too_seldom_at_five_runs_and_nearly_enough_at_twenty():
    """The oracle's interval, on the lesson's two tasks, where the lesson uses code of its own."""
    rng = np.random.default_rng(0)

    def experiment(runs):
        return {"a": rng.lognormal(0, 0.6, runs), "b": rng.lognormal(0.5, 0.6, runs)}

    truth, coverage = stats.trim_mean(np.concatenate(list(experiment(10**6).values())), 0.25), {}
    for runs in (5, 20):
        low, high = np.transpose([ORACLE.bootstrap_interval(experiment(runs), "iqm", 0.95, 600) for _ in range(2000)])
        coverage[runs] = np.mean((low <= truth) & (truth <= high))
    assert 0.88 < coverage[5] < 0.925 < coverage[20] < 0.96


def test_the_better_arm_rises_though_not_at_every_step():
    def rises(seed, **options):
        return np.diff(np.diff(SOLUTION.train_bandit(seed, 200, 0.1, **options)["logits"])[:, 0])

    for seed in range(10):
        assert rises(seed, noise=1.0).sum() > 2 and rises(seed, noise=1.0).min() < 0
        # Without noise, arm 0 is always below the baseline and arm 1 above, so each step helps.
        assert rises(seed).min() > 0


def test_the_reviewers_variances_are_the_oracles_and_a_simulations():
    notes, rng = (ROOT / LOOP.settings.reviewer_notes).read_text("utf-8"), np.random.default_rng(0)
    for logits in ([0, 0], [0, 2.5]):
        terms = ORACLE.bandit_terms(logits, 1)
        figures = [terms[name] for name in ("mean", "with_baseline", "without_baseline")]
        assert (
            f"| {logits[0]}, {logits[1]} | " + " | ".join(f"{round(value, 4):g}" for value in figures) + " |" in notes
        )
        arms = rng.random(10**6) < terms["chance"]
        rewards, scores = rng.normal(1 + 2 * arms), arms - terms["chance"]
        simulated = [(rewards * scores).mean(), ((rewards - rewards.mean()) * scores).var(), (rewards * scores).var()]
        assert simulated == pytest.approx(figures, rel=0.02)
    even = ORACLE.bandit_terms([0, np.log(5)], 3)
    assert even["with_baseline"] == pytest.approx(even["without_baseline"])
