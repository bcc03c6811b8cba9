"""The oracle and the solution: against worked values, SciPy and each other, and the gate's errors by simulation."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from promotion_support import PROMOTION, SOLUTION
from scipy import stats

from rlgrade.author import Comparer

ORACLE = SimpleNamespace(**PROMOTION.live_catalogue().exercises)
LAB = runpy.run_path(str(PROMOTION.folder / "probes" / "lab.py"))
both = pytest.mark.parametrize("source", [ORACLE, SOLUTION], ids=["oracle", "solution"])
CLEAN = {"violations": 0, "failures": 0, "late": 0}
PROTOCOL = {"digest": "d", "alpha": 0.05, "limits": CLEAN, "tasks": {"main": {"floor": None}}}
scores = st.integers(-400, 400).map(lambda quarters: quarters / 4)


def gate(source, new, old, **rules):
    return source.gate(PROTOCOL | rules, {"protocol": "d", "candidate": new, "incumbent": old})


def runs(values):
    return [{"task": "main", "run": run, "score": score, **CLEAN} for run, score in enumerate(values)]


@both
def test_worked_values(source):
    new = runs([12, 10, 11, 9, 13])
    new[2]["violations"] = 1
    found = gate(source, new, runs([10, 11, 8, 9, 12]), rule="point", improvement=0.5)
    assert (found["decision"], found["mean"]) == ("reject", 1)
    assert (found["criteria"]["improvement"], found["criteria"]["violations"]) == ("pass", "fail")
    for rule, decision in (("point", "accept"), ("interval", "inconclusive")):
        assert gate(source, runs([2, -2, 3]), runs([0, 0, 0]), rule=rule, improvement=1)["decision"] == decision
    assert source.paired_interval([2, -2, 3]) == pytest.approx([-5.6, 7.6], abs=0.05)


@both
@settings(max_examples=40)
@given(st.lists(scores, min_size=2, max_size=30, unique=True), scores, st.floats(1e-6, 0.5))
def test_the_interval_and_its_verdict_are_scipys(source, gains, margin, alpha):
    test = stats.ttest_1samp(gains, margin)
    assert source.paired_interval(gains, alpha) == pytest.approx(test.confidence_interval(1 - alpha), 1e-6, 1e-6)
    if abs(test.pvalue - alpha) > 1e-9:
        expected = "inconclusive" if test.pvalue > alpha else "pass" if test.statistic > 0 else "fail"
        assert source.judge_improvement(gains, margin, alpha) == expected


episodes = st.fixed_dictionaries(
    {
        "task": st.sampled_from("ab"),
        "run": st.sampled_from([0, 9, 10]),
        "reward": scores | st.sampled_from([None, np.nan, np.inf, -np.inf]),
        "length": st.none() | st.integers(0, 4),
        "violations": st.integers(0, 2),
    }
)


@settings(max_examples=60)
@given(st.lists(episodes, min_size=1, max_size=12), st.randoms())
def test_summaries_and_differences_agree_in_any_order(played, random):
    tasks = {"a": {"failure_score": -7.0, "deadline": 2}, "b": {"failure_score": 0.0, "deadline": None}}
    expected = ORACLE.run_summaries(played, tasks)
    assert not Comparer().difference(SOLUTION.run_summaries(random.sample(played, len(played)), tasks), expected)
    rivals = [row | {"score": random.randint(-9, 9)} for row in random.sample(expected, len(expected))]
    assert SOLUTION.paired_differences(expected, rivals) == pytest.approx(ORACLE.paired_differences(expected, rivals))


@both
@settings(max_examples=60)
@given(st.lists(st.sampled_from(["a", "b", "c", None]), max_size=14))
def test_a_rollback_restores_the_state_before_the_promotion(source, wishes):
    history, state = [], None
    for wish in wishes:
        if wish or (state and state[1]):
            state = (wish, state) if wish else state[1]
            history.append({"action": "promote" if wish else "rollback", "artifact": state[0]})
        assert source.rollback_target(history) == (state and state[1] and state[1][0])


def test_an_equal_candidate_passes_within_alpha_by_run_and_far_more_often_by_episode():
    trials, by_run, by_episode = 2000, 0, 0
    for seed in range(trials):
        sides = LAB["trial"](seed, runs=8, episodes=10, gain=0, spread=1)
        apart = [[one | {"run": place} for place, one in enumerate(side)] for side in sides]
        verdicts = [
            gate(
                SOLUTION, *(SOLUTION.run_summaries(side, LAB["TASKS"]) for side in pair), rule="interval", improvement=0
            )
            for pair in (sides, apart)
        ]
        by_run += verdicts[0]["decision"] == "accept"
        by_episode += verdicts[1]["decision"] == "accept"
    assert stats.binomtest(by_run, trials).proportion_ci(0.999).high < PROTOCOL["alpha"]
    assert stats.binomtest(by_run, trials, PROTOCOL["alpha"] / 2).pvalue > 0.001
    # The mean's variance is 2.2 / 8, and 80 independent episodes would have about 3.8 / 80.
    assert by_episode / trials == pytest.approx(stats.norm.sf(1.99 * (3.8 / 22) ** 0.5), abs=0.03)
