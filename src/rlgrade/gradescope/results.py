"""A result as Gradescope's results.json. Nothing that is visible at once depends on which options were ticked."""

from typing import Any

from rlbase.sandbox.backends import unprivileged_is_offline
from rlgrade.gradebook.points.score import EVIDENCE, Item, Part, Score, number, scheme_of
from rlgrade.results import CriterionResult, Result, Rubric, StageResult

PROVISIONAL = "An accept, and the points for claims, are provisional until a reviewer has read your explanations."
UNPRIVILEGED = "This container allows no sandbox, so your code ran as an unprivileged user."
ONLINE = "It could not be kept off the network."
Test = dict[str, Any]


def results_json(result: Result, settings: dict[str, Any]) -> dict[str, Any]:
    """`settings` has the `rubric`, and the `visibility` of claims and verdicts."""
    rubric, hidden = Rubric.model_validate(settings["rubric"]), settings["visibility"]
    score = scheme_of(rubric).score(result)
    assert score
    tests = _stage_tests(result, score)
    for name, criterion in result.criteria.items():
        part = score.criteria[name]
        findings = [finding.message for finding in criterion.findings if not finding.check]
        verdict = _test(
            criterion.title,
            criterion.verdict == "accept",
            criterion.verdict.replace("_", " "),
            *findings,
            criterion.next_step,
        )
        if rubric.per_verdict:
            tests.append(verdict | _points(part) | {"visibility": hidden})
            continue
        for item in part.items:
            if item.name == EVIDENCE:
                tests.append(_evidence_test(criterion, item))
            else:
                tests.append(_claim_test(criterion, item) | {"visibility": hidden})
        tests.append(verdict | {"name": f"{criterion.title}: verdict", "visibility": hidden})
    notes = [result.problem, *result.notes, PROVISIONAL]
    if result.sandbox == "unprivileged":
        notes += [UNPRIVILEGED] if unprivileged_is_offline() else [UNPRIVILEGED, ONLINE]
    return {
        "score": round(score.earned, 2),
        "execution_time": round(result.seconds),
        "output": "\n".join(filter(None, notes)),
        "tests": [test | {"number": str(position)} for position, test in enumerate(tests, start=1)],
        "extra_data": {"schema": 1, "seed": result.seed, "sandbox": result.sandbox, "grader": result.grader},
    }


def _stage_tests(result: Result, score: Score) -> list[Test]:
    """A refused submission has no stages, and still shows the points that it missed."""
    outcomes: dict[str, StageResult] = {f"stage{stage.stage}": stage for stage in result.stages}
    tests = []
    for name in dict.fromkeys([*score.stages, *outcomes]):
        stage, part = outcomes.get(name), score.stages.get(name)
        lines = "\n".join(map(_line, part.items)) if part else ""
        if stage:
            findings = [finding.message for finding in stage.findings]
            status = stage.status.replace("_", " ")
            test = _test(f"Stage {stage.stage}: {stage.title}", stage.status == "pass", status, lines, *findings)
        else:
            test = _test(score.stages[name].title, False, lines)
        tests.append(test | (_points(part) if part else {}))
    return tests


def _evidence_test(criterion: CriterionResult, item: Item) -> Test:
    about_claims = criterion.claim_findings.values()
    findings = [one.message for one in criterion.findings if not one.check and one not in about_claims]
    holds = criterion.evidence_holds
    return _test(f"{criterion.title}: evidence", holds, *(["The evidence holds."] if holds else findings)) | _points(
        item
    )


def _claim_test(criterion: CriterionResult, item: Item) -> Test:
    finding = criterion.claim_findings.get(item.name)
    texts = [_line(item), finding.message if finding else ""]
    return _test(f"{criterion.title}: claim {item.name}", not item.reason, *texts) | _points(item)


def _line(item: Item) -> str:
    remark = item.reason or ("provisional" if item.provisional else "")
    return f"{item.name}: {number(item.earned)} of {number(item.possible)}" + (f" ({remark})" if remark else "")


def _points(counted: Item | Part) -> Test:
    return {"score": round(counted.earned, 6), "max_score": round(counted.possible, 6)}


def _test(name: str, passed: bool, *paragraphs: str) -> Test:
    """Gradescope takes output for HTML unless it is told otherwise."""
    output, status = "\n\n".join(filter(None, paragraphs)), "passed" if passed else "failed"
    return {"name": name, "status": status, "output": output, "output_format": "text", "visibility": "visible"}
