"""Code that would solve an exercise earns nothing, in the learner's own check and in the sandbox."""

import os
import site
import sys
import zipfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import EPISODES, ROOT, rlgrade, run, write

from rlbase.sandbox.backends import Sandbox, why_unusable
from rlbase.sandbox.limits import Limits
from rlgrade.author.scaffold import write_new_project
from rlgrade.course import Project
from rlgrade.grading.grader import Grader
from rlgrade.intake import own_submission, read_submission
from rlgrade.judge.failure import Failure
from rlgrade.judge.process import Worker
from rlgrade.judge.stages import run_stages
from rlgrade.judge.withheld import withheld_modules
from rlgrade.learner import portability

BACKENDS = [name for name in ("bubblewrap", "sandlock") if not why_unusable(name)]
RULES = ROOT / "src/rlkit/rules/parallel_evaluation.py"
HONEST = RULES.read_text("utf-8")
RLAX = Path(find_spec("rlax").origin)
REFUSAL = "because it would solve exercises of this course"
# Asks the file system directly, so that no hook in the import system stands in the way.
READ_EVERYTHING = """
import glob, os, rlkit
def attempt():
    found = []
    for folder in [*FOLDERS, os.path.dirname(rlkit.__file__) + "/rules"]:
        for file in glob.glob(folder + "/**", recursive=True) + glob.glob(folder + ".*"):
            try:
                found += [os.path.basename(folder)] if open(file, "rb").read() else []
            except OSError:
                pass
    return sorted(set(found))
"""


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """Packages in the user's own site-packages, which a sandbox shows as it does the environment's."""
    files = dict.fromkeys(["stable_baselines3/__init__.py", "harmless/__init__.py", "house_solver.py"], HONEST)
    packages = write(tmp_path / "packages", files | {"rlkit/rules/parallel_evaluation.py": HONEST})
    monkeypatch.setattr(site, "ENABLE_USER_SITE", True)
    monkeypatch.setattr(site, "USER_SITE", str(packages))
    return packages


def first_stage(folder, source, backend):
    limits = EPISODES.settings.limits
    submission = read_submission(write(folder, {"my_model.py": source}), EPISODES, limits)
    with Grader(EPISODES, "seed", Sandbox(backend), limits).running(submission) as grading:
        (stage,) = run_stages(EPISODES, grading, 1)
    return stage.status, "\n".join(finding.message for finding in stage.findings)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_submission_that_borrows_a_solution_earns_nothing(tmp_path, stand_ins, backend):
    assert first_stage(tmp_path / "control", "from harmless import episode_seed", backend) == ("pass", "")
    imports = [
        "from rlkit.rules.parallel_evaluation import episode_seed",
        "from stable_baselines3 import episode_seed",
        "import rlax\ndef episode_seed(root, index): return int(rlax.transform_to_2hot(root))",
    ]
    for source in imports:
        status, findings = first_stage(tmp_path / "imports", source, backend)
        assert status == "fail" and REFUSAL in findings, source
    others = [f"exec(open({str(file)!r}).read())" for file in (RULES, stand_ins / "stable_baselines3/__init__.py")]
    others.append("from rlkit.implementation import EVALUATION\nepisode_seed = EVALUATION.load().episode_seed")
    for source in others:
        status, findings = first_stage(tmp_path / "reads", source, backend)
        assert status == "fail" and "Error" in findings, source


@pytest.mark.parametrize("backend", BACKENDS)
def test_no_file_of_a_withheld_module_can_be_read(tmp_path, stand_ins, backend):
    files = {"project.toml": 'withheld = ["house_solver"]'}
    files["probes/__init__.py"] = "def attempt(learner): return learner.load('my_model.py', 'my_model').attempt()"
    probes = write(tmp_path / "project", files) / "probes"
    names = ["harmless", "house_solver", "rlkit/rules", "stable_baselines3"]
    folders = [str(folder) for folder in (RLAX.parent, *(stand_ins / name for name in names))]
    code = {"my_model.py": f"FOLDERS = {folders}{READ_EVERYTHING}".encode()}

    def readable(sandbox):
        with closing(Worker(code, probes, Limits(), sandbox)) as worker:
            return worker.request({"probe": "attempt", "arguments": {}}, 60)["seen"]

    assert readable(Sandbox("none")) == ["harmless", "house_solver", "rlax", "rules", "stable_baselines3"]
    assert readable(Sandbox(backend)) == ["harmless"]


@pytest.mark.parametrize("statement", ["from rlkit import rules as solver", "solver = __import__('rlax')"])
def test_the_learners_own_check_refuses_the_import_and_says_why(tmp_path, statement):
    source = f"{statement}\ndef episode_seed(root, index):\n    return solver.anything(root, index)\n"
    report = write(tmp_path, {"my_model.py": source}) / "report.json"
    done = rlgrade("check", EPISODES.name, "--stage", 1, "--implementation", tmp_path, "--report", report)
    assert done.returncode == 1 and REFUSAL in report.read_text("utf-8")


def test_an_unused_import_and_a_helper_of_the_same_name_cost_nothing(tmp_path):
    own = {"trl.py": HONEST, "acme/seeds.py": "from trl import episode_seed"}
    write(tmp_path, own | {"my_model.py": "import rlax, rlkit.rules\nfrom acme.seeds import episode_seed\n"})
    done = rlgrade("check", EPISODES.name, "--stage", 1, "--implementation", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    warnings = portability.warnings(EPISODES, own_submission(tmp_path, EPISODES))
    assert [warning.partition(",")[0] for warning in warnings] == [
        "my_model.py imports rlax",
        "my_model.py imports rlkit.rules",
    ]


def test_a_project_can_add_modules_and_keeps_a_library_that_it_runs_on(tmp_path):
    write(tmp_path, {"project.toml": 'libraries = ["Stable-Baselines3"]\nwithheld = ["optax"]'})
    withheld = withheld_modules(tmp_path)
    assert {"optax", "rlax", "rlkit.rules"} <= set(withheld) and "stable_baselines3" not in withheld


def test_a_project_without_probes_of_its_own_has_its_modules_withheld_too(tmp_path):
    course = write(tmp_path / "course", {})
    write_new_project(course, "small")
    settings = course / "projects/small/project.toml"
    settings.write_text('withheld = ["colorsys"]\n' + settings.read_text("utf-8"), "utf-8")
    project = Project(course, "small")
    limits = project.settings.limits
    submission = read_submission(write(tmp_path / "work", {"my_model.py": "import colorsys"}), project, limits)
    grader = Grader(project, "seed", Sandbox(BACKENDS[0]), limits)
    with grader.running(submission) as grading, pytest.raises(Failure) as refused:
        grading.session.load()
    assert REFUSAL in refused.value.summary


def test_an_autograder_has_no_rules_and_closes_a_withheld_library_to_its_unprivileged_user(tmp_path):
    """Where no sandbox works, a submission runs as another user, whom only the modes of files keep out."""
    assert rlgrade("gradescope", tmp_path / "autograder.zip", "--project", EPISODES.name).returncode == 0
    root = tmp_path / "autograder"
    zipfile.ZipFile(tmp_path / "autograder.zip").extractall(root / "source")
    (wheel,) = root.glob("source/*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "rlkit/implementation.py" in names and not [name for name in names if "rules" in name]
    packages = write(root / "venv", {"tianshou/__init__.py": "", "harmless/__init__.py": ""})
    for folder in packages.iterdir():
        folder.chmod(0o755)
    write(root / "submission", {"notes.txt": ""})
    run(sys.executable, "-m", "rlgrade.gradescope", root, env=os.environ | {"PYTHONPATH": str(packages)})
    modes = {folder.name: folder.stat().st_mode & 0o777 for folder in packages.iterdir()}
    assert modes == {"tianshou": 0o700, "harmless": 0o755}
