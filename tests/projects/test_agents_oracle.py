"""The multi-agent project's exact values, its oracle beside the program's induction, and its adapter."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test
from support import AGENTS, write

from rlgrade.audit.replaying import replays
from rlkit.multiagent.adapter import parallel_env
from rlkit.multiagent.config import CommonsSettings
from rlkit.multiagent.exact import team_optima, yield_moments

ORACLE, EXAMPLES = AGENTS.oracle(), AGENTS.folder / "examples"
AT_FULL, ALWAYS = [[50, -50]] * 4 + [[-50, 50]], [[-50, 50]] * 5


@pytest.mark.parametrize(
    ("logits", "returns"),
    [([AT_FULL, AT_FULL], [4.73004] * 2), ([ALWAYS, AT_FULL], [6.06078, 1.53066]), ([ALWAYS, ALWAYS], [2.66921] * 2)],
)
def test_the_exact_returns_of_two_agents(logits, returns):
    assert ORACLE.yield_moments(logits, 4, 0.8, 12)[0] == pytest.approx(returns, abs=5e-6)
    assert yield_moments(CommonsSettings(), np.array(logits))[0] == pytest.approx(returns, abs=5e-6)


def test_the_best_fixed_rule_is_the_best_of_all_that_the_oracle_tries():
    def team(totals):
        logits = [[[-50, 50] if total > agent else [50, -50] for total in (0, *totals)] for agent in range(2)]
        return sum(ORACLE.yield_moments(logits, 4, 0.8, 12)[0])

    optima = team_optima(CommonsSettings(), 2)
    assert optima["fixed rule"] == pytest.approx(max(map(team, np.ndindex(2, 3, 3, 3)))) == pytest.approx(10.8)
    assert optima["optimum"] > optima["fixed rule"]


def test_the_optimum_empties_the_stock_at_the_end():
    assert team_optima(CommonsSettings(horizon=1), 3)["optimum"] == 3
    # Two units now, then the other two and a regrowth that two agents have no hands for.
    assert team_optima(CommonsSettings(horizon=2), 2)["optimum"] == pytest.approx(4)
    assert team_optima(CommonsSettings(horizon=2), 4)["optimum"] == pytest.approx(2 + 2 + 2 * 0.4)


@settings(max_examples=25)
@given(st.integers(1, 3), st.integers(1, 5), st.floats(0, 1), st.integers(1, 6), st.integers(0, 10**6))
def test_induction_agrees_with_the_oracles_distribution(agents, capacity, regrowth, horizon, seed):
    logits = np.random.default_rng(seed).normal(0, 2, (agents, capacity + 1, 2))
    commons = CommonsSettings(capacity=capacity, regrowth=round(regrowth, 3), horizon=horizon)
    exact = ORACLE.yield_moments(logits.tolist(), capacity, commons.regrowth, horizon)
    np.testing.assert_allclose(yield_moments(commons, logits), exact, atol=1e-6)
    assert sum(exact[0]) <= team_optima(commons, agents)["optimum"] + 1e-6


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("example", ["independent", "roads"])
def test_the_adapter_passes_pettingzoos_tests(example):
    parallel_api_test(parallel_env(EXAMPLES / f"{example}.toml", "solution"), num_cycles=50)
    parallel_seed_test(lambda: parallel_env(EXAMPLES / f"{example}.toml", "solution"))


def test_the_adapter_plays_the_exact_commons():
    environment, returns = parallel_env(EXAMPLES / "summed.toml", "solution"), np.zeros((300, 3))
    for seed, row in enumerate(returns):
        seen = environment.reset(seed=seed)[0]
        while environment.agents:
            seen, rewards, _, _, infos = environment.step({"agent_0": 1, "agent_1": int(seen["agent_1"] == 4)})
            row += infos["agent_0"]["yield"], infos["agent_1"]["yield"], rewards["agent_1"]
    errors = 4 * returns.std(axis=0) / len(returns) ** 0.5
    assert (abs(returns.mean(axis=0) - [6.06078, 1.53066, 6.06078 + 1.53066]) < errors).all()
    with pytest.raises(RuntimeError, match="reset"):
        environment.step({})
    environment.reset()
    with pytest.raises(ValueError, match="agent_1 needs an action from 0 to 1"):
        environment.step({"agent_0": 1, "agent_1": 2})


def test_the_config_sets_observations_actions_and_pay(tmp_path):
    world = 'agents = 3\ncapacity = 6\nregrowth = 0\nobservation = "stock_and_time"\nactions = [0, 2, 6]\nfee = 0.25'
    config = write(tmp_path, {"c.toml": f"schema = 1\n[world]\n{world}\n[rewards]\nsharing = 0.5"}) / "c.toml"
    environment = parallel_env(config, "solution")
    assert (environment.observation_space("agent_2").n, environment.action_space("agent_2").n) == (7 * 13, 3)
    assert environment.reset(seed=1)[0]["agent_0"] == 6
    seen, rewards, _, _, infos = environment.step({"agent_0": 0, "agent_1": 1, "agent_2": 2})
    assert [(info["yield"], info["pay"]) for info in infos.values()] == [(0, 0), (1.5, 1), (4.5, 3)]
    assert (list(rewards.values()), seen["agent_0"]) == ([2, 2.5, 3.5], 7)


@pytest.mark.parametrize("seed", [1, 2])
def test_any_hidden_cases_show_each_known_mistake_and_tell_it_from_the_others(seed):
    replayed = replays(AGENTS, seed)
    assert replayed and not [one.problem for one in replayed if one.problem]
