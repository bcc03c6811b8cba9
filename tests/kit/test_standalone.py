"""rlkit and its three commands need no course, and run nobody's homework unless they are told to."""

import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest
from promotion_support import RULES, SCRIPT
from support import ROOT, copy_course, python, rlgrade, write

import rlkit
from rlbase.errors import Unfinished, UsageError
from rlgrade.judge.withheld import SOLVING_LIBRARIES
from rlkit.rules import parallel_evaluation

POLICY = rlkit.from_arrays([([[0, 0, 0], [1, 1, 1]], None)])
SCORES = "algorithm,task,seed,score\n" + "".join(f"old,maze,{n},{n}\nnew,maze,{n},{n + 2}\n" for n in range(4))
HOMEWORK = "raise SystemExit('the homework ran')"
USE_EVERY_TOOL = """
import sys, rlkit
from rlkit.multiagent.recipe import Recipe
from rlkit.promotion import cli
from pathlib import Path
print(rlkit.evaluate("policy", "corridor", 2, cache=False).episodes)
print(rlkit.compare_scores("scores.csv", resamples=100).algorithms[1].iqm.value)
print(Recipe.load(Path("config.toml"))[0].society().world().observations)
print([name for name in sys.modules if name.partition(".")[0] == "rlgrade"])
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    POLICY.save(tmp_path / "policy")
    monkeypatch.chdir(write(tmp_path, {"scores.csv": SCORES}))


def test_the_library_loads_no_grader_and_no_homework(tmp_path):
    homework = {f"projects/{name}/my_model.py": HOMEWORK for name in ("parallel-evaluation", "multi-agent")}
    write(tmp_path, homework | {"projects/parallel-evaluation/project.toml": "", "config.toml": "schema = 1"})
    done = python("-c", USE_EVERY_TOOL, env=os.environ | {"RLGRADE_COURSE": str(tmp_path)})
    assert done.stdout.split() == ["2", "3.5", "5", "[]"], done.stderr


def test_the_commands_work_under_another_course_and_take_its_templates(tmp_path):
    own_page = "Our page: {{ title }}"
    course = write(tmp_path / "course", {"projects/other/project.toml": "", "reports/sections.html": own_page})
    write(tmp_path, {"rules.toml": RULES, "table.py": SCRIPT})
    named = {"env": os.environ | {"RLGRADE_COURSE": str(course)}}
    assert rlgrade("evaluate", "policy", "--episodes", 2, "--no-cache", **named).returncode == 0
    assert (tmp_path / "evaluation/index.html").read_text("utf-8") == "Our page: An evaluation in corridor"
    assert "new: IQM 3.5" in rlgrade("compare", "scores.csv", "--resamples", 100, "--course", course).stdout
    assert (tmp_path / "comparison/index.html").read_text("utf-8") == "Our page: The runs in scores.csv"
    digest = rlgrade("registry", "freeze", "policy", "rules.toml", **named).stdout.strip()
    assert (tmp_path / "registry/artifacts" / digest / "policy.json").is_file()


def test_run_py_still_takes_the_learners_functions_and_the_short_command_does_not(tmp_path):
    course = copy_course(tmp_path / "course", "reference")
    name = "parallel-evaluation"
    shutil.copy(course / "learner_template" / name / "my_model.py", course / "projects" / name)
    arguments = ["policy", "--episodes", 2, "--no-cache", "--json"]
    stuck = python(course / "projects" / name / "run.py", *arguments)
    assert stuck.returncode == 1 and "this needs stage 1" in stuck.stdout
    assert json.loads(rlgrade("--course", course, "evaluate", *arguments).stdout)["episodes"] == 2


def test_implementation_names_a_learners_file_even_under_another_course(tmp_path, monkeypatch):
    monkeypatch.setenv("RLGRADE_COURSE", str(write(tmp_path / "course", {"projects/other/project.toml": ""})))
    counting = ROOT / "reference/parallel-evaluation/right/objects.py"
    first, second = rlkit.evaluate(POLICY, "corridor", 2, cache=False, implementation=counting).seeds
    assert second == first + 1
    with pytest.raises(Unfinished, match="this needs stage 1"):
        rlkit.evaluate(POLICY, "corridor", 2, implementation="starter")
    with pytest.raises(Unfinished, match="this needs stage 6"):
        rlkit.compare_scores("scores.csv", implementation="starter")


def test_implementation_can_be_any_object_with_the_functions():
    rules = SimpleNamespace(**vars(parallel_evaluation) | {"episode_seed": lambda root, index: 100 + index})
    assert rlkit.evaluate(POLICY, "corridor", 2, cache=False, implementation=rules).seeds == [100, 101]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"resamples": 0}, "from 100 to"), ({"seed": -1}, "not negative"), ({"baseline": "x"}, "It has 'old', 'new'")],
)
def test_a_wrong_comparison_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        rlkit.compare_scores("scores.csv", **options)


def test_help_loads_no_tool_and_each_tool_has_its_own():
    listed = python("-X", "importtime", "-m", "rlgrade", "--help")
    assert all(f"\n  {command} " in listed.stdout for command in ("evaluate", "compare", "registry"))
    assert "typer" in listed.stderr and "rlkit" not in listed.stderr and "numpy" not in listed.stderr
    assert "Usage: rlgrade registry rollback" in rlgrade("registry", "rollback", "--help").stdout
    assert "--episodes" in rlgrade("evaluate", "--help").stdout


def test_an_episode_has_only_the_runner_and_its_released_import_paths(tmp_path):
    script = """
import json, sys
from rlkit import Actor, corridor
from rlkit.network import Actor as Released
assert Released is Actor and not {"pydantic", "rlbase.errors"} & sys.modules.keys()
try:
    import rlkit.rules
except ModuleNotFoundError:
    print(json.dumps({"reward": corridor.CELLS}))
"""
    answer = rlkit.evaluate(POLICY, write(tmp_path, {"world.py": script}) / "world.py", 2, cache=False)
    assert answer.rewards == [3, 3], answer.failures


def test_the_front_page_runs_and_names_every_withheld_library(capsys):
    page = (ROOT / "docs/rlkit.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})
    mean, low, high = map(float, capsys.readouterr().out.split())
    assert low < mean < high and [name for name in SOLVING_LIBRARIES if f"`{name}`" not in page] == []
