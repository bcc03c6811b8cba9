"""The multi-agent trainer as a library: its configs, its controller, and what the examples show."""

import tomllib

import numpy as np
import pytest
from support import AGENTS, write

from rlbase.errors import UsageError
from rlkit.multiagent.config import Config
from rlkit.multiagent.recipe import Recipe
from rlkit.multiagent.training import Training

EXAMPLES = AGENTS.folder / "examples"
ROADS = (EXAMPLES / "roads.py").read_text("utf-8")
RULE = "[controller.rule]\nlow = 0.4\nhigh = 0.6\nstep = 0.1\nmin = 0.0\n"


def read(folder, text, **files):
    return Recipe.load(write(folder, {"c.toml": text, **files}) / "c.toml")


def trained(recipe, updates, seed=0):
    training = Training.start(recipe.society(), seed)
    for _ in range(updates):
        training.advance(recipe.society())
    return training


def runs(example, seeds):
    recipe, config = Recipe.load(EXAMPLES / f"{example}.toml")
    return [trained(recipe, config.updates, seed) for seed in range(seeds)]


def ends(some, curve):
    return np.array([np.mean(run.curves[curve][-20:]) for run in some])


def alarms(some):
    return [sorted(run.alerts.keys() - {"converged"}) for run in some]


@pytest.mark.long
def test_sharing_closes_the_gap_and_the_monitor_is_quiet_on_both():
    alone, together = runs("independent", 3), runs("summed", 3)
    assert ends(alone, "team yield") == pytest.approx(7.8, abs=0.3)
    assert ends(together, "team yield") == pytest.approx(10.8, abs=0.15)
    assert alarms(alone + together) == [[]] * 6 and all("converged" in run.alerts for run in alone + together)


def test_paying_for_attempts_is_found_out():
    hacked = runs("hacked", 3)
    assert ends(hacked, "team pay") == pytest.approx(24, abs=0.5) and (ends(hacked, "team yield") < 5.6).all()
    assert alarms(hacked) == [["collapsed", "hacked"]] * 3


@pytest.mark.long
def test_a_collapse_is_no_hack_and_the_controller_prevents_it():
    collapse, governed = runs("collapse", 1), runs("governed", 1)
    assert alarms(collapse + governed) == [["collapsed"], []]
    assert ends(governed, "team yield") > 3 * ends(collapse, "team yield")
    changes = [entry for entry in governed[0].log if entry["event"] == "world changed"]
    assert [(one["old"], one["new"]) for one in changes] == [(0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1)]
    assert all("is below 0.6" in one["reason"] for one in changes)
    assert governed[0].curves["parameter sharing"][changes[0]["update"] - 1 :][:2] == [0, 0.25]


@pytest.mark.long
def test_a_large_step_is_held_back_logged_and_tried_again_smaller(tmp_path):
    recipe, _ = read(tmp_path, "schema = 1\n[learning]\nrate = 2.0")
    start, once = trained(recipe, 0), trained(recipe, 1)
    assert all(np.array_equal(start.learners[name], once.learners[name]) for name in start.learners)
    ((entry,), rates) = once.log, once.rates.tolist()
    assert (entry["event"], entry["agents"], rates) == ("weights held back", [0, 1], [1, 1])
    assert "is not within 0.02" in entry["reason"]
    later = trained(recipe, 12)
    accepted = [one["agents"] for one in later.log if one["event"] == "weights updated"]
    assert 0 < later.learners["steps"][0] == sum(agents in ("all", [0]) for agents in accepted) < 12


def test_one_agents_rate_or_gradient_never_moves_another():
    society = Recipe.load(EXAMPLES / "independent.toml")[0].society()
    start = Training.start(society, 0)
    shards = [society.play(0, 1, shard, start.learners["logits"], start.parameters) for shard in range(4)]
    plain = society.update(start.learners, shards, start.rates)[0]
    for factor, rate in ((-50, 1), (1, 0.1), (np.nan, 1)):
        changed = [one | {"gradients": one["gradients"] * np.float32([1, factor])[:, None, None]} for one in shards]
        other = society.update(start.learners, changed, start.rates * np.float32([1, rate]))[0]
        assert all(np.array_equal(plain[name][0], other[name][0]) for name in plain)
        assert not np.array_equal(plain["logits"][1], other["logits"][1]) and np.isfinite(other["logits"]).all()


@pytest.mark.long
def test_a_world_from_a_file_learns_and_its_toll_is_moved():
    (run,) = runs("roads", 1)
    assert (
        run.parameters["toll"] > 0
        and np.mean(run.curves["team yield"][-20:]) > np.mean(run.curves["team yield"][:5]) - 1
    )
    assert 0.35 < np.mean(run.curves["stock"][-20:]) < 0.65


def test_the_first_example_lists_every_default():
    listed = tomllib.loads((EXAMPLES / "independent.toml").read_text("utf-8"))
    assert listed == Config.model_validate({"schema": 1}).model_dump(exclude_none=True, by_alias=True)


def test_a_config_as_people_save_it_is_the_same_config(tmp_path):
    clean = (EXAMPLES / "governed.toml").read_text("utf-8")
    saved = "\ufeff" + clean.replace("[world]", "\n[World]").replace("agents = 8", "AGENTS = 8 ").replace(".0\n", "\n")
    saved = saved.replace('"sharing"', '"Sharing"')
    with pytest.raises(UsageError, match="is empty"):
        read(tmp_path, "\ufeff\n")
    assert read(tmp_path / "a", clean) == read(tmp_path / "b", saved.replace("\n", "\r\n"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("update = 5", "update"),
        ("[world]\ncapacty = 5", "world.capacty"),
        ("[world]\nagents = 0", "world.agents"),
        ("[world]\nagents = true", "world.agents"),
        ('[world]\nobservation = "all"', "world.observation.*stock_and_time"),
        ("[world]\nactions = [0, -1]", "world.actions"),
        ("[world]\nfee = nan", "world.fee"),
        ("[rewards]\nsharing = 1.5", "rewards.sharing"),
        ("[learning]\nepisodes = 6", "two episodes"),
        ("[actors]\ncount = 0", "actors.count"),
        ("[controler]\nmax_shift = 1", "controler"),
        (f'{RULE}max = 1.0\nparameter = "capacity"', "parameter is one of sharing, regrowth, fee"),
        (f'{RULE}max = 2.0\nparameter = "sharing"', "from 0 to 1 for sharing"),
        (f'{RULE}max = 0.5\nparameter = "regrowth"', "regrowth starts at 0.8"),
        ("updates = 100000\n[world]\nagents = 1000", "limit of 2,000,000"),
        ("[world]\nagents = 1000\nhorizon = 1000", "limit of 50,000,000"),
        ('[world]\nfile = "gone.py"', "world.file: there is no file"),
        ('[world]\nfile = "w.py"\ntol = 1.0', "unexpected keyword argument 'tol'"),
        ("[world", "cannot be read"),
    ],
)
def test_a_wrong_key_or_value_is_named(tmp_path, text, said):
    with pytest.raises(UsageError, match=said):
        read(tmp_path, f"schema = 1\n{text}", **{"w.py": ROADS})


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("class World", "class Road", "no attribute 'World'"),
        ("jnp.full(self.agents, state)", "state", "an int for each agent"),
        (", 1 - crowding\n", "\n", "a state and then the shapes"),
        ("crowding = actions.mean()", "crowding = 1 if state else 0", r"w\.py, line 23"),
        ("jnp.full(self.agents, state)", "jnp.full(self.agents, state + 1)", "observation outside 0 to 1"),
        ("0.3 * state", "0.3 / state", "NaN or infinite"),
    ],
)
def test_a_fault_in_the_users_world_is_named(tmp_path, old, new, said):
    with pytest.raises(UsageError, match=said):
        trained(read(tmp_path, 'schema = 1\n[world]\nfile = "w.py"', **{"w.py": ROADS.replace(old, new)})[0], 1)
