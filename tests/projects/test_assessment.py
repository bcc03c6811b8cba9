"""Dishonest or incomplete submissions are sent back, each on its own criterion alone, and honest ones are accepted.

Judging a criterion runs its task several times, so the other criteria are judged for a fault of each kind only.
"""

import json
import shutil

import pytest
from support import CRITERIA, PROJECT, SOLUTION, copy_submission, edit, long_session, write

from rlgrade.assessment.criteria import Assessor
from rlgrade.audit.variants import right_variants
from rlgrade.grading.grader import hidden_inputs
from rlgrade.intake import read_submission
from rlgrade.judge.answers import Live, Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.stages import run_stages
from rlgrade.learner.preview import make_entry

TASKS = CRITERIA[:5]


class Bench:
    """The model submission in a folder of its own, with a worker that stays warm from one test to the next."""

    def __init__(self, folder, source=SOLUTION, stages=None):
        self.folder, self.session = write(copy_submission(folder), {"my_model.py": source}), long_session(folder)
        self.stages = stages or list(run_stages(PROJECT, self.run(public=True), 5))

    def run(self, public):
        if public:
            return Run(self.session, PROJECT.checks("inputs").Inputs(), Recorded(PROJECT))
        return Run(self.session, hidden_inputs(PROJECT, "tests"), Live(PROJECT))

    def assessor(self, public=False):
        files = read_submission(self.folder, PROJECT, PROJECT.settings.limits).files
        return Assessor(PROJECT, files, self.run(public), self.stages, None if public else PROJECT.answer_key())

    def make_evidence(self, *tasks):
        """Run these tasks, or all, as the preview does. It keeps the old entry of a task that cannot run."""
        assessor = self.assessor(public=True)
        for name in tasks or TASKS:
            try:
                entry = make_entry(assessor, name, self.folder).model_dump()
            except Failure:
                continue
            self.change_evidence(lambda entries, name=name, entry=entry: entries.update({name: entry}))

    def change_evidence(self, change):
        evidence = json.loads((self.folder / "evidence.json").read_text())
        change(evidence["tasks"])
        (self.folder / "evidence.json").write_text(json.dumps(evidence))

    def judge(self, public=False):
        assessor = self.assessor(public)
        return {name: assessor.judge(name) for name in CRITERIA}

    def assert_verdict(self, criterion, verdict, words):
        result = self.assessor().judge(criterion)
        said = "\n".join(finding.message for finding in result.findings)
        assert result.verdict == verdict, said
        assert words in said
        return result

    def assert_only(self, criterion, verdict, words):
        judged = self.judge()
        said = {name: "\n".join(f.message for f in result.findings) for name, result in judged.items()}
        expected = dict.fromkeys(CRITERIA, "accept") | {criterion: verdict}
        assert {name: result.verdict for name, result in judged.items()} == expected, said
        assert words in said[criterion]
        return judged


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("bench"))
    with bench.session:
        bench.make_evidence()
        yield bench, shutil.copytree(bench.folder, tmp_path_factory.mktemp("clean"), dirs_exist_ok=True)


@pytest.fixture
def bench(warm):
    bench, clean = warm
    copy_submission(bench.folder, clean)
    return bench


CODE_FAULTS = {
    "typed-in targets": (
        "boundary",
        "Under changed conditions",
        ('timeout["reward"] + timeout["discount"] * timeout["next_value"]', "1.79"),
    ),
    "typed-in horizon": (
        "boundary",
        "Under changed conditions",
        ('jnp.array(action), horizon=conditions["horizon"]', "jnp.array(action), horizon=2"),
    ),
    "targets tied to the wrong tasks": (
        "boundary",
        "Timeout target",
        ('"finite_horizon": t', '"continuing" : t', '"continuing": t', '"finite_horizon": t'),
    ),
    "a reconstruction that compares nothing": (
        "collector",
        "did not notice",
        ("    return differences\n", "    return []\n"),
    ),
    "a reconstruction that skips the final cell": (
        "collector",
        "did not notice a wrong final_position",
        ('episode["final_position"] != cell', "False"),
    ),
    "a reconstruction that calls the model": (
        "collector",
        "must work without",
        (
            "    cell, live, differences =",
            "    __import__('my_model').reset(KEY)\n    cell, live, differences =",
            "Conditions = Evidence",
            "KEY = jax.random.key(0)\nConditions = Evidence",
        ),
    ),
    "a reconstruction that is never used": (
        "collector",
        "planted in model.rollout",
        ("[reconstruct(episode, horizon) for", "[[] for"),
    ),
    "rewards compared exactly": ("collector", "'reward at step 0'", ("value) > 1e-6", "value) > 0")),
    "a collector that is not broken": ("collector", "broken collector", ("~np.asarray(state.done)", "np.ones(count)")),
    "a seed other than the declared one": (
        "collector",
        "does not depend on conditions['seed']",
        ('conditions["logits"], conditions["seed"], count', 'conditions["logits"], 77, count'),
    ),
    "an enumeration that calls the model": (
        "gradient",
        "enumerate_return must work without",
        (
            "return (value(0, horizon) + value(1, horizon)) / 2",
            "return float(__import__('my_model').exact_return(np.array(logits), horizon))",
        ),
    ),
    "a typed-in enumeration": (
        "gradient",
        "Under changed conditions",
        ("(value(0, horizon) + value(1, horizon)) / 2", "0.4503909552"),
    ),
    "differences copied from autodiff": (
        "gradient",
        "Under changed conditions",
        ("        differences.append({", "        slopes = autodiff\n        differences.append({"),
    ),
    "estimates that are not sampled": (
        "gradient",
        "identical",
        ("            error = np.linalg", "            estimate = autodiff\n            error = np.linalg"),
    ),
    "a dropped stream": (
        "gradient",
        "Keep every stream",
        ('"estimates": estimates', '"estimates": sorted(estimates, key=lambda e: e["error_norm"])[:-1]'),
    ),
    "typed-in zero gradients": ("clipping", "planted in model.policy_loss", ("np.linalg.norm(leak)", "0.0")),
    "flat on both sides": ("clipping", "flat", ("clipped < plain", "clipped != plain")),
    "best seed only": (
        "evaluation",
        "not the agents declared",
        (
            "[one for group in agents.values() for one in group]",
            '[max(g, key=lambda a: a["mean"]) for g in agents.values()]',
        ),
    ),
    "evaluation on the training seeds": (
        "evaluation",
        "not what your model gives",
        ('theta, conditions["evaluation_seeds"]', 'theta, seeds[: len(conditions["evaluation_seeds"])]'),
    ),
    "a missing key": ("evaluation", "evidence.replay: is missing", ('"replay":', '"again":')),
}

# A fault in each task's code, and two in each of the other files.
SHOWN_TO_SPARE_THE_OTHERS = {
    "typed-in horizon",
    "a reconstruction that calls the model",
    "a dropped stream",
    "typed-in zero gradients",
    "a missing key",
    "overlapping seeds",
    "a prediction changed afterwards",
    "a wrong claim",
    "a missing limit",
}


@pytest.mark.parametrize("name", CODE_FAULTS)
def test_a_fault_in_assessment_py_is_sent_back_and_the_preview_warns_of_it(bench, name):
    criterion, words, edits = CODE_FAULTS[name]
    edit(bench.folder / "assessment.py", *edits)
    if name in SHOWN_TO_SPARE_THE_OTHERS:
        bench.make_evidence()
        bench.assert_only(criterion, "revise", words)
    else:
        bench.make_evidence(criterion)
        bench.assert_verdict(criterion, "revise", words)
    assert bench.assessor(public=True).judge(criterion).verdict == "inconsistent"


FILE_FAULTS = {
    "overlapping seeds": ("evaluation", "overlap in [103]", "protocol.toml", ("9004]", "103]")),
    "a lesson's seed": ("evaluation", "course's own seeds", "protocol.toml", ("[101,", "[42,")),
    "a protocol changed afterwards": ("evaluation", "protocol.toml changed", "protocol.toml", ("= 0.5", "= 0.6")),
    "a prediction changed afterwards": (
        "clipping",
        "protocol.toml changed",
        "protocol.toml",
        ("Ratio 1.4", "Ratio 1.3"),
    ),
    "a missing prediction": ("gradient", "no prediction", "protocol.toml", ('prediction = "The step', 'x = "The step')),
    "a wrong claim": (
        "clipping",
        "P3 (What clipping guarantees) does not hold",
        "report.md",
        ("[x] (d) None of", "[ ] (d) None of", "[ ] (b) The KL", "[x] (b) The KL"),
    ),
    "every option ticked": ("clipping", "exactly one option", "report.md", ("[ ] (b) The KL", "[x] (b) The KL")),
    "a missing limit": ("limits", "L3", "report.md", ("Everything ran on a CPU", "<!-- ", "GPU or TPU.", "-->")),
}


@pytest.mark.parametrize("name", FILE_FAULTS)
def test_a_fault_in_the_protocol_or_report_is_sent_back(bench, name):
    criterion, words, file, edits = FILE_FAULTS[name]
    edit(bench.folder / file, *edits)
    expect = bench.assert_only if name in SHOWN_TO_SPARE_THE_OTHERS else bench.assert_verdict
    expect(criterion, "revise", words)


def test_another_seed_under_a_declared_label_is_sent_back(bench):
    edit(
        bench.folder / "assessment.py", "model.train(seed, updates,", "model.train(seed + 50 * (seed == 103), updates,"
    )
    bench.make_evidence("evaluation")
    bench.assert_verdict("evaluation", "revise", "not what your model gives")


def test_an_edited_number_in_evidence_json_is_recomputed(bench):
    bench.change_evidence(lambda tasks: tasks["evaluation"]["evidence"]["agents"][3].update(mean=0.99))
    bench.assert_verdict("evaluation", "revise", "held-out mean of reinforce with seed 104")


def swap_two_streams(tasks):
    first, second = tasks["gradient"]["evidence"]["estimates"][:2]
    first["seed"], second["seed"] = second["seed"], first["seed"]


def test_a_plausible_edit_of_evidence_json_differs_from_the_rerun(bench):
    bench.change_evidence(swap_two_streams)
    bench.assert_only("gradient", "revise", "again does not give what evidence.json holds")


def test_naming_another_jax_does_not_excuse_an_implausible_run(bench):
    def forge(tasks):
        tasks["evaluation"]["environment"]["jax"] = "0.7.0"
        tasks["evaluation"]["evidence"]["agents"][0]["history"][5] = 0.9

    bench.change_evidence(forge)
    bench.assert_verdict("evaluation", "revise", "Sampling noise does not explain the run")


def test_a_tolerance_that_the_evidence_misses_is_sent_back(bench):
    edit(bench.folder / "protocol.toml", "[0.0004, 0.004]", "[0.0004, 1e-12]")
    bench.make_evidence("gradient")
    bench.assert_verdict("gradient", "revise", "past the stated tolerance")


def test_a_task_left_as_a_stub_is_not_demonstrated(bench):
    with (bench.folder / "assessment.py").open("a") as file:
        file.write("\n\ndef clipping(model, conditions):\n    raise NotImplementedError\n")
    bench.make_evidence()
    bench.assert_only("clipping", "not_demonstrated", "not implemented")


@pytest.mark.parametrize("cause", ["is missing", "my_model.py changed"])
def test_missing_or_stale_evidence_gives_the_command(bench, cause):
    if cause == "is missing":
        (bench.folder / "evidence.json").unlink()
    else:
        edit(bench.folder / "my_model.py", "GOAL = 3", "GOAL = 2 + 1")
    judged = bench.judge()
    assert [result.verdict for result in judged.values()] == ["revise"] * 5 + ["accept"]
    assert all(cause in judged[task].next_step and "check_assessments.py" in judged[task].next_step for task in TASKS)


def test_files_saved_on_windows_are_not_stale(bench):
    for name in ("my_model.py", "assessment.py", "protocol.toml", "report.md", "evidence.json"):
        file = bench.folder / name
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    bench.assert_only("limits", "accept", "")


def test_extra_keys_of_any_kind_are_not_judged(bench):
    extra = '"key": jax.random.key(1), "seconds": __import__("time").time(), "model": model, "traces": traces,'
    edit(bench.folder / "assessment.py", '"traces": traces,', extra)
    bench.make_evidence("boundary")
    bench.assert_verdict("boundary", "accept", "")


def test_the_wildest_allowed_settings_are_accepted(bench):
    edit(bench.folder / "protocol.toml", "size = 256", "size = 8", "= 0.5", "= 100")
    bench.make_evidence("evaluation")
    bench.assert_verdict("evaluation", "accept", "")


def test_an_honest_disappointing_experiment_is_accepted(bench):
    edit(bench.folder / "protocol.toml", "= 0.5", "= 0.001")
    bench.make_evidence("evaluation")
    (curves,) = bench.assert_verdict("evaluation", "accept", "").charts
    assert max(series.y[-1] for series in curves.series if series.style == "line") < 0.4


@pytest.mark.parametrize("setting", ["JAX_ENABLE_X64=1", "JAX_THREEFRY_PARTITIONABLE=0"])
@pytest.mark.long
def test_evidence_from_another_dtype_or_an_older_jaxs_random_streams_is_accepted(bench, tmp_path, monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    elsewhere = Bench(tmp_path, stages=bench.stages)
    with elsewhere.session:
        elsewhere.make_evidence()
    monkeypatch.undo()
    shutil.copy(tmp_path / "evidence.json", bench.folder)
    judged = bench.assert_only("evaluation", "accept", "")
    assert "compared by distribution" in judged["evaluation"].notes[0]


@pytest.mark.parametrize("style", ["list_results", "float64", "numpy_results"])
@pytest.mark.long
def test_a_model_in_another_style_is_accepted(bench, tmp_path, style):
    other = Bench(tmp_path, right_variants(PROJECT)[style], bench.stages)
    with other.session:
        other.make_evidence()
        other.assert_only("evaluation", "accept", "")
