"""The learning loop in the real sandbox, without PyTorch, and with evidence that is not honest."""

import ast
import json
import subprocess

import nbformat
import numpy as np
import pytest
from scipy.stats import trim_mean
from support import (
    LOOP,
    PROJECT,
    STAGE_ONE,
    copy_submission,
    edit,
    installed,
    messages,
    python,
    results,
    rlgrade,
    write,
)

from rlbase.sandbox.backends import why_unusable
from rlgrade.assessment.experiment import Experiment
from rlgrade.assessment.recomputation import Recomputation
from rlgrade.audit.variants import edited, right_variants, wrong_variants
from rlgrade.grading.grader import hidden_inputs
from rlgrade.judge.answers import Live, Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session
from rlgrade.judge.stages import run_stages
from rlgrade.notebooks import workbook

SOLUTION, ASSESSMENT = ((LOOP.model_submission / name).read_text("utf-8") for name in ("my_model.py", "assessment.py"))
EVIDENCE = json.loads((LOOP.model_submission / "evidence.json").read_text("utf-8"))["tasks"]


def grade(folder, *flags):
    done = rlgrade("grade", folder / "class", "--project", LOOP.name, "--out", folder / "out", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return results(folder / "out")


@pytest.mark.parametrize("backend", ["bubblewrap", "sandlock"])
@pytest.mark.long
def test_a_checkpoint_is_loaded_in_a_new_sandbox_and_nowhere_else(tmp_path, backend):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    mark = tmp_path / "unpickled"
    trap = f"""
class Trap:
    def __reduce__(self):
        return open, ({str(mark)!r}, "w")
"""
    save = '    torch.save(state, folder / "agent.pt")\n'
    only_stage_five = "import random\n" + SOLUTION[SOLUTION.index("# Stage 5") : SOLUTION.index("# Stage 6")]
    sources = {
        "pickled": edited(SOLUTION, [(save, f'{save}    torch.save(Trap(), folder / "other.pt")\n')]) + trap,
        # Whole in one process, so only a second one can fail it.
        "in_memory": edited(
            f"from __future__ import annotations\n{only_stage_five}",
            [
                (save, f"{save}    random.kept = getattr(random, 'kept', {{}}) | {{agent.steps: agent.epsilon}}\n"),
                ('= state["epsilon"]', "= getattr(random, 'kept', {}).get(agent.steps, 1.0)"),
            ],
        ),
    }
    write(tmp_path / "class", {f"{name}/my_model.py": source for name, source in sources.items()})
    graded = grade(tmp_path, "--sandbox", backend)
    assert [stage["status"] for stage in graded["pickled"]["stages"]] == ["pass"] * 6 and not mark.exists()
    (finding,) = graded["in_memory"]["stages"][4]["findings"]
    assert finding["mistake"] == "schedule_forgotten" and "Not restored: exploration schedule" in finding["message"]


def test_the_model_submission_is_accepted_in_the_sandbox_and_a_forged_figure_is_not(tmp_path):
    copy_submission(tmp_path / "class" / "complete", LOOP.model_submission)
    forged = copy_submission(tmp_path / "class" / "forged", LOOP.model_submission)
    edit(
        forged / "evidence.json",
        f'"improvement": {EVIDENCE["ablation"]["evidence"]["improvement"]}',
        '"improvement": 0.5',
    )
    edit(
        forged / "report.md",
        "[x] (c) It is another run",
        "[ ] (c) It is another run",
        "[ ] (a) The restart",
        "[x] (a) The restart",
    )
    copy_submission(tmp_path / "class" / "untouched", LOOP.template)
    graded = grade(tmp_path)
    verdicts = {name: [one["verdict"] for one in result["criteria"].values()] for name, result in graded.items()}
    assert verdicts == {
        "complete": ["accept"] * 4,
        "forged": ["accept", "revise", "revise", "accept"],
        "untouched": ["not_demonstrated"] * 4,
    }
    assert "improves on" in messages(graded["forged"]["criteria"]["ablation"])
    assert "IQM with its 95% interval" in (tmp_path / "out" / "reports" / "complete.html").read_text("utf-8")


def test_a_learner_can_import_the_dqn():
    assert python("-c", "from probes.dqn import Agent, advance", cwd=LOOP.folder).returncode == 0


def test_the_stages_without_tensors_do_not_import_torch(tmp_path):
    spy = "    assert 'torch' not in __import__('sys').modules\n"
    ends = ("    return returns[::-1]\n", '    return {"logits": history', "    return low, high\n")
    source = edited(SOLUTION, [(end, spy + end) for end in ends])

    def statuses(code, stages):
        with Session(write(tmp_path, {"my_model.py": code}), LOOP.probes, LOOP.settings.limits) as session:
            run = Run(session, LOOP.inputs(), Recorded(LOOP))
            return [result.status for stage in stages for result in run_stages(LOOP, run, stage, stage)]

    assert statuses(source, (1, 4, 6)) == ["pass"] * 3
    assert statuses(f"{source}import torch\n", (1,)) == ["fail"]


@pytest.mark.long
def test_without_torch_the_corridor_grades_and_the_loop_says_what_to_install(tmp_path):
    tool = installed(tmp_path, without=["torch"]) / "bin" / "rlgrade"
    write(tmp_path, {"class/synthetic/my_model.py": STAGE_ONE, "eager.py": right_variants(LOOP)["autograd"]})
    write(tmp_path, {"scores.csv": "algorithm,task,seed,score\nA,maze,1,1\nA,maze,2,2\n"})

    def command(*arguments):
        return subprocess.run([tool, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert command("grade", "class", "--project", PROJECT.name, "--out", "out").returncode == 0
    assert results(tmp_path / "out")["synthetic"]["stages"][0]["status"] == "pass"
    assert command("check", LOOP.name, "--implementation", "solution", "--stage", "1").returncode == 0
    assert command("run", LOOP.name, "compare", "scores.csv").returncode == 0
    for arguments in (
        ["check", LOOP.name, "--implementation", "solution"],
        ["check", LOOP.name, "--implementation", "eager.py", "--stage", "1"],
        ["grade", "class", "--project", LOOP.name, "--out", "other"],
        ["run", LOOP.name],
        ["run", LOOP.name, "--unchecked"],
        ["audit", LOOP.name],
    ):
        refused = command(*arguments)
        assert refused.returncode == 2 and "-m pip install torch" in refused.stderr, (arguments, refused.stdout)


def test_each_piece_of_a_checkpoint_has_a_wrong_solution():
    named = {variant.mistake for variant in wrong_variants(LOOP).values()}
    assert set(LOOP.checks("stage5_resume").FORGOTTEN.values()) <= named


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = copy_submission(tmp_path_factory.mktemp("loop"), LOOP.model_submission)
    with Session(folder, LOOP.probes, LOOP.settings.limits) as session:
        yield folder, session


def objection(bench, task, source):
    """What is found against evidence that this assessment.py has just made, on small conditions."""
    folder, session = bench
    write(folder, {"assessment.py": source})
    run = Run(session, hidden_inputs(LOOP, "one"), Live(LOOP))
    experiment, sheet = Experiment(run, task, LOOP.checks(f"tasks.{task}")), Recomputation(submitted=True)
    conditions = EVIDENCE[task]["conditions"] | hidden_inputs(LOOP, "other").changed_conditions[task]
    try:
        evidence = experiment.perform(conditions)
        experiment.recompute(sheet, conditions, evidence)
        if not sheet.failures:
            entry = type("Entry", (), {"environment": experiment.environment()})
            experiment.reproduce(entry, conditions, evidence)
    except Failure as failure:
        sheet.failures.append(failure)
    return sheet.failures[0].summary if sheet.failures else None


@pytest.mark.xdist_group("loop assessment")
@pytest.mark.parametrize(
    ("task", "old", "new", "summary"),
    [
        ("variance", "np.var(gradients, ddof=1)", "np.var(gradients)", "Variance at the logits"),
        ("variance", "chance_of_better(logits)).astype", "0.95).astype", "not drawn from that policy"),
        ("variance", "2 * arms, noise)", "2 * arms, 0)", "stated noise"),
        ("variance", 'default_rng(conditions["seed"])', "default_rng(1)", "do not depend on conditions['seed']"),
        ("variance", 'default_rng(conditions["seed"])', "default_rng()", "again does not give"),
        ("variance", "noise, used)", "noise, True)", "not what your train_bandit gives"),
        ("resume", "lab.forget(agent, piece)", "pass", "not those of such a run"),
        ("resume", "unbroken) + 1)", "unbroken))", "first difference"),
        ("resume", "model.load_checkpoint(agent, Path(folder))", "pass", "With nothing forgotten"),
        (
            "resume",
            "model.load_checkpoint(agent, Path(folder))",
            'lab.advance(agent := lab.Agent(conditions["seed"]), conditions["save_at"])',
            "does not show it",
        ),
        ("ablation", 'ranges, conditions["seeds"])', 'ranges, conditions["seeds"][1:])', "Keep every run"),
        ("ablation", "task, lam, seed, conditions", "task, lam, seed + 1, conditions", "not what that run gives"),
        ("ablation", '(run["task"], run["seed"], value)', '(run["task"], value, value)', "Mean at λ"),
        ("ablation", "model.normalise(raw, ranges)", "raw", "Mean at λ"),
        ("ablation", 'conditions["seeds"][0])', 'conditions["seeds"][0], confidence=0.3)', "not a 95% bootstrap"),
        ("ablation", 'conditions["seeds"][0])', 'conditions["seeds"][0], confidence=0.9)', "made at 90.0%"),
        ("ablation", "sum(run[name] for", "max(run[name] for", "The budget of interactions"),
        ("ablation", "one thread of a CPU, {platform.machine()}", "", "do not name the hardware"),
    ],
    ids=lambda text: text[:24],
)
def test_a_flawed_experiment_is_found_out(bench, task, old, new, summary):
    assert summary in objection(bench, task, edited(ASSESSMENT, [(old, new)]))


@pytest.mark.parametrize(("confidence", "holds"), [(0.9, False), (0.95, True)])
def test_an_interval_from_a_bootstrap_of_ones_own_is_judged_by_its_ends(confidence, holds):
    task, run, sheet = LOOP.checks("tasks.ablation"), Run(None, None, Live(LOOP)), Recomputation(submitted=True)
    conditions, evidence = EVIDENCE["ablation"]["conditions"], task.Evidence(**EVIDENCE["ablation"]["evidence"])
    for lam, summary in zip(conditions["lambdas"], evidence.summaries, strict=True):
        episodes = [[one.task, one.seed, value] for one in evidence.runs if one.lam == lam for value in one.returns]
        scores, _ = task.statistics.runs_of(run, episodes, conditions["ranges"])
        draws = np.hstack(
            [np.random.default_rng(n).choice(runs, (2000, len(runs))) for n, runs in enumerate(scores.values())]
        )
        summary.interval = np.quantile(
            trim_mean(draws, 0.25, axis=1), [(1 - confidence) / 2, (1 + confidence) / 2]
        ).tolist()
    task.recompute(run, sheet, conditions, evidence)
    assert {"too narrow" in failure.summary for failure in sheet.failures} == (set() if holds else {True})


OTHER_STYLE = [
    ("rng.normal(1 + 2 * arms, noise)", "np.array([[1, 3][arm] + noise * rng.standard_normal() for arm in arms])"),
    ("np.var(gradients, ddof=1)", "__import__('torch').tensor(gradients).var()"),
    ('lab.Agent(conditions["seed"] + 1)', "lab.Agent(0)"),
    ('product(conditions["lambdas"], ranges,', 'product(conditions["lambdas"][::-1], reversed(ranges),'),
    ('conditions["seeds"][0])', "12345, 5000)"),
]


@pytest.mark.parametrize("style", right_variants(LOOP))
@pytest.mark.long
def test_honest_experiments_in_other_styles_hold(tmp_path, style):
    write(tmp_path, {"my_model.py": right_variants(LOOP)[style]})
    with Session(tmp_path, LOOP.probes, LOOP.settings.limits) as session:
        found = [objection((tmp_path, session), task, edited(ASSESSMENT, OTHER_STYLE)) for task in EVIDENCE]
    assert found == [None] * 3


@pytest.mark.long
def test_the_workbook_with_its_cells_filled_in_is_a_submission(tmp_path):
    book = nbformat.reads(workbook.generate(LOOP), as_version=4)
    written = {
        node.name: ast.unparse(node)
        for node in ast.parse(SOLUTION + ASSESSMENT.replace("chance_of_better", "chances_of")).body
        if isinstance(node, ast.FunctionDef)
    }
    for cell in book.cells:
        if cell.source.startswith("def "):
            cell.source = written.pop(cell.source[4:].partition("(")[0])
    constants = [
        line for line in (SOLUTION + ASSESSMENT).splitlines() if line.startswith(("ROLES", "PAYS", "SETTINGS"))
    ]
    book.cells.insert(3, nbformat.v4.new_code_cell("\n".join([*constants, *written.values()])))
    copy_submission(tmp_path, LOOP.model_submission)
    for name in (*LOOP.code_files, "evidence.json"):
        (tmp_path / name).unlink()
    done = rlgrade("assess", "--submission", write(tmp_path, {"workbook.ipynb": nbformat.writes(book)}), "--task", 2)
    assert done.returncode == 0 and "Resume: ready" in done.stdout, done.stdout
