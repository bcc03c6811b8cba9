"""Each line of the audit fails on a planted fault. `make audit` runs it on the real course."""

import json
import shutil

import pytest
from support import AGENTS, PROJECT, SOLUTION, STAGE_ONE, copy_course, edit, python, write

from rlgrade.audit import requirements
from rlgrade.audit.bench import benches
from rlgrade.audit.mutants import mutants
from rlgrade.audit.variants import edited, first_stage_touched, wrong_variants
from rlgrade.course import Project

WRONG = wrong_variants(PROJECT)
LATE_MASK = WRONG["mask_after_the_step"]


def quiet(text):
    pass


@pytest.fixture
def project(tmp_path):
    return Project(copy_course(tmp_path, "reference"), PROJECT.name)


def test_the_command_prints_its_table_and_fails_on_a_broken_course(project):
    for folder in ("wrong", "right"):
        shutil.rmtree(project.reference / folder)
    table = (
        'stage = 1\ncheck = "moves_are_paid"\nmistake = "other_reward_values"\nedits = [["live, -0.01", "live, -0.1"]]'
    )
    write(project.reference, {"wrong/a.toml": f"[dear_moves]\n{table}", "right/unfinished.py": STAGE_ONE})
    write(project.template, {"my_model.py": STAGE_ONE})
    edit(project.folder / "lessons" / "rl-01.ipynb", "## Two ways to end", "## Endings")
    edit(project.reference / "answers.toml", 'B1 = { answer = "b"', 'B1 = { answer = "a"')
    recorded = json.loads(project.recording.read_text("utf-8"))
    recorded["answers"]["a question that is no longer asked"] = 1
    project.recording.write_text(json.dumps(recorded), "utf-8")
    arguments = ["audit", project.name, "--seeds", "1", "--jobs", "1"]
    done = python("-c", f"from rlgrade.cli import main; main({arguments}, {str(project.course)!r})")
    table = done.stdout.partition("Audit of")[2]
    verdicts = [line.split()[0] for line in table.splitlines()[1:] if line[:1].strip()]
    assert (done.returncode, verdicts) == (1, ["FAIL", "FAIL", "ok", *["FAIL"] * 6]), done.stdout + done.stderr
    for words in (
        "unfinished: stage 2 is not_implemented",
        "stage 1 is pass",
        "state_is_a_named_tuple",
        "both_endings_at_once lacks its lesson",
        "`rlgrade record`: a question that is no longer asked",
        "boundary: The option chosen for B1",
        "unfinished with --seed",
    ):
        assert words in table


def test_a_wrong_solution_must_fail_at_its_stage_in_its_check_and_by_its_name():
    claims = {
        "true": {},
        "passes": {"edits": []},
        "stage": {"stage": 3},
        "check": {"check": "returns_are_suffix_sums"},
        "name": {"mistake": "mask_inverted"},
        "no name": {"mistake": None},
    }
    with benches(PROJECT, 1) as pool:
        wrong = {name: LATE_MASK.model_copy(update=change) for name, change in claims.items()}
        line = requirements.wrong_ones_fail(PROJECT, pool, wrong, quiet)
    assert [problem.partition(",")[0] for problem in line.problems] == list(claims)[1:]


def test_a_changed_answer_makes_the_recording_stale(project):
    text = project.recording.read_text("utf-8")
    project.recording.write_text(text.replace("0.466875", "0.467875"), "utf-8")
    problems = requirements.recording_is_fresh(project).problems
    assert problems and all("rlgrade record" in problem for problem in problems)


def test_the_tables_that_need_no_run_are_clean():
    for line in (
        requirements.checks_can_fail(PROJECT, WRONG),
        requirements.diagnoses_are_reached(PROJECT, WRONG),
        requirements.hints_and_lessons_exist(PROJECT),
    ):
        assert line.total > 50 and line.problems == []
    assert sum(bool(wrong.mistake) for wrong in WRONG.values()) >= 0.9 * len(WRONG)


def test_no_hint_gives_a_line_of_the_solution_away():
    words = " ".join(f"{mistake.what} {mistake.hint}" for mistake in PROJECT.mistakes.values())
    expressions = [line.partition(" = ")[2] or line.strip() for line in SOLUTION.splitlines()]
    assert [text for text in expressions if len(text) > 16 and text in words] == []


def test_mutants_change_operators_constants_and_calls():
    found = mutants("def f(x):\n    return abs(x) < 1")
    changed = ["abs(x) <= 1", "abs(x) > 1", "x < 1", "abs(x) < 2", "abs(x) < 0"]
    assert found == {f"f: return {text}": f"def f(x):\n    return {text}" for text in changed}


def test_a_root_cause_is_named_once_and_its_echo_is_not():
    """This exact_return is right, but for the log-probabilities that it is built on."""
    edits = [
        ("actions == 1, logits, -logits", "actions == 0, logits, -logits"),
        ("right = jax.nn.sigmoid(theta)", "right = jnp.exp(log_probability(theta, jnp.arange(3), jnp.ones(3, int)))"),
    ]
    with benches(PROJECT, 1) as pool:
        (stages,) = pool.map(lambda bench, source: list(bench.use(source).stages(None)), [edited(SOLUTION, edits)])
    findings = [finding for stage in stages for finding in stage.findings]
    assert [finding.mistake for finding in findings if finding.mistake] == ["actions_swapped"]
    assert "If it is built on log_probability, put that right first" in stages[2].findings[0].message


def test_what_earlier_solutions_left_in_a_worker_does_not_fail_the_next():
    hoard = "import sys, time; sys.hoard = getattr(sys, 'hoard', 0), b'x' * 700 * 2**20; time.sleep(0.3)"
    with benches(PROJECT, 1) as pool:
        stages = pool.map(lambda bench, source: next(bench.use(source).stages(None)), [f"{STAGE_ONE}\n{hoard}"] * 3)
        assert [stage.status for stage in stages] == ["pass"] * 3


@pytest.mark.parametrize(
    ("old", "new", "stage"),
    [
        ("visits * divergences", "divergences", 4),
        ("logits[jnp.arange(len(logits)), observations]", "logits[0, observations]", 2),
        ("Learners = dict[str, Array]", "Learners = dict", 1),
        ("def has_collapsed", "def def has_collapsed", 1),
    ],
)
def test_stages_are_skipped_only_while_all_that_they_run_is_the_solutions(old, new, stage):
    source = edited((AGENTS.model_submission / "my_model.py").read_text("utf-8"), [(old, new)])
    assert first_stage_touched(AGENTS, source) == stage
