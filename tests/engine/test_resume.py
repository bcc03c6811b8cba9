"""Grading into one folder again and again, and being stopped on the way."""

import json
import random
import shlex
import signal
import subprocess
import time

import psutil
import pytest
from support import edit, is_alive, results, until, write, zipped
from toy_support import COMMAND, PROJECT, REPORT, STAGE_ONE, copy_project, grade, rlgrade, start_grading

from rlbase.files import write_zip
from rlbase.sandbox.backends import why_unusable
from rlgrade.course import Project
from rlgrade.gradebook import commands, store
from rlgrade.grading.dependencies import summary_of
from rlgrade.grading.fingerprint import _fingerprint

SLEEPER = {"a/report.md": REPORT, "b/my_model.py": "import time\ntime.sleep(50)\n"}


@pytest.fixture
def again(tmp_path):
    """Grades the class, and gives the learners whose results were written."""
    write(tmp_path / "class", {"a/report.md": REPORT, "b/notes.txt": "", "c.zip": "damaged"})

    def again(seed=None, timeout=None, backend=None, project=PROJECT, **options):
        def written():
            return {(file.stem, file.stat().st_mtime_ns) for file in tmp_path.glob("out/results/*.json")}

        before = written()
        commands.grade(project, tmp_path / "class", tmp_path / "out", 2, seed, timeout, backend, **options)
        return "".join(sorted(learner for learner, _ in written() - before))

    assert again() == "abc"
    return again


def test_only_what_is_new_or_changed_is_graded_and_with_the_stored_seed(tmp_path, again):
    assert again() == ""
    write(tmp_path / "class", {"b/report.md": REPORT, "d/notes.txt": "", "a/.git/HEAD": ""})
    first = results(tmp_path / "out")
    assert again() == "abd"
    second = results(tmp_path / "out")
    assert second["a"] == first["a"] | {"left_out": second["a"]["left_out"]}
    assert {result["seed"] for result in second.values()} == {first["a"]["seed"]}


def test_a_resubmission_keeps_the_earlier_result_and_shows_what_changed(tmp_path, again):
    first, out = results(tmp_path / "out"), tmp_path / "out"
    write(tmp_path / "class", {"b/report.md": REPORT})
    assert again(new_seed=True) == "b"
    now = results(out)["b"]
    assert now["seed"] != first["b"]["seed"] and json.loads((out / "history/b/1.json").read_text()) == first["b"]
    assert [row["cells"] for row in now["changes"]["table"]["rows"]] == [
        ["Limits", "not demonstrated", "accept"],
        ["report.md", "", "added"],
    ]
    assert "because other files were handed in" in (out / "reports/b.html").read_text("utf-8")
    assert len(list(out.glob("files/b/*.zip"))) == 2
    write(tmp_path / "class", {"d/notes.txt": ""})
    assert again() == "d" and results(out)["d"]["seed"] == now["seed"]


def test_other_limits_another_named_seed_and_a_sandbox_grade_again(again):
    assert [again(timeout=99), again(timeout=99)] == ["abc", ""]
    assert [again("named", backend="none"), again("named", backend="none"), again("named")] == ["abc", "", "abc"]


def test_a_change_to_the_checks_grades_again_and_one_to_the_points_does_not(tmp_path, again):
    project = copy_project(tmp_path / "course")
    edit(project.folder / "project.toml", "[criteria.limits]", "[weights]\nstages = 50\n[criteria.limits]")
    assert again(project=project) == "" and "0 of 110 points" in (tmp_path / "out/reports/a.html").read_text("utf-8")
    for file in (project.folder / "checks/stage1_reset.py", project.reference / "answers.toml"):
        file.write_text(file.read_text("utf-8") + "\nADDED = 1\n", "utf-8")  # Layout alone is no change to code.
        _fingerprint.cache_clear()
        summary_of.cache_clear()
        assert again(project=project) == "abc"


def test_an_error_is_graded_again_and_loses_no_earlier_result(tmp_path, again, monkeypatch):
    write(tmp_path / "class", {"b/report.md": REPORT})
    with monkeypatch.context() as patch:
        patch.setattr(Project, "answer_key", lambda _: 1 / 0)
        assert again() == "b" and results(tmp_path / "out")["b"]["status"] == "error"
    assert again() == "b"
    assert results(tmp_path / "out")["b"]["changes"]["table"]["rows"][0]["cells"][1] == "not demonstrated"


def test_a_roster_renames_without_grading_and_is_remembered(tmp_path, again):
    graded_at = results(tmp_path / "out")["a"]["graded_at"]
    assert again(roster=write(tmp_path, {"r.csv": "Name,Username\nLearner A,A\nAbsent,z"}) / "r.csv") == "a"
    assert again() == "" and "Handed in nothing: Absent" in (tmp_path / "out/index.html").read_text("utf-8")
    assert [results(tmp_path / "out")["a"][key] for key in ("name", "graded_at")] == ["Learner A", graded_at]


def test_a_change_of_name_in_the_lms_makes_no_second_learner(tmp_path):
    for name, files in (("old", {"old_7_1_notes.txt": ""}), ("new", {"new_7_2_report.md": REPORT})):
        commands.grade(PROJECT, write(tmp_path / name, files), tmp_path / "out", 1, None, None, None)
    assert [(r["learner"], r["name"], r["overall"]) for r in results(tmp_path / "out").values()] == [
        ("old_7", "new_7", "revise")
    ]


def test_a_replay_needs_only_the_kept_files_and_notices_tampering(tmp_path):
    out = tmp_path / "out"
    write(tmp_path, {"in.zip": zipped({"one_1_2_My_Model.py": STAGE_ONE, "one_1_3_report.md": REPORT})})
    assert grade(tmp_path / "in.zip", out).returncode == 0
    (tmp_path / "in.zip").unlink()
    same = rlgrade("replay", out, "one_1")
    assert same.returncode == 0 and "Limits: accept" in same.stdout
    result = store.load_result(out, "one_1")
    result.criteria["limits"].verdict = "revise"
    store.save_result(out, result)
    other = rlgrade("replay", out, "one_1")
    assert other.returncode == 1 and "DIFFERS: Limits was revise, and is now accept" in other.stdout
    write_zip(next(out.glob("files/*/*.zip")), {"My_Model.py": b"", "report.md": REPORT.encode()})
    assert "My_Model.py" in rlgrade("replay", out, "one_1").stderr


@pytest.mark.parametrize("backend", ["bubblewrap", "sandlock"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_grader_keeps_finished_results_and_leaves_no_process(tmp_path, stop, backend):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    out = tmp_path / "out"
    with start_grading(write(tmp_path / "class", SLEEPER), out, "--sandbox", backend) as grader:
        until((out / "results/a.json").exists, grader)
        until(lambda: len(psutil.Process(grader.pid).children(True)) > 1, grader)
        second = grade(tmp_path / "class", out)
        workers = psutil.Process(grader.pid).children(True)
        grader.send_signal(stop)
        said = grader.stdout.read()
    assert second.returncode == 2 and "Another grader is working in" in second.stderr
    assert list(results(out)) == ["a"]
    assert stop == signal.SIGKILL or (grader.returncode == 130 and "the same command grades the rest" in said)
    psutil.wait_procs([worker for worker in workers if is_alive(worker)], timeout=10)
    assert workers and not any(map(is_alive, workers))
    assert "has not finished" in rlgrade("export", out).stderr


@pytest.mark.long
def test_kills_at_any_point_tear_nothing_and_repeat_nothing(tmp_path):
    folder, out = write(tmp_path / "class", {f"{n}/report.md": REPORT for n in range(60)}), tmp_path / "out"
    chance, finished = random.Random(0), {}
    for _ in range(6):
        with start_grading(folder, out) as grader:
            until(lambda done=finished: len(store.learners(out)) > len(done), grader)
            time.sleep(chance.uniform(0, 0.02))
            grader.kill()
        assert finished.items() <= results(out).items()
        finished = results(out)
        assert all(store.load_files(out, result) for result in store.load_results(out))
    assert len(finished) < 60 and grade(folder, out).returncode == 0
    assert finished.items() <= results(out).items() and len(list(out.glob("reports/*.html"))) == 60
    assert len({result["seed"] for result in results(out).values()}) == 1 and not (out / "history").exists()


def test_a_full_disk_is_named_and_grading_resumes(tmp_path):
    if reason := why_unusable("bubblewrap"):
        pytest.skip(f"The small disk is made with bubblewrap: {reason}")
    write(tmp_path / "class", {f"{n}/report.md": REPORT for n in range(20)})
    (tmp_path / "small").mkdir()
    command = [*COMMAND, "grade", "class", "--project", PROJECT.name, "--no-sandbox"]
    script = f"{shlex.join(command)} --out small; code=$?; cp -r small out; exit $code"
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "300000", "--tmpfs", tmp_path / "small"]
    done = subprocess.run([*small_disk, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3 and "No space left on device: 'small/" in done.stderr and "Traceback" not in done.stderr
    kept = results(tmp_path / "out")
    assert 0 < len(kept) < 20 and {result["status"] for result in kept.values()} == {"graded"}
    assert (
        f"{len(kept)} of the results still stood" in grade(tmp_path / "class", tmp_path / "out", "--no-sandbox").stdout
    )
