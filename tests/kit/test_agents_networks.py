"""Networks in PettingZoo environments, and what the monitor says of a run that ends too early."""

import base64
import json
import re

import numpy as np
import pytest
from support import AGENTS, write

import rlkit
from rlbase.errors import UsageError
from rlkit.multiagent import page
from rlkit.multiagent.recipe import Recipe
from rlkit.multiagent.run import train_to_the_end

# Each agent is paid for naming the sign that it sees. The scout leaves early, and may not take its best action.
SIGNS = """
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

class Signs(ParallelEnv):
    possible_agents = ["caller", "scout"]

    def __init__(self, Steps=3, continuous=False):
        self.steps, self.continuous = Steps, continuous

    def observation_space(self, agent):
        return spaces.Discrete(2) if agent == "caller" else spaces.Box(0, 1, (3,))

    def action_space(self, agent):
        if self.continuous:
            return spaces.Box(0, 1)
        return spaces.Discrete(2, start=5) if agent == "caller" else spaces.Discrete(3)

    def seen(self):
        self.sign = int(self.rng.integers(2))
        return {"caller": self.sign, "scout": np.eye(3)[self.sign]}, {"scout": {"action_mask": [1, 1, 0]}}

    def reset(self, seed=None, options=None):
        self.rng, self.time, self.agents = np.random.default_rng(seed), 0, list(self.possible_agents)
        return self.seen()

    def step(self, actions):
        assert list(actions) == self.agents and actions.get("scout") != 2
        rewards = {agent: float(action % 5 == self.sign) for agent, action in actions.items()}
        self.time += 1
        self.agents = ["caller"] if self.time < self.steps else []
        observations, infos = self.seen()
        return observations, rewards, {}, {}, infos
"""
CONFIG = '[world]\npettingzoo = "signs:Signs(Steps=4)"\n[learning]\nepisodes = 32\nshards = 8\nrate = 0.02\n'


def trained(file, out, updates, **options):
    recipe, _ = Recipe.load(file)
    training = train_to_the_end(recipe, updates, 0, out, **options)
    lines = page.write(None, out, file.name, recipe.society(), training)
    return json.loads((out / "summary.json").read_bytes()), "\n".join(lines)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return write(tmp_path_factory.mktemp("signs"), {"signs.py": SIGNS, "a.toml": CONFIG}) / "a.toml"


def test_agents_that_differ_learn_and_are_saved_as_policies(config, tmp_path):
    summary, _ = trained(config, tmp_path, 60)
    assert np.mean(summary["curves"]["yields"][:2], axis=0) == pytest.approx([2, 0.5], abs=0.4)
    assert summary["yields"] == pytest.approx([4, 1], abs=0.15)
    caller = rlkit.load_policy(tmp_path / "agents" / "0").actor()
    assert [caller.outputs(seen).argmax() for seen in np.eye(2)] == [0, 1]


@pytest.mark.long
def test_a_run_is_the_same_when_it_is_resumed_or_on_a_cluster(config, tmp_path, cluster):
    whole, _ = trained(config, tmp_path / "whole", 4, actors=2)
    trained(config, tmp_path / "parts", 2, actors=1)
    cluster.add_workers(1)
    assert trained(config, tmp_path / "parts", 4, scheduler=cluster.address)[0] == whole


def test_the_controller_holds_a_large_step_back(config, tmp_path):
    write(config.parent, {"b.toml": CONFIG.replace("0.02", "1.0")})
    assert "weights held back" in trained(config.parent / "b.toml", tmp_path, 2)[1]


def test_simple_spread_trains(tmp_path):
    summary, _ = trained(AGENTS.folder / "examples" / "simple_spread.toml", tmp_path, 1)
    assert len(summary["yields"]) == 3 and -40 < summary["yields"][0] < -15


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Steps=4", "continuous=True", "only Discrete"),
        ("signs:Signs", "lost_package", "Install its package"),
        ("signs:Signs(Steps=4)", "mpe2.simple_spread_v4:env", "take turns"),
        ("[world]", "[world]\nagents = 5", "has 2 agents"),
        ("[world]", "[world]\nsteps = 5", "steps: is not a known key"),
    ],
)
def test_what_cannot_be_trained_is_refused(config, old, new, message):
    with pytest.raises(UsageError, match=message):
        Recipe.load(write(config.parent, {"c.toml": CONFIG.replace(old, new)}) / "c.toml")


def charts(out):
    sources = re.findall(r'svg\+xml;base64,([^"]+)', (out / "index.html").read_text("utf-8"))
    return [base64.b64decode(source).decode() for source in sources]


@pytest.mark.long
def test_a_collapse_or_a_hack_near_the_end_is_unconfirmed_and_alerts_are_on_every_chart(tmp_path):
    for name, sign, too_early in (("collapse", "collapsed", 49), ("hacked", "hacked", 39)):
        file, out = AGENTS.folder / "examples" / f"{name}.toml", tmp_path / name
        summary, said = trained(file, out, too_early)
        assert sign in summary["unconfirmed"] and sign not in summary["alerts"]
        assert "Unconfirmed" in said and "No alerts" not in said
        assert all(f"{sign}?" in chart for chart in charts(out))
        summary, said = trained(file, out, 70)
        assert (sign in summary["alerts"], "Unconfirmed" in said) == (True, False)
        assert [sign in chart for chart in charts(out)] == [True] * 3
