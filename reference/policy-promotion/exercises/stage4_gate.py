"""Stage 4: accept, reject or inconclusive, with every reason."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, Rng, edges, exercise, whole

from .stage1_manifest import Record, some_names
from .stage3_pairing import Summaries, paired_differences, summaries
from .stage4_improvement import judge_improvement

NO_COUNTS: Record = {"violations": 0, "failures": 0, "late": 0}
# The worst verdict comes first, and decides.
DECISIONS = {"fail": "reject", "inconclusive": "inconclusive", "pass": "accept"}


def result(criteria: dict[str, str], mean: float | None) -> Record:
    worst = min(criteria.values(), key=list(DECISIONS).index)
    return {"criteria": criteria, "decision": DECISIONS[worst], "mean": mean}


def column(side: Summaries, key: str, task: str | None = None) -> list[float]:
    return [row[key] for row in side if task in (None, row["task"])]


@exercise(stage=4, lesson="rl-12#All are required", needs=["paired_differences", "judge_improvement"])
def gate(protocol: Record, evidence: Record) -> Record:
    candidate = evidence["candidate"]
    breached = {"protocol": evidence["protocol"] != protocol["digest"]}
    # As a float, a limit or floor of None is NaN, which nothing breaches.
    for name in NO_COUNTS:
        breached[name] = np.sum(column(candidate, name)) > np.float64(protocol["limits"][name])
    for task, rules in protocol["tasks"].items():
        shortfalls = np.subtract(np.float64(rules["floor"]), column(candidate, "score", task))
        breached[f"floor {task}"] = shortfalls.sum() > 0
    criteria = {name: "fail" if breach else "pass" for name, breach in breached.items()}
    if evidence["incumbent"] is None:
        return result(criteria | {"improvement": "pass"}, None)
    gains = paired_differences(candidate, evidence["incumbent"])
    criteria["improvement"] = judge_improvement(gains, protocol["improvement"], protocol["alpha"], protocol["rule"])
    return result(criteria, float(np.mean(gains)))


class Contest:
    """Builds cases whose scores are near one level. They are quarters, so that a sum is exact and a tie is one."""

    def __init__(self, rng: Rng) -> None:
        self.level = whole(rng, 20, 80) / 4
        self.digest, self.other_digest = some_names(rng, 2)
        self.old, self.better, self.unsure = self.side(0, 0), self.side(4, 4.25), self.side(0, 3)

    def side(self, *above_level: float, task: str = "a", **counts: Any) -> Summaries:
        return summaries(task, [self.level + shift for shift in above_level], **NO_COUNTS | counts)

    def case(self, new: Summaries, old: Summaries | None, floors: Sequence[Any] = (None,), **rules: Any) -> Arguments:
        tasks = {task: {"floor": floor} for task, floor in zip("ab", floors, strict=False)}
        usual = {"digest": self.digest, "improvement": 0.5, "alpha": 0.05, "rule": "interval", "limits": NO_COUNTS}
        evidence = {"protocol": self.digest, "candidate": new, "incumbent": old}
        return {"protocol": usual | {"tasks": tasks} | rules, "evidence": evidence}


@gate.cases
def improvement_is_judged_by_the_protocol(rng: Rng) -> Cases:
    """'improvement' is judged with the protocol's margin, alpha and rule, and passes if there is no incumbent."""
    contest = Contest(rng)
    yield contest.case(contest.better, contest.old)
    yield contest.case(contest.unsure, contest.old)
    yield contest.case(contest.better, contest.old, improvement=9)
    yield contest.case(contest.unsure, contest.old, rule="point")
    yield contest.case(contest.side(2, 3), contest.old, alpha=0.4)
    yield contest.case(contest.better, None)
    yield contest.case(contest.old, contest.old, improvement=0, rule="point")
    yield contest.case(contest.side(4, 7, 7), contest.side(0, 3, 2)[::-1])


@gate.cases
def evidence_belongs_to_its_protocol(rng: Rng) -> Cases:
    """'protocol' fails if the evidence was made under another digest."""
    contest = Contest(rng)
    yield contest.case(contest.better, contest.old, digest=contest.other_digest)
    yield contest.case(contest.better, None, digest=contest.digest + "0")


@gate.cases
def each_task_has_its_floor(rng: Rng) -> Cases:
    """'floor NAME' passes if the mean of the candidate's scores in that task is at least its floor, or that is None."""
    contest = Contest(rng)
    level = contest.level
    new, old = contest.better + contest.side(1, 3, task="b"), contest.side(-9, -9) + contest.side(-9, -7, task="b")
    for floors in ([None, level + 2.25], [None, level + 2], [None, level + 1.5], [level + 5, level]):
        yield contest.case(new, old, floors)
    for floor in (0, None):
        yield contest.case(contest.side(-level - 1, -level - 1), None, [floor])
    yield contest.case(contest.side(-level, -level, -level, 4 - level), None, [1.5])
    for above_level in (1.25, 1.75):
        case = contest.case(contest.unsure, None, [level + above_level])
        yield from edges.scaled(case, "evidence.candidate.*.score", "protocol.tasks")


@gate.cases
def constraints_are_not_traded_for_reward(rng: Rng) -> Cases:
    """'violations', 'failures' and 'late' each pass if the candidate's total is at most the limit, or that is None."""
    contest = Contest(rng)
    for name in NO_COUNTS:
        yield contest.case(contest.side(4, 4.25, task="a", **{name: 1}), contest.old)
    for limit in (3, 4, None):
        yield contest.case(contest.side(4, 4.25, violations=2), contest.old, limits=NO_COUNTS | {"violations": limit})
    yield contest.case(contest.better, contest.side(0, 0, violations=1))
    new = [row for task in "ab" for row in contest.side(4, task=task, violations=1, failures=2, late=3)]
    for limits in ([1, 4, None], [2, 3, 6], [None, None, 5]):
        case = contest.case(new, None, [None, None], limits=dict(zip(NO_COUNTS, limits, strict=True)))
        yield case
    yield from edges.reordered(case, "protocol", "evidence")


@gate.cases
def any_failure_rejects_and_all_are_named(rng: Rng) -> Cases:
    """A failed criterion rejects, even beside an inconclusive one. Every criterion and the mean are still reported."""
    contest = Contest(rng)
    yield contest.case(contest.side(0, 3, late=1), contest.old)
    flawed = contest.side(0, 3, violations=1, failures=1)
    yield contest.case(flawed, contest.old, [contest.level + 9], digest=contest.other_digest)
    worked = summaries("a", [12, 10, 11, 9, 13], **NO_COUNTS)
    worked[2]["violations"] = 1
    yield contest.case(worked, summaries("a", [10, 11, 8, 9, 12], **NO_COUNTS), rule="point")


def overruled(protocol: Record, evidence: Record, passes: dict[str, bool]) -> Record:
    """Return the right result, with other verdicts on some criteria and the decision that follows from them."""
    right = gate(protocol, evidence)
    verdicts = {name: "pass" if holds else "fail" for name, holds in passes.items()}
    return result(right["criteria"] | verdicts, right["mean"])


def floors_of(protocol: Record, evidence: Record) -> list[tuple[str, float, list[float]]]:
    """Return the criterion's name, the floor and the candidate's scores for each task that has a floor."""
    floors = {task: rules["floor"] for task, rules in protocol["tasks"].items() if rules["floor"] is not None}
    return [(f"floor {task}", floor, column(evidence["candidate"], "score", task)) for task, floor in floors.items()]


@gate.mistake(name="rule_ignored")
def defaults_for_the_protocols_rules(protocol: Record, evidence: Record) -> Iterator[Any]:
    for defaults in ({"rule": "interval"}, {"alpha": 0.05}, {"rule": "interval", "alpha": 0.05}):
        yield gate(protocol | defaults, evidence)


@gate.mistake(
    "Evidence that was made under another protocol passes.",
    hint="Its seeds and its tasks may have been easier. Both digests are in your arguments.",
)
def protocol_not_compared(**case: Any) -> Any:
    return overruled(**case, passes={"protocol": True})


@gate.mistake(
    "A floor is held against something else than the candidate's mean in that task.",
    hint="Other tasks must not lift it, and one unlucky run must not sink it.",
)
def floor_on_other_scores(**case: Any) -> Iterator[Any]:
    pooled = fmean(column(case["evidence"]["candidate"], "score"))
    yield overruled(**case, passes={name: pooled >= floor for name, floor, _ in floors_of(**case)})
    yield overruled(**case, passes={name: min(scores) >= floor for name, floor, scores in floors_of(**case)})


@gate.mistake(
    "A mean that equals what is required fails.",
    hint='Read "at least" again.',
    lesson="rl-12#Three verdicts",
    name="tie_fails",
)
def tie_with_the_floor_fails(**case: Any) -> Any:
    return overruled(**case, passes={name: fmean(scores) > floor for name, floor, scores in floors_of(**case)})


@gate.mistake(
    "A limit or floor of 0 is treated as none.",
    hint="Zero violations is the commonest limit of all, and in Python 0 is false.",
)
def zero_is_no_limit(protocol: Record, evidence: Record) -> Iterator[Any]:
    floors = {name: True for name, floor, _ in floors_of(protocol, evidence) if floor == 0}
    limits = {name: True for name, limit in protocol["limits"].items() if limit == 0}
    for waived in (floors | limits, floors, limits):
        yield overruled(protocol, evidence, waived)


@gate.mistake(
    "A limit is held against something else than the candidate's total.",
    hint="Add up over all of its tasks and runs, and leave the incumbent out.",
)
def limit_on_another_total(protocol: Record, evidence: Record) -> Iterator[Any]:
    limits = {name: limit for name, limit in protocol["limits"].items() if limit is not None}
    new, both = evidence["candidate"], evidence["candidate"] + (evidence["incumbent"] or [])
    yield overruled(protocol, evidence, {name: max(column(new, name)) <= limit for name, limit in limits.items()})
    yield overruled(protocol, evidence, {name: sum(column(both, name)) <= limit for name, limit in limits.items()})


@gate.mistake(
    "An inconclusive result is turned into a yes or a no.",
    hint="It keeps the incumbent, as a rejection does, but it asks for more runs and not for another candidate.",
    lesson="rl-12#Three verdicts",
    name="doubt_is_no_verdict",
)
def doubt_decides(**case: Any) -> Iterator[Any]:
    right = gate(**case)
    for decision in ("accept", "reject"):
        yield right | {"decision": right["decision"].replace("inconclusive", decision)}


@gate.mistake(
    "An inconclusive improvement hides a criterion that has failed.",
    hint="More runs cannot take back a violation. Which verdict has to win?",
)
def doubt_hides_a_failure(**case: Any) -> Any:
    right = gate(**case)
    return right | {"decision": "inconclusive"} if "inconclusive" in right["criteria"].values() else right
