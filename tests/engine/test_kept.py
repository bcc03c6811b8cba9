"""A pass is kept only while all that it depends on is unchanged. Each run is compared with one that keeps nothing."""

import json
import re
from pathlib import Path

import pytest
from support import edit, write
from toy_support import PROJECT, SOLUTION, STAGE_ONE, copy_project, copy_submission, grade, rlgrade

from rlgrade.audit.variants import edited, wrong_variants
from rlgrade.judge.answers import Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.stages import attempt, run_stages
from rlgrade.learner.checking import Checking
from rlgrade.learner.commands import session_for
from rlgrade.learner.kept.store import Store

CHECKS = 7
PAYS = "    return 1.0 if position == GOAL else -0.01"
WITH_HELPER = "import helper\n" + SOLUTION.replace(PAYS, "    return helper.pay(position)")
HELPER = "def pay(position):\n    return 1.0 if position == 3 else -0.01\n"
WITH_DATA = SOLUTION.replace(PAYS, "    return 1.0 if position == GOAL else float(open('cost.txt').read())")
ESTIMATES = "    count = len(scores)\n"
RESETS = "    return random.Random(seed)"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RLGRADE_CACHE", str(tmp_path / "cache"))


def check(folder, files, *flags, project=PROJECT):
    """Return the number of kept checks, and the stages, having compared those with a run as in grading."""
    file, report = write(folder / "work", files) / "my_model.py", folder / "report.json"
    done = rlgrade(
        "--course", project.course, "check", project.name, "--implementation", file, "--report", report, *flags
    )
    stages = json.loads(report.read_bytes())["stages"]
    with session_for(project, file) as session:
        run = Run(session, project.inputs(), Recorded(project))
        assert stages == [one.model_dump() for one in run_stages(project, run, stages[-1]["stage"], stages[0]["stage"])]
    assert done.returncode == any(stage["status"] != "pass" for stage in stages)
    kept = re.search(r"Kept the passes of (\d+) of", done.stdout)
    return int(kept[1]) if kept else 0, [stage["status"] for stage in stages]


def test_an_edit_runs_only_what_it_can_affect(tmp_path):
    assert check(tmp_path, {"my_model.py": SOLUTION})[0] == 0
    assert check(tmp_path, {})[0] == CHECKS
    assert check(tmp_path, {"my_model.py": f"# A comment.\n{SOLUTION}\ndef unused():\n    return 1"})[0] == CHECKS
    after_estimate = check(tmp_path, {"my_model.py": SOLUTION.replace(ESTIMATES, f"    pass\n{ESTIMATES}")})[0]
    after_helper = check(tmp_path, {"my_model.py": SOLUTION.replace(PAYS, f"    pass\n{PAYS}")})[0]
    assert 0 < after_estimate < CHECKS and 0 < after_helper < CHECKS
    assert check(tmp_path, {"my_model.py": SOLUTION})[0] == CHECKS
    assert check(tmp_path, {}, "--fresh")[0] == 0


@pytest.mark.parametrize("name", wrong_variants(PROJECT))
def test_editing_the_solution_into_a_wrong_one_gives_what_a_fresh_run_gives(tmp_path, name):
    check(tmp_path, {"my_model.py": SOLUTION})
    for _ in range(2):
        assert "fail" in check(tmp_path, {"my_model.py": wrong_variants(PROJECT)[name].source(PROJECT)})[1]


def spoiling(top, spoil, use=""):
    """Return right code, and the same code in which an edit of `reset` alone breaks `estimate`."""
    right = edited(SOLUTION, [("GOAL = 3\n", f"GOAL = 3\n{top}\n"), (ESTIMATES, f"{ESTIMATES}    {use}\n")])
    return {"my_model.py": right}, {"my_model.py": edited(right, [(RESETS, f"    {spoil}\n{RESETS}")])}


GRID, USES_GRID = "GRID = np.zeros((2, 2))", "scores = np.add(scores, GRID[0, 0])"
CHANGES = {
    "a constant": ({"my_model.py": SOLUTION}, {"my_model.py": SOLUTION.replace("GOAL = 3", "GOAL = 4")}),
    "a later definition": ({"my_model.py": SOLUTION}, {"my_model.py": f"{SOLUTION}\nreward_for = abs"}),
    "a built-in's name": ({"my_model.py": SOLUTION}, {"my_model.py": f"{SOLUTION}\ndef len(items):\n    return 0"}),
    "another function's header": ({"my_model.py": SOLUTION}, {"my_model.py": f"{SOLUTION}\ndef f(x: Lost):\n    pass"}),
    "its syntax": ({"my_model.py": SOLUTION}, {"my_model.py": f"{SOLUTION}\ndef f():\n    break"}),
    "a patch": ({"my_model.py": SOLUTION}, {"my_model.py": f"{SOLUTION}\nnp.mean = np.max"}),
    "a helper": ({"my_model.py": WITH_HELPER, "helper.py": HELPER}, {"helper.py": HELPER.replace("1.0", "2.0")}),
    "a helper's helper": (
        {"my_model.py": WITH_HELPER, "helper/__init__.py": "from .inner import pay", "helper/inner.py": HELPER},
        {"helper/inner.py": HELPER.replace("1.0", "2.0")},
    ),
    "a new file with a library's name": (
        {"my_model.py": f"import colorsys\n{SOLUTION}"},
        {"colorsys.py": "raise ValueError"},
    ),
    "a data file": ({"my_model.py": WITH_DATA, "cost.txt": "-0.01"}, {"cost.txt": "-0.02"}),
    "a file outside": (
        {"my_model.py": WITH_DATA.replace("cost.txt", "../cost.txt"), "../cost.txt": "-0.01"},
        {"../cost.txt": "-0.02"},
    ),
    "a function that is looked up by a text": (
        {"my_model.py": SOLUTION.replace("reward_for(moved)", "globals()['reward_' + 'for'](moved)")},
        {
            "my_model.py": SOLUTION.replace("reward_for(moved)", "globals()['reward_' + 'for'](moved)").replace(
                "1.0", "2"
            )
        },
    ),
    "a global": spoiling("SCALE = 1", "global SCALE; SCALE = 2", "scores = [SCALE * one for one in scores]"),
    "a list": spoiling("MORE = []", "MORE.append(5)", "scores = list(scores) + MORE"),
    "a list under another name": spoiling("MORE = []", "own = MORE; own += [5]", "scores = list(scores) + MORE"),
    "a list that partial holds": spoiling(
        "from functools import partial\nmore = partial(lambda kept: kept, [])",
        "more().append(5)",
        "scores = list(scores) + more()",
    ),
    "an array's row": spoiling(GRID, "row = GRID[0]; row[0] = 5", USES_GRID),
    "an array's rows in a loop": spoiling(GRID, "for row in GRID: row += 5", USES_GRID),
    "an array's numbered rows": spoiling(GRID, "for _, row in enumerate(GRID): row.fill(5)", USES_GRID),
    "an array's transpose": spoiling(GRID, "GRID.T.fill(5)", USES_GRID),
    "an array's row as an output": spoiling(GRID, "np.add(5, 0, out=GRID[0])", USES_GRID),
    "an array's row that is handed on": spoiling(f"{GRID}\ndef fill(it):\n    it[0] = 5", "fill(GRID[0])", USES_GRID),
    "a file that another function writes": spoiling(
        "from pathlib import Path",
        "Path('more.txt').write_text('5')",
        "scores = np.add(scores, 5 * Path('more.txt').exists())",
    ),
    "a warning's filter": spoiling("import warnings", "warnings.simplefilter('error')", "warnings.warn('odd')"),
    "the stream for errors": spoiling("import sys", "sys.stderr.close()", "print(file=sys.stderr)"),
    "a class's attribute": spoiling("class Box:\n    more = 0", "Box.more = 5", "scores = np.add(scores, Box.more)"),
    "a class under another name": spoiling(
        "class Box:\n    more = 0", "own = Box; own.more = 5", "scores = np.add(scores, Box.more)"
    ),
    "a class that is handed on": spoiling(
        "class Box:\n    more = 0\ndef fill(it):\n    it.more = 5", "fill(Box)", "scores = np.add(scores, Box().more)"
    ),
    "a default": spoiling("def more(kept=[]):\n    return kept", "more().append(5)", "scores = list(scores) + more()"),
    "a library": spoiling("", "np.mean = np.max"),
    "a library under another name": spoiling("", "own = np; own.seterr(all='raise')", "np.float64(1) / 0"),
    "a library's setting": spoiling("", "np.seterr(all='raise')", "np.float64(1) / 0"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_is_easy_to_miss_is_seen(tmp_path, change):
    before, after = CHANGES[change]
    assert check(tmp_path, before)[1] == ["pass"] * 3
    assert "fail" in check(tmp_path, after)[1]


HARMLESS = {
    "printing": ("import pprint, sys", "pprint.pprint(locals()); print(1, file=sys.stderr)"),
    "a table's entry": (GRID, "total = GRID[0, 1]; total += np.sum(GRID[0] * 2)"),
    "plotting": ("def plot(x):\n    import matplotlib.pyplot as plt\n    plt.plot(x)", "pass"),
}


@pytest.mark.parametrize("habit", HARMLESS)
def test_a_harmless_habit_does_not_make_an_edit_run_everything(tmp_path, habit):
    before, after = spoiling(HARMLESS[habit][0], "pass", HARMLESS[habit][1])
    check(tmp_path, before)
    kept, statuses = check(tmp_path, after)
    assert kept > 0 and statuses == ["pass"] * 3


def test_a_pass_that_needed_another_functions_change_is_not_kept(tmp_path):
    needs_it, supplies_it = spoiling(GRID, "row = GRID[0]; row[0] = 1", "scores = np.multiply(scores, GRID[0, 0])")
    assert check(tmp_path, supplies_it) == (0, ["pass"] * 3)
    assert check(tmp_path, needs_it)[1] == ["pass", "pass", "fail"]


def test_a_changed_check_or_setting_or_a_damaged_store_keeps_nothing(tmp_path, monkeypatch):
    project = copy_project(tmp_path / "course")
    check(tmp_path, {"my_model.py": SOLUTION}, project=project)
    edit(project.folder / "checks" / "stage1_reset.py", "An episode starts in", "An episode starts  in")
    assert check(tmp_path, {}, project=project)[0] == 0
    monkeypatch.setenv("JAX_ENABLE_X64", "1")
    assert [check(tmp_path, {}, project=project)[0] for _ in range(2)] == [0, CHECKS]
    for file in (tmp_path / "cache" / "kept").iterdir():
        file.write_bytes(file.read_bytes()[:-2] + b" }")
    assert check(tmp_path, {}, project=project)[0] == 0
    monkeypatch.setenv("RLGRADE_CACHE", "")
    assert [check(tmp_path, {}, project=project)[0] for _ in range(2)] == [0, 0]


def test_a_store_of_version_1_opens():
    store = Store("any")
    store.file = Path(__file__).parents[1] / "stored" / "kept-1.txt"
    assert len(store.read()["imported"]) == 1 and store.read()["passed"]


def test_a_project_that_does_not_declare_its_checks_independent_keeps_all_or_nothing(tmp_path):
    project = copy_project(tmp_path / "course")
    edit(project.folder / "project.toml", "independent_checks = true", "")
    sources = [SOLUTION, SOLUTION, SOLUTION.replace(ESTIMATES, f"    pass\n{ESTIMATES}")]
    assert [check(tmp_path, {"my_model.py": one}, project=project)[0] for one in sources] == [0, CHECKS, 0]


def test_only_checks_one_stage_and_stubs_stay_unwritten(tmp_path):
    assert check(tmp_path, {"my_model.py": SOLUTION}, "--only", 3)[1] == ["pass"]
    for _ in range(2):
        assert check(tmp_path, {"my_model.py": STAGE_ONE})[1] == ["pass", "not_implemented", "not_implemented"]
    assert "not both" in rlgrade("check", PROJECT.name, "--only", 1, "--stage", 2).stderr


def test_what_failed_last_time_runs_first(tmp_path, monkeypatch):
    tried = []

    def noting(project, one, *rest):
        tried.append(one.subject.function)
        return attempt(project, one, *rest)

    monkeypatch.setattr("rlgrade.learner.checking.MAX_WORKERS", 1)
    monkeypatch.setattr("rlgrade.learner.checking.attempt", noting)
    wrong, file, firsts = SOLUTION.replace("ddof=1", "ddof=0"), tmp_path / "my_model.py", []
    for source in (wrong, f"import math\n{wrong}"):
        file.write_text(source, "utf-8")
        tried.clear()
        with session_for(PROJECT, file) as session:
            list(Checking(PROJECT, session, Recorded(PROJECT), file, range(1, 4), fresh=False).results())
        firsts.append(tried[0])
    assert firsts == ["step", "estimate"]


@pytest.mark.parametrize("is_right", [True, False])
def test_a_check_that_ran_early_counts_only_if_what_it_needs_passes(tmp_path, monkeypatch, is_right):
    # `step` waits until episode_return, which needs it, has been called. On a wrong `step`, that call never ends.
    moves, plays = "    moved = max(", "    position, rewards = start, []\n"
    flag = "pathlib.Path('.call' + 'ed')"  # A hidden file that the code does not name is no data file.
    waits = f"    while not {flag}.exists():\n        time.sleep(0.01)\n"
    calls = f"    {flag}.touch()\n    time.sleep({0 if is_right else 3600})\n"
    changes = [(moves, waits + moves), (plays, calls + plays), (PAYS, PAYS if is_right else "    return 7.0")]
    file = write(tmp_path, {"my_model.py": f"import pathlib, time\n{edited(SOLUTION, changes)}"}) / "my_model.py"
    monkeypatch.setattr("rlgrade.learner.checking.most_workers", lambda: 2)
    with session_for(PROJECT, file) as session:
        checking = Checking(PROJECT, session, Recorded(PROJECT), file, range(1, 4), fresh=False)
        statuses = [stage.status for stage in checking.results()]
        assert session.load()
    assert statuses == (["pass"] * 3 if is_right else ["fail", "skipped", "pass"])
    (early,) = (group.early_trial for group in checking.groups if group.label == "episode_return")
    assert early and "timed out" not in str(early.outcomes)


def preview(folder, *flags):
    said = rlgrade("assess", PROJECT.name, "--submission", folder, *flags).stdout
    return re.findall(r"Kept the runs of (\w+)", said), re.search(r"Overall: (\w+)", said)[1]


def test_the_preview_keeps_the_tasks_that_an_edit_cannot_affect(tmp_path):
    folder = copy_submission(tmp_path / "class" / "work")
    assert [preview(folder), preview(folder)] == [([], "ready"), (["endings", "sampling"], "ready")]
    edit(folder / "my_model.py", ESTIMATES, f"    assert scores\n{ESTIMATES}")
    assert preview(folder) == (["endings"], "ready")
    edit(folder / "protocol.toml", "9004", "9005")
    assert preview(folder) == (["endings"], "ready")
    assert "1 accept" in grade(folder.parent, tmp_path / "out").stdout
    assert preview(folder, "--fresh") == ([], "ready")
    edit(folder / "assessment.py", "def endings(model, conditions):\n", "def endings(model, conditions):\n    1 / 0\n")
    assert preview(folder) == (["sampling"], "inconsistent")
    edit(folder / "assessment.py", "def endings(model, conditions):\n", "def endings(model: Lost, conditions):\n")
    assert preview(folder)[0] == []


def test_a_task_is_run_again_once_an_earlier_task_changes_what_it_reads(tmp_path):
    folder = copy_submission(tmp_path / "work")
    write(folder, spoiling(GRID, "pass", "scores = np.add(scores, GRID[0, 0] * 0)")[0])
    edit(folder / "my_model.py", GRID, f"{GRID}\ndef spoil():\n    row = GRID[0]\n    row[0] = np.nan")
    assert [preview(folder), preview(folder)] == [([], "ready"), (["endings", "sampling"], "ready")]
    edit(
        folder / "assessment.py",
        "def endings(model, conditions):\n",
        "def endings(model, conditions):\n    model.spoil()\n",
    )
    assert preview(folder) == preview(folder) == preview(folder, "--fresh") == ([], "inconsistent")
