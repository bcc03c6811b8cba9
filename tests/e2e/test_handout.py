"""The handout, unpacked and installed elsewhere, as a learner gets it."""

import ast
import io
import json
import re
import subprocess
import zipfile
from pathlib import PurePosixPath

import pytest
from support import (
    AGENTS,
    DEEP,
    EPISODES,
    LOOP,
    PROJECT,
    PROJECTS,
    ROOT,
    SOLUTION,
    copy_course,
    copy_submission,
    new_environment,
    python,
    rlgrade,
    run,
    write,
)

from rlgrade.assessment.study_key import study_key

pytestmark = pytest.mark.xdist_group("handout")
FOLDER = f"projects/{PROJECT.name}"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """From a course in which the instructor has left an attempt of their own."""
    course = copy_course(tmp_path_factory.mktemp("course"), "reference", "docs")
    copy_submission(course / FOLDER)
    write(course, {f"{FOLDER}/workbook.ipynb": SOLUTION, f"{FOLDER}/lessons/.ipynb_checkpoints/a.ipynb": SOLUTION})
    write(course, {"reports/out/results/synthetic.json": "{}"})
    out = course / "handout.zip"
    assert (
        python(
            "-c", f"from rlgrade.cli import main; main(['handout', {str(out)!r}, '--no-site'], {str(course)!r})"
        ).returncode
        == 0
    )
    return zipfile.ZipFile(out)


@pytest.fixture(scope="module")
def partial_archive(tmp_path_factory):
    out = tmp_path_factory.mktemp("partial") / "handout.zip"
    done = rlgrade("handout", out, "--project", EPISODES.name, "--project", AGENTS.name, "--no-site")
    assert "solve exercises of learning-loop, policy-promotion." in done.stdout, done.stdout + done.stderr
    return zipfile.ZipFile(out)


def texts_of(archive):
    """Of every file, those in the wheel too."""
    files = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    (wheel,) = [zipfile.ZipFile(io.BytesIO(files.pop(name))) for name in list(files) if name.endswith(".whl")]
    files |= {name: wheel.read(name) for name in wheel.namelist()}
    return {name: content.decode() for name, content in files.items() if not name.endswith(".safetensors")}


def set_up(archive, folder):
    """Unpack and install a handout. Returns its folder, and a function that runs its Python."""
    archive.extractall(folder)
    (course,) = folder.iterdir()
    new_environment(course / ".venv")
    interpreter = course / ".venv" / "bin" / "python"
    run(interpreter, "-m", "pip", "install", "--no-index", "--no-compile", *course.glob("*.whl"))

    def learner(*arguments, cwd=course):
        return subprocess.run([interpreter, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)

    return course, learner


def test_it_holds_no_reference_key_or_solving_code(archive):
    texts = texts_of(archive)
    assert not [
        name
        for name in texts
        if re.search("reference|oracle|answers.toml|evidence.json|/out/|rules/|self_study/", name)
    ]
    sources = [file for part in ("submission", "oracle") for file in PROJECT.course.glob(f"reference/*/{part}/*.py")]
    sources += ROOT.glob("src/rlkit/rules/*.py")
    bodies = [
        statement
        for file in sources
        for function in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(function, ast.FunctionDef)
        for statement in function.body
    ]
    secrets = {line for line in map(ast.unparse, bodies) if len(line) > 45 and line[0] not in "'\""}
    secrets |= {entry["hint"] for project in PROJECTS for entry in project.answer_key().values()}
    secrets |= {
        why for project in PROJECTS for claim in study_key(project).claims.values() for why in claim.reasons.values()
    }
    everything = "\n".join(texts.values()).replace('\\"', "'").replace('"', "'")
    assert len(secrets) > 100 and [secret for secret in secrets if secret in everything] == []
    assert "[x] (" not in everything


@pytest.mark.parametrize("which", ["archive", "partial_archive"])
def test_its_links_stay_inside_it(request, which, tmp_path):
    archive = request.getfixturevalue(which)
    archive.extractall(tmp_path)
    pages = [*tmp_path.rglob("*.md"), *tmp_path.rglob("lessons/*.ipynb")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text("utf-8"))]
    # The workbook's text is written for the project's folder.
    broken = [(p.name, link) for p, link in links if not (p.parent / link).exists() and p.parent.name != "handout"]
    assert len(links) > 10 and broken == []
    assert {PurePosixPath(name).parts[0] for name in archive.namelist()} == {"rlgrade-course"}


@pytest.mark.long
def test_a_learner_gets_from_the_template_to_ready(archive, tmp_path):
    course, learner = set_up(archive, tmp_path / "my courses é")
    check, tool = course / FOLDER / "tests" / "check.py", course / ".venv" / "bin" / "rlgrade"
    assert learner(tool, "start", PROJECT.name).returncode == 0
    untouched = learner(check, cwd=tmp_path)
    assert (untouched.returncode, untouched.stdout.count(": not implemented")) == (1, 5)
    write(tmp_path, {"class/synthetic/my_model.py": ""})
    for refused in (
        learner(check, "--implementation", "solution"),
        learner(tool, "grade", tmp_path / "class", "--project", PROJECT.name, "--out", tmp_path / "out"),
        learner(tool, "audit", PROJECT.name),
        learner(tool, "handout", "again.zip"),
    ):
        assert refused.returncode == 2 and "instructors' copy" in refused.stderr

    copy_submission(course / FOLDER)
    (course / FOLDER / "evidence.json").unlink()
    assert learner(check, "--stage", 1, cwd=tmp_path).returncode == 0  # The preview runs every stage.
    preview = learner("assessments/check_assessments.py", "--submission", FOLDER)
    assert preview.returncode == 0 and "Overall: ready" in preview.stdout
    assert learner(tool, "pack", PROJECT.name, cwd=tmp_path).returncode == 0
    packed = zipfile.ZipFile(course / FOLDER / f"{PROJECT.name}.zip").namelist()
    assert packed == ["assessment.py", "evidence.json", "my_model.py", "protocol.toml", "report.md", "workbook.ipynb"]

    for later in PROJECTS[2:]:
        assert learner(tool, "start", later.name).returncode == 0
        copy_submission(course / "projects" / later.name, later.model_submission)
    assert learner("projects/parallel-evaluation/examples/policies.py", "policies").returncode == 0
    for name, *arguments in (
        ("parallel-evaluation", "policies/corridor", "--episodes", 4, "--no-cache"),
        ("policy-promotion", "freeze", "--help"),
        ("language-models", "--steps", 1, "--set", "held_out_questions=2"),
        ("multi-agent", write(tmp_path, {"short.toml": "updates = 2"}) / "short.toml"),
    ):
        done = learner(f"projects/{name}/run.py", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
    done = learner(tool, "evaluate", "policies/corridor", "--episodes", 2, "--no-cache")
    assert done.returncode == 0, done.stdout + done.stderr

    loop = course / "projects" / LOOP.name
    assert learner(tool, "start", LOOP.name).returncode == 0
    stuck = learner(loop / "run.py")
    assert stuck.returncode == 1 and stuck.stdout.endswith("Next: this needs stage 2. Pass it first.\n")
    copy_submission(loop, LOOP.model_submission)
    assert learner(loop / "run.py", "--seeds", 2, "--updates", 2, "--lambdas", "0,1", "--jobs", 1).returncode == 0
    preview = learner("assessments/check_assessments.py", "--submission", loop, "--task", 1)
    assert preview.returncode == 0 and "This task: ready" in preview.stdout


def test_some_projects_are_handed_out_with_the_rules_of_the_others(partial_archive, tmp_path):
    texts = texts_of(partial_archive)
    rules = sorted(name.removeprefix("rlkit/rules/") for name in texts if name.startswith("rlkit/rules/"))
    assert rules == ["__init__.py", "learning_loop.py", "policy_promotion.py"]
    folders = {name.split("/")[1] for name in texts if re.match("(projects|learner_template)/.*/", name)}
    assert folders == {EPISODES.name, AGENTS.name}
    assert EPISODES.settings.brief in texts and LOOP.settings.brief not in texts and LOOP.name not in texts["README.md"]

    course, learner = set_up(partial_archive, tmp_path)
    write(course, {"scores.csv": "algorithm,task,seed,score\nA,maze,1,1\nA,maze,2,3\n"})
    assert "A: IQM 2" in learner("-m", "rlgrade", "compare", "scores.csv").stdout
    assert learner("-m", "rlgrade", "start", EPISODES.name).returncode == 0
    evaluation = "import rlkit; rlkit.evaluate(rlkit.from_arrays([([[0] * 3] * 2, None)]), 'corridor', 2)"
    assert "this needs stage 1" in learner("-c", evaluation).stderr

    assert "docs/debugging.ipynb" in texts and not [name for name in texts if "trainers" in name]
    trainer = "import gymnasium, sys; env = gymnasium.make(sys.argv[1]); env.reset(); env.step(0); env.step(0)"
    done = learner("-m", "rlgrade", "doctor", "--out", "page", "--", ".venv/bin/python", "-c", trainer, "{env}")
    assert done.returncode == 1 and "after its episode has ended" in (course / "page/index.html").read_text("utf-8")


@pytest.mark.long
def test_a_learner_of_three_projects_trains_compares_evaluates_and_promotes(tmp_path):
    names = [f"--project={project.name}" for project in (PROJECT, LOOP, DEEP)]
    assert rlgrade("handout", tmp_path / "handout.zip", *names, "--no-site").returncode == 0
    course, learner = set_up(zipfile.ZipFile(tmp_path / "handout.zip"), tmp_path / "unpacked")

    def step(*arguments):
        done = learner(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for project in (LOOP, DEEP):
        step("-m", "rlgrade", "start", project.name)
        copy_submission(course / "projects" / project.name, project.model_submission)
    training = ("projects/deep-rl/run.py", "CartPole-v1", "--seeds", 2, "--steps", 12288, "--episodes", 3)
    step(*training)
    step(*training, "--name", "frozen", "--set", "learning_rate=0", "--set", "epochs=1", "--unchecked")
    step("-m", "rlgrade", "compare", "runs/scores.csv", "--resamples", 200)
    trained, frozen = json.loads((course / "comparison/summary.json").read_text("utf-8"))["algorithms"]
    assert (trained["name"], trained["beats"], frozen["runs"]) == ("ppo", {"frozen": 1.0}, 2)

    policy, protocol = "runs/ppo/CartPole-v1/seed-0/policy", "projects/deep-rl/examples/cartpole.toml"
    step("-m", "rlgrade", "evaluate", policy, "--env", "CartPole-v1", "--episodes", 2, "--no-cache")
    step("-m", "rlgrade", "registry", "freeze", policy, protocol, "--name", "first")
    step("-m", "rlgrade", "registry", "evaluate", "first", protocol)
    step("-m", "rlgrade", "registry", "promote", "first")
    served = json.loads(step("-m", "rlgrade", "registry", "history", "--json"))["folder"]
    assert (course / served / "weights.safetensors").read_bytes() == (
        course / policy / "weights.safetensors"
    ).read_bytes()


def test_a_project_that_the_course_lacks_is_refused(tmp_path):
    done = rlgrade("handout", tmp_path / "handout.zip", "--project", "multiagent")
    assert done.returncode == 2 and "The projects are" in done.stderr and not list(tmp_path.iterdir())
