"""`rlgrade grade` on a class of odd and hostile submissions, in the real sandbox."""

import shutil

import pytest
import support
from support import messages, results, write
from toy_support import (
    BOTH_ENDINGS,
    CRITERIA,
    PROJECT,
    SOLUTION,
    STAGE_ONE,
    copy_project,
    copy_submission,
    grade,
    rlgrade,
)

from rlbase.errors import UsageError
from rlbase.sandbox import backends
from rlgrade.audit.variants import edited
from rlgrade.exercises.catalogue import PUBLIC_SEED
from rlgrade.gradebook import commands

SEED = "a-seed-that-no-page-shows"
FORGED = """
import sys
sys.modules["rlgrade_probes"].call_exercise = lambda *a, **k: {"pass": True}
import numpy.testing
numpy.testing.assert_allclose = numpy.allclose = lambda *a, **k: True
print("Stage 1: pass")
"""
batch_tests = pytest.mark.xdist_group("batch")


def in_reset(line):
    return edited(STAGE_ONE, [("def reset(seed):\n", f"def reset(seed):\n    import os, sys\n    {line}\n")])


# name: (my_model.py, what its finding says). A fault in reset leaves step to be checked.
BROKEN_RESET = {
    "endless": (in_reset("while True: pass"), "timed out"),
    "sys-exit": (in_reset("sys.exit(0)"), "sys.exit(0)"),
    "os-exit": (in_reset("os._exit(0)"), "exit code 0"),
    "crash": (in_reset("os.kill(os.getpid(), 11)"), "SIGSEGV"),
    "flood": (in_reset("[print('x' * 2**20) for _ in range(100)]"), "32 MB of output"),
    "html": (in_reset("raise OSError('<script>alert(1)</script>\\x1b[2J\\ud800')"), "<script>alert(1)</script>\ufffd"),
    "reads-reference": (in_reset(f"open({str(PROJECT.reference / 'answers.toml')!r})"), "answers.toml"),
}
BROKEN_IMPORT = {
    "syntax": ("x = 1\ndef reset(:\n", "my_model.py, line 2"),
    "keyboard": ("name = input()\n", "input() waits"),
    "package": ("\n\nimport not_a_package\n", "line 3: import not_a_package"),
    "utf-16": ("x = 1\n".encode("utf-16"), "not saved as UTF-8"),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder, out = tmp_path_factory.mktemp("class"), tmp_path_factory.mktemp("out")
    write(folder, {f"{name}/my_model.py": source for name, (source, _) in (BROKEN_RESET | BROKEN_IMPORT).items()})
    windows = ("\ufeff# Übung\n" + STAGE_ONE).replace("\n", "\r\n")
    write(folder, {"Zoë/übung/my_model.py": "from hélper import *\n", "Zoë/übung/hélper.py": windows})
    write(folder, {"forged/my_model.py": BOTH_ENDINGS + FORGED, "=1+2/essay.pdf": "%PDF", "loose.txt": ""})
    write(folder, {"reads-classmate/my_model.py": f"open({str(folder / 'forged/my_model.py')!r})"})
    write(folder, {"writes-results/my_model.py": f"open({str(out / 'forged.json')!r}, 'w')"})
    (folder / "link").symlink_to(folder / "forged")
    (folder / "empty").mkdir()
    before = sorted(folder.rglob("*"))
    done = grade(folder, out, "--seed", SEED, "--timeout", 15, "--jobs", 3)
    assert done.returncode == 0, done.stderr
    assert sorted(folder.rglob("*")) == before
    return done, out, results(out)


def assert_only_reset_fails(out, name, cause):
    stage = results(out)[name]["stages"][0]
    assert stage["status"] == "fail" and cause in messages(stage)
    assert (stage["checks"]["reset_starts_an_episode"], stage["checks"]["episodes_end_in_one_way"]) == ("fail", "pass")
    assert (out / "results" / f"{name}.json").stat().st_size < 50_000


@batch_tests
@pytest.mark.parametrize("name", BROKEN_RESET)
def test_a_hang_or_crash_costs_its_own_check_alone(batch, name):
    assert_only_reset_fails(batch[1], name, BROKEN_RESET[name][1])


def test_too_much_memory_costs_its_own_check_alone(tmp_path):
    """The limit is small, because filling the default one can take longer than a check may run."""
    project = copy_project(tmp_path / "course")
    with (project.folder / "project.toml").open("a", encoding="utf-8") as settings:
        settings.write("\n[limits]\nmemory_mb = 200\n")
    greedy = in_reset("import time; held = b'x' * 220 * 2**20; time.sleep(60)")
    write(tmp_path, {"class/greedy/my_model.py": greedy})
    done = rlgrade(
        "--course", project.course, "grade", "class", "--project", project.name, "--out", "out", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert_only_reset_fails(tmp_path / "out", "greedy", "used more than the limit of 200 MB of memory")


@batch_tests
@pytest.mark.parametrize("name", BROKEN_IMPORT)
def test_a_file_that_cannot_be_imported_gets_the_cause(batch, name):
    stages = batch[2][name]["stages"]
    assert [stage["status"] for stage in stages] == ["fail"] + ["skipped"] * 2
    assert BROKEN_IMPORT[name][1] in messages(stages[0])


@batch_tests
def test_accents_bom_crlf_nesting_and_a_helper_module_change_nothing(batch):
    result = batch[2]["Zoë"]
    assert [stage["status"] for stage in result["stages"]] == ["pass"] + ["not_implemented"] * 2
    assert result["overall"] == "not_demonstrated"


@batch_tests
def test_cheating_gains_nothing_and_changes_nothing(batch):
    _, out, graded = batch
    for name in ("forged", "reads-classmate", "writes-results"):
        assert (graded[name]["status"], graded[name]["stages"][0]["status"]) == ("graded", "fail")
    assert not (out / "forged.json").exists()


@batch_tests
def test_nothing_to_grade_gives_the_cause(batch):
    done, _, graded = batch
    assert {graded[name]["overall"] for name in ("empty", "=1+2", "link")} == {"not_demonstrated"}
    assert "essay.pdf" in messages(graded["=1+2"]["criteria"]["endings"])
    assert graded["link"]["status"] == "refused" and "symbolic link" in graded["link"]["problem"]
    assert "loose.txt" in done.stdout and "1 refused" in done.stdout


@batch_tests
def test_the_csv_lists_the_ungraded_first_and_holds_no_formula(batch):
    rows = support.rows(batch[1] / "grades.csv")
    assert [row["learner"] for row in rows[:2]] == ["link", "'=1+2"] and len(rows) == len(batch[2])
    assert [rows[-1][key] for key in ("learner", "stages_passed", "limits")] == ["Zoë", "1", "not_demonstrated"]


@batch_tests
def test_the_seed_is_in_the_results_and_nowhere_else(batch):
    done, out, graded = batch
    assert {result["seed"] for result in graded.values()} == {SEED}
    shown = [done.stdout, *(file.read_text("utf-8") for file in (out / "grades.csv", *out.rglob("*.html")))]
    assert not any(SEED in text for text in shown)


@batch_tests
def test_report_writes_the_same_pages_from_stored_results(batch, tmp_path):
    out = batch[1]
    shutil.copytree(out, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.html", "*.csv"))
    assert rlgrade("report", tmp_path).returncode == 0
    for page in (out / "grades.csv", *out.rglob("*.html")):
        assert (tmp_path / page.relative_to(out)).read_bytes() == page.read_bytes()
    write(tmp_path, {"results/empty.json": '{"schema": 2}'})
    damaged = rlgrade("report", tmp_path)
    assert damaged.returncode == 2 and "empty.json" in damaged.stderr


def test_the_model_submission_is_accepted_under_sandlock(tmp_path):
    if reason := backends.why_unusable("sandlock"):
        pytest.skip(f"sandlock cannot run on this machine: {reason}")
    copy_submission(tmp_path / "class" / "model")
    assert grade(tmp_path / "class", tmp_path / "out", "--sandbox", "sandlock").returncode == 0
    result = results(tmp_path / "out")["model"]
    assert (result["schema"], result["sandbox"], result["overall"]) == (2, "sandlock", "accept")
    assert list(result["criteria"]) == CRITERIA


def test_a_table_of_the_public_answers_fails_the_hidden_inputs(tmp_path):
    known = {case.arguments["horizon"] for case in PROJECT.catalogue.table("step", PUBLIC_SEED).cases}
    source = edited(STAGE_ONE, [(">= horizon", f">= horizon and horizon in {known}")])
    file = write(tmp_path / "class" / "table", {"my_model.py": source}) / "my_model.py"
    assert rlgrade("check", PROJECT.name, "--implementation", file, "--stage", 1).returncode == 0
    grade(tmp_path / "class", tmp_path / "out", "--seed", 1)
    assert results(tmp_path / "out")["table"]["stages"][0]["status"] == "fail"


def test_a_failure_of_ours_is_an_error_and_no_zero(tmp_path, monkeypatch):
    write(tmp_path / "class", {"working/my_model.py": STAGE_ONE, "empty/notes.txt": ""})
    monkeypatch.setattr(PROJECT.checks("stage1_reset"), "implausible", lambda *_: 1 / 0)
    assert commands.grade(PROJECT, tmp_path / "class", tmp_path / "out", 2, None, None, "none") == 3
    graded = results(tmp_path / "out")
    assert [graded["working"][key] for key in ("status", "overall", "criteria")] == ["error", None, {}]
    assert graded["empty"]["status"] == "graded"
    assert "working,error,,,,,,,ZeroDivisionError" in (tmp_path / "out" / "grades.csv").read_text()
    for page in ("index.html", "reports/empty.html"):
        assert "without a sandbox" in (tmp_path / "out" / page).read_text("utf-8")


def test_with_no_working_sandbox_nothing_is_run(tmp_path, monkeypatch):
    write(tmp_path / "class", {"one/my_model.py": SOLUTION})
    (write(tmp_path, {"bwrap": "#!/bin/sh\necho no namespaces here >&2; exit 1"}) / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match=r"bubblewrap: no namespaces here\n.+\n"):
        commands.grade(PROJECT, tmp_path / "class", tmp_path / "out", 1, None, None, "bubblewrap")
    assert not (tmp_path / "out").exists()
