"""Whatever a worker replies or evidence.json holds, the outcome is a verdict that can be stored and shown.

An exception here would be an `error` result, which is no zero: a way out for a submission that would fail.
"""

import copy
import json
import random
from contextlib import suppress

import numpy as np
import pytest
from support import PROJECT, copy_submission, long_session

from rlgrade.assessment.criteria import Assessor
from rlgrade.gradebook.pages import Pages
from rlgrade.grading.grader import hidden_inputs, now
from rlgrade.intake import read_submission
from rlgrade.judge.answers import Live
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure
from rlgrade.judge.probe_result import ProbeResult
from rlgrade.judge.session import Session
from rlgrade.judge.stages import run_stages, stage_checks
from rlgrade.results import Result

pytestmark = pytest.mark.xdist_group("forgery")
JUNK = [None, True, -1, 7, 0.5, 1e6, 10**400, float("nan"), float("inf"), "", "\ud800<b>", [], [[]], [[1], []], {}]
SMALL = {"large": {"batch_size": 2048, "horizon": 4}, "very_long": {"batch_size": 64, "horizon": 12}}
INPUTS = hidden_inputs(PROJECT, "tests").model_copy(update=SMALL)
FILES = read_submission(PROJECT.model_submission, PROJECT, PROJECT.settings.limits).files


def corrupted(value, rng, junk):
    """A copy with one part, at any depth, replaced or dropped."""
    if isinstance(value, np.ndarray) and value.size and rng.random() < 0.7:
        array = value.astype(rng.choice([value.dtype, float]))
        array.flat[rng.randrange(array.size)] = rng.choice(
            [np.nan, np.inf, 1e300, 0.5] if array.dtype == float else [0, 99]
        )
        return array
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(junk)
    value, key = copy.copy(value), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = corrupted(value[key], rng, junk)
    if rng.random() < 0.1:
        del value[key]
    return value


class Replay:
    """A session that answers as the model submission really did, but corrupts some of its replies."""

    printed, model = "", "my_model.py"

    def __init__(self, real):
        self.real, self.replies, self.rng, self.rate = real, {}, random.Random(0), 0

    def load(self):
        return self.real.load()

    def call(self, probe, call, arguments, seconds):
        key = json.dumps([probe, arguments])
        if key not in self.replies:
            self.real.load()
            self.replies[key] = self.real.call(probe, call, arguments, seconds).value
        forge = self.rng.random() < self.rate
        junk = [*JUNK, np.zeros(2), np.array(np.nan)]
        return ProbeResult(corrupted(self.replies[key], self.rng, junk) if forge else self.replies[key], call)


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    with long_session(copy_submission(tmp_path_factory.mktemp("model"))) as real:
        session = Replay(real)
        assert {stage.status for stage in run_stages(PROJECT, Run(session, INPUTS, Live(PROJECT)), 5)} == {"pass"}
        yield session


def judged(session, files, task):
    """Stored and shown, as at grading."""
    criterion = Assessor(PROJECT, files, Run(session, INPUTS, Live(PROJECT)), [], PROJECT.answer_key()).judge(task)
    names = dict.fromkeys(("project", "title", "learner", "name", "sandbox"), "x")
    result = Result(**names, status="graded", graded_at=now(), criteria={task: criterion})
    stored = Result.model_validate_json(result.model_dump_json())
    stored.criteria[task].charts = []  # Slow to draw, and all their numbers are validated.
    return criterion.verdict, Pages(PROJECT.course).learner(stored).encode()


@pytest.mark.parametrize("stage", [1, 2, 3, 4, 5])
def test_forged_replies_to_stage_checks(replay, stage):
    """Each round stops a subject at its first failure, as the engine does."""
    replay.rng, failed = random.Random(stage), 0
    for _ in range(60):
        replay.rate, blocked = replay.rng.choice([0.02, 0.1, 0.4]), set()
        run = Run(replay, INPUTS, Live(PROJECT))
        for check in (check for check in stage_checks(PROJECT, stage) if check.subject not in blocked):
            blocked.add(check.subject)
            with suppress(Failure), np.errstate(all="ignore"):
                check.judge(run)
                blocked.remove(check.subject)
        failed += bool(blocked)
    assert failed > 20


@pytest.mark.parametrize("task", list(PROJECT.settings.criteria)[:5])
def test_forged_evidence_and_forged_reruns(replay, task):
    rng = replay.rng = random.Random(task)
    evidence, verdicts = json.loads(FILES["evidence.json"]), []
    for attempt in range(80):
        entry, replay.rate = dict(evidence["tasks"][task]), 0.3 * (attempt % 4 == 0)
        if attempt % 4:
            part = rng.choice(["evidence"] * 12 + list(entry))
            entry[part] = corrupted(entry[part], rng, JUNK)
        files = FILES | {"evidence.json": json.dumps(evidence | {"tasks": {task: entry}}).encode()}
        verdicts.append(judged(replay, files, task)[0])
    assert verdicts.count("revise") > 40


def test_a_flood_of_results_is_cut_off():
    source = b"import numpy\ndef attempt():\n    return numpy.zeros(60 * 2**20, bool)"
    with (
        Session({"my_model.py": source}, PROJECT.course / "tests" / "plain_probes", PROJECT.settings.limits) as session,
        pytest.raises(Failure, match="limit of 512 MB"),
    ):
        for _ in range(10):
            session.call("attempt", "attempt()", {}, 60)
