"""The deep-RL assessment in the real sandbox, with evidence that is not honest, and probes that cannot be read."""

import copy
import json

import numpy as np
import pytest
from forgery_support import forging
from support import DEEP, copy_submission, edit, messages, results, rlgrade, write

import rlkit
from rlgrade.assessment.criteria import Assessor
from rlgrade.assessment.experiment import Experiment
from rlgrade.assessment.recomputation import Recomputation
from rlgrade.audit.variants import edited
from rlgrade.course.loading import import_from
from rlgrade.grading.grader import hidden_inputs
from rlgrade.intake import read_submission
from rlgrade.judge.answers import Live, Recorded
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session
from rlgrade.learner.preview import make_entry

pytestmark = pytest.mark.xdist_group("deep grading")
INPUTS = hidden_inputs(DEEP, "test")
SOLUTION, ASSESSMENT = ((DEEP.model_submission / name).read_text("utf-8") for name in ("my_model.py", "assessment.py"))
ENTRIES = json.loads((DEEP.model_submission / "evidence.json").read_text("utf-8"))["tasks"]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("submission"), {"my_model.py": SOLUTION})
    with Session(folder, DEEP.probes, DEEP.settings.limits) as session:
        yield session


def experiment_of(session, name, edits=()):
    write(session.code, {"assessment.py": edited(ASSESSMENT, list(edits))})
    return Experiment(Run(session, INPUTS, Live(DEEP), seconds=300), name, DEEP.checks(f"tasks.{name}"))


def test_the_model_submission_is_accepted_in_the_sandbox_and_the_template_shows_nothing(tmp_path):
    ticked = copy_submission(tmp_path / "class" / "one_wrong_tick", DEEP.model_submission)
    edit(
        ticked / "report.md",
        "[x] (b) The entropy has",
        "[ ] (b) The entropy has",
        "[ ] (a) The clip",
        "[x] (a) The clip",
    )
    copy_submission(tmp_path / "class" / "untouched", DEEP.template)
    done = rlgrade("grade", tmp_path / "class", "--project", DEEP.name, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    graded = results(tmp_path / "out")
    verdicts = {name: [one["verdict"] for one in result["criteria"].values()] for name, result in graded.items()}
    assert verdicts["one_wrong_tick"] == ["accept", "accept", "revise", "accept"]
    assert verdicts["untouched"] == ["not_demonstrated"] * 4
    assert "D4" in messages(graded["one_wrong_tick"]["criteria"]["diagnosis"])
    page = (tmp_path / "out" / "reports" / "one_wrong_tick.html").read_text("utf-8")
    assert "The rest of the curves was not recomputed" in page and "as played here" in page


def with_policies(evidence, *policies):
    packed = import_from(DEEP.folder, "probes.packing").packed
    for run, policy in zip(evidence["environments"][0]["runs"], policies, strict=False):
        run["policy"] = packed(policy)


def untrained(evidence):
    """Policies that only push one way, reported honestly."""
    lab, cartpole = import_from(DEEP.folder, "probes.lab"), evidence["environments"][0]
    with_policies(evidence, *(rlkit.from_arrays([(np.zeros((2, 4)), [bias, 0])]) for bias in (1, 2)))
    seeds = ENTRIES["training"]["conditions"]["episode_seeds"]
    cartpole["returns"] = [lab.play(run["policy"], "CartPole-v1", seeds) for run in cartpole["runs"]]
    cartpole["median"] = float(np.median(np.mean(cartpole["returns"], axis=1)))


def cartpole_run(evidence, index=0):
    return evidence["environments"][0]["runs"][index]


SQUARE = (np.eye(4), None)
FORGERIES = [
    ("training", lambda e: None, None),
    ("training", untrained, "the median run has not learned CartPole-v1"),
    ("training", lambda e: with_policies(e, rlkit.from_arrays([(np.zeros((2, 4)), None)])), "The returns on CartPole"),
    ("training", lambda e: with_policies(e, rlkit.from_arrays([(np.zeros((2, 3)), None)])), "does not fit"),
    ("training", lambda e: with_policies(e, rlkit.from_arrays([(np.full((2, 4), np.nan), None)])), "not finite"),
    (
        "training",
        lambda e: with_policies(e, rlkit.from_arrays([SQUARE] * 40)),
        "not a network that the contract allows",
    ),
    ("training", lambda e: cartpole_run(e)["policy"].update(weights="AAAA"), "cannot be read"),
    ("training", lambda e: cartpole_run(e)["policy"].update(weights="é"), "cannot be read"),
    ("training", lambda e: cartpole_run(e).update(policy=cartpole_run(e, 1)["policy"]), "very same weights"),
    ("training", lambda e: cartpole_run(e)["returns"].pop(), "another length"),
    ("training", lambda e: e["environments"][0].update(median=450), "The median return"),
    ("training", lambda e: e["environments"][0]["runs"].pop(), "an entry for each seed"),
    ("ablation", lambda e: None, None),
    ("ablation", lambda e: e["arms"][1]["scores"].reverse(), "The scores with epochs = 1"),
    ("ablation", lambda e: e["gap"].update(low=e["gap"]["low"] + 1), "The gap's low"),
    ("ablation", lambda e: e["arms"].reverse(), "The gap's mean"),
]


@pytest.mark.parametrize(("name", "forge", "said"), FORGERIES)
def test_a_forged_figure_is_found(name, forge, said):
    task, sheet = DEEP.checks(f"tasks.{name}"), Recomputation(submitted=True)
    forge(evidence := copy.deepcopy(ENTRIES[name]["evidence"]))
    try:
        task.recompute(Run(None, INPUTS, Live(DEEP)), sheet, ENTRIES[name]["conditions"], task.Evidence(**evidence))
    except Failure as failure:
        sheet.failures.append(failure)
    assert said in sheet.failures[0].summary if said else not sheet.failures


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("ablation", ', conditions["setting"]: value}', "}"),
        ("training", '{"seed": seed, "total_steps": total_steps}', '{"seed": seed + 1, "total_steps": total_steps}'),
    ],
)
@pytest.mark.long
def test_a_run_with_other_settings_than_it_claims_is_found(session, name, old, new):
    experiment = experiment_of(session, name, [(old, new)])
    conditions = ENTRIES[name]["conditions"] | INPUTS.changed_conditions[name]
    evidence = experiment.perform(conditions)
    with pytest.raises(Failure, match="not those of its settings"):
        experiment.task.challenge(experiment, (conditions, evidence), (conditions, evidence))


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"setting": "epochs", "values": [10, 10.0]}, "the two values are the same"),
        ({"setting": "epochs", "values": [10, 0.5]}, "values does not suit epochs"),
        ({"setting": "epochs", "values": [10, 1000]}, "epochs can be 30 at most"),
        ({"setting": "seed", "values": [1, 2]}, "setting"),
    ],
)
def test_an_ablation_that_cannot_be_run_is_refused(table, said):
    experiment = Experiment(None, "ablation", DEEP.checks("tasks.ablation"))
    with pytest.raises(Failure, match=said):
        experiment.conditions(table | {"prediction": "The first one wins.", "seeds": [11, 12, 13, 14, 15]})


def test_a_probes_table_never_reaches_the_worker(session, monkeypatch):
    learning, sent = DEEP.checks("learning"), []
    run = Run(session, INPUTS, Live(DEEP))
    session.load()
    exchange = session._worker._exchange
    monkeypatch.setattr(
        session._worker, "_exchange", lambda message, seconds: sent.append(message) or exchange(message, seconds)
    )
    (probe,) = [probe for probe in learning.PROBES if probe.id == "time_limit"]
    has_learned, trace = learning.train_on(run, probe, "SAME_STEP", "discrete", learning.BUDGETS[0])
    assert has_learned and len(trace.steps) < learning.BUDGETS[0]
    assert set(sent[0]["arguments"]) == {"spaces", "settings", "updates"}
    assert sent[0]["arguments"]["settings"]["seed"] != trace.labelled.seed
    returned = {"observations", "rewards", "terminated", "truncated", "final_observations", "enough"}
    assert {key for message in sent[1:] for key in message["answer"]} == returned


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("pass", "did not show learning"),
        ("while True: trainer.step(np.zeros(32, int))", "more steps than its settings"),
        ("trainer.reset()", "reset once"),
        ("trainer.step(np.zeros(3))", "wrong shape"),
        ("trainer.step(np.full(32, np.nan))", "more steps|NaN"),
        ("trainer.ask({'actions': 'left'})", "cannot be read"),
    ],
)
def test_a_trainer_that_misuses_the_probes_fails(session, body, said):
    code = "import numpy as np\ndef make_agent(*sizes): return 0\n"
    code += f"def start_training(agent, envs, settings): envs.reset(); return envs\ndef train_once(trainer):\n {body}\n"
    write(session.code, {"misuse.py": code})
    session.model, session._loaded = "misuse.py", None
    try:
        with pytest.raises(Failure, match=said):
            DEEP.checks("learning").require_learning(
                Run(session, INPUTS, Live(DEEP)), {"reward": "SAME_STEP"}, "discrete"
            )
    finally:
        session.model, session._loaded = "my_model.py", None


@pytest.mark.long
def test_forged_replies_and_evidence_give_a_verdict_and_never_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(DEEP.checks("learning"), "require_learning", lambda *arguments: None)  # Tested above.
    monkeypatch.setattr(
        DEEP.checks("tasks.training"), "_played", lambda policies, _, seeds: np.ones((len(policies), len(seeds)))
    )
    with forging(DEEP, INPUTS, tmp_path) as forger:
        for stage in (1, 2, 3, 5, 6):
            assert forger.failed_rounds(stage, 40, rates=[0.02, 0.1, 0.4]) > 5
        for task in ("training", "ablation"):
            assert forger.verdicts(task, 24).count("revise") > 8


def test_the_preview_keeps_a_long_task_until_its_code_changes(tmp_path):
    folder = copy_submission(tmp_path, DEEP.model_submission)
    with Session(folder, DEEP.probes, DEEP.settings.limits) as session:

        def entry():
            files, said = read_submission(folder, DEEP, DEEP.settings.limits).files, []
            assessor = Assessor(DEEP, files, Run(session, DEEP.inputs(), Recorded(DEEP)), [], key=None)
            return make_entry(assessor, "ablation", folder, said.append), said

        kept, said = entry()
        assert (kept.made_at, said) == (ENTRIES["ablation"]["made_at"], [])
        edit(folder / "assessment.py", "    arms = []\n", '    return {"made": "anew"}\n')
        made, said = entry()
        assert made.evidence == {"made": "anew"} and "in full" in said[0]
