"""What known mistakes compute. None of this decides a verdict."""

import json
import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from rlgrade.judge.cases import slips

from . import right
from .right import FIELDS, LIMITS, Record


def _digest(slip: str, weights: str, manifest: Record) -> str:
    absent = [field for field in FIELDS if field not in manifest]
    if slip == "empty is absent" and not all(manifest.get(field) for field in FIELDS):
        raise ValueError
    if slip == "none is absent" and None in map(manifest.get, FIELDS):
        raise ValueError
    if absent and slip != "fields unchecked":
        raise ValueError
    if slip != "kind unchecked" and manifest.get("kind") not in ("inference", "checkpoint"):
        raise ValueError
    form: Any = {"separators": None if slip == "spaces" else (",", ":"), "ensure_ascii": slip != "unescaped"}
    text = json.dumps({"manifest": manifest, "weights": right.sha(weights)}, sort_keys=True, **form)
    return right.sha(repr(text.encode()))


def _changed(slip: str, manifest: Record, running: Record) -> list[str]:
    names = right.changed_fields(manifest, running)
    kept = {"frozen": manifest, "running": running, "shared": manifest.keys() & running.keys()}
    kept["get"] = {name for name in names if manifest.get(name) != running.get(name)}
    return [name for name in names if name in kept[slip]]


def _faults(slip: str, protocol: Record, frozen: list[Record]) -> list[str]:
    labels = {"name only": ["version"], "version only": ["name"], "seeds only": ["improvement"]}.get(slip, [])
    frozen = [one | {label: protocol[label] for label in labels} for one in frozen]
    namesakes = [one for one in frozen if (one["name"], one["version"]) == (protocol["name"], protocol["version"])]
    compared = {"last only": frozen[-1:], "first namesake": namesakes[:1], "last namesake": namesakes[-1:]}
    found = set(right.protocol_faults(protocol, compared.get(slip, frozen)))
    if slip == "any namesake" and namesakes:
        found.add("changed")
    if slip == "overlap repeats" and "overlap" in found:
        found.add("repeat")
    if slip == "acceptance only" and len(set(seeds := protocol["acceptance_seeds"])) == len(seeds):
        found.discard("repeat")
    if slip == "zero unseen" and set(protocol["tuning_seeds"]) & set(protocol["acceptance_seeds"]) == {0}:
        found.discard("overlap")
    return sorted(found)[: 1 if slip == "first only" else None]


def _uses(slip: str, protocol: Record, history: list[Record]) -> int:
    seeds = set(protocol["acceptance_seeds"])
    counts: dict[str, Callable[[Record], Any]] = {
        "equal": lambda one: set(one["seeds"]) == seeds,
        "all of them": lambda one: set(one["seeds"]) >= seeds,
        "zero unseen": lambda one: bool(seeds.intersection(one["seeds"]) - {0}),
        "each seed": lambda one: len(seeds.intersection(one["seeds"])),
        "name": lambda one: one["name"] == protocol["name"],
        "version": lambda one: one["version"] == protocol["version"],
        "name and version": lambda one: (one["name"], one["version"]) == (protocol["name"], protocol["version"]),
        "accepted": lambda one: one["decision"] == "accept",
        "finished": lambda one: one["decision"] is not None,
    }
    seen = [one for one in history if right.acceptance_uses(protocol, [one])]
    return len({one["candidate"] for one in seen}) if slip == "candidates" else sum(map(counts[slip], seen))


def _summaries(slip: str, episodes: list[Record], tasks: dict[str, Record]) -> list[Record]:
    def has_failed(one: Record) -> bool:
        return one["reward"] is None or not math.isfinite(one["reward"])

    rules = {name: task | {"failure_score": 0} if slip == "zero" else task for name, task in tasks.items()}
    changes: dict[str, Callable[[Record], Record]] = {
        "episodes with violations": lambda one: {"violations": min(1, one["violations"])},
        "failures forgiven": lambda one: {"violations": 0} if has_failed(one) else {},
        "zero fails": lambda one: {"reward": one["reward"] or None},
    }
    found = right.run_summaries([one | changes[slip](one) if slip in changes else one for one in episodes], rules)
    for row in found:
        group = [one for one in episodes if (one["task"], one["run"]) == (row["task"], row["run"])]
        row |= {
            "dropped": {"score": np.mean([one["reward"] for one in group if not has_failed(one)] or [math.nan])},
            "at the deadline": {
                "late": row["late"] + sum(e["length"] == (tasks[e["task"]]["deadline"] or -1) for e in group)
            },
        }.get(slip, {})
    return found


def _differences(slip: str, candidate: list[Record], incumbent: list[Record]) -> Any:
    ours, theirs = ({(row["run"], row["task"]): row for row in side} for side in (candidate, incumbent))
    if slip == "shared only":
        pairs = [[side[pair] for pair in ours if pair in theirs] for side in (ours, theirs)]
        return right.paired_differences(*pairs)
    found = np.array(right.paired_differences(candidate, incumbent))
    if slip == "by position":
        moved = [one | {"score": other["score"]} for one, other in zip(candidate, incumbent, strict=True)]
        return right.paired_differences(candidate, moved)
    gaps = {pair: ours[pair]["score"] - theirs[pair]["score"] for pair in sorted(ours)}
    runs = [run for run, _ in gaps]
    totals, by_run = found * np.unique(runs, return_counts=True)[1], dict(zip(dict.fromkeys(runs), found, strict=True))
    return {
        "backwards": -found,
        "summed": totals,
        "as met": [by_run[run] for run in dict.fromkeys(run for run, _ in ours)],
        "as met by task": [by_run[run] for run in dict.fromkeys(run for run, _ in sorted(gaps, key=lambda p: p[::-1]))],
        "each task": list(gaps.values()),
        "task by task": [gaps[pair] for pair in sorted(gaps, key=lambda pair: pair[::-1])],
    }[slip]


def _interval(slip: str, differences: list[float], alpha: float = 0.05) -> list[float]:
    count, mean = len(differences), float(np.mean(differences))
    reach = right.paired_interval(differences, {"one-sided": 2 * alpha, "always 95%": 0.05}.get(slip, alpha))[1] - mean
    error = np.std(differences, ddof=1) / count**0.5
    reach = {
        "normal": NormalDist().inv_cdf(1 - alpha / 2) * error,
        "1.96": 1.96 * error,
        "over n": reach * (1 - 1 / count) ** 0.5,
    }.get(slip, reach)
    return [mean - reach, mean + reach]


def _improvement(slip: str, gains: list[float], margin: float, alpha: float = 0.05, rule: str = "interval") -> str:
    if rule == "point":
        tie = slip == "strict point" and np.mean(gains) == margin
        return "fail" if tie else right.judge_improvement(gains, margin, alpha, rule)
    rule = "interval" if slip == "any rule" else rule
    verdict = right.judge_improvement(gains, margin, 0.05 if slip == "always 95%" else alpha, rule)
    low, high = right.paired_interval(gains, alpha)
    return {
        "two verdicts": "pass" if verdict == "pass" else "fail",
        "against zero": right.judge_improvement(gains, 0, alpha),
        "mean and zero": "pass"
        if low > 0 and np.mean(gains) >= margin
        else "fail"
        if high < margin
        else "inconclusive",
        "tie passes": "pass" if low >= margin else verdict,
    }.get(slip, verdict)


def _gate(slip: str, protocol: Record, evidence: Record) -> Record:
    rows = evidence["candidate"]
    defaults: Record = {
        "rule": {"rule": "interval"},
        "alpha": {"alpha": 0.05},
        "both": {"rule": "interval", "alpha": 0.05},
    }
    found = right.gate(protocol | defaults.get(slip, {}), evidence)
    met = {"protocol": True} if slip == "any protocol" else {}
    for task, floor in ((name, one["floor"]) for name, one in protocol["tasks"].items() if one["floor"] is not None):
        scores, pooled = [row["score"] for row in rows if row["task"] == task], np.mean([row["score"] for row in rows])
        ways = {"pooled": pooled >= floor, "each run": min(scores) >= floor, "strict": np.mean(scores) > floor}
        ways |= {"falsy": True, "falsy floor": True} if floor == 0 else {}
        met |= {f"floor {task}": ways[slip]} if slip in ways else {}
    for name, limit in ((name, protocol["limits"][name]) for name in LIMITS if protocol["limits"][name] is not None):
        counts, theirs = [row[name] for row in rows], sum(row[name] for row in evidence["incumbent"] or [])
        ways = {"limit per run": max(counts) <= limit, "both sides": sum(counts) + theirs <= limit}
        ways |= {"falsy": True, "falsy limit": True} if limit == 0 else {}
        met |= {name: ways[slip]} if slip in ways else {}
    criteria = found["criteria"] | {name: "pass" if holds else "fail" for name, holds in met.items()}
    decision = right.decided(criteria)
    decision = {
        "doubt accepts": "accept" if decision == "inconclusive" else decision,
        "doubt rejects": "reject" if decision == "inconclusive" else decision,
        "doubt wins": "inconclusive" if "inconclusive" in criteria.values() else decision,
    }.get(slip, decision)
    return found | {"criteria": criteria, "decision": decision}


def _write(slip: str, store: Record, name: str, content: str) -> Record:
    there = (store["rival_writes"] | store["holds"]).get(name)
    if slip == "retry refused" and there:
        raise ValueError
    if slip == "silent":
        return {"returned": there is None, "stored": there or content}
    if slip == "looks first" and name not in store["holds"]:
        return {"returned": True, "stored": there or content}
    return right.write_once(store, name, content)


def _damaged(slip: str, listed: dict[str, str], files: dict[str, str]) -> list[str]:
    kept = {"listed": listed.keys(), "present": files.keys(), "names": listed.keys() ^ files.keys()}[slip]
    return [name for name in right.damaged_files(listed, files) if name in kept]


def _promote(slip: str, reference: Record, decision: Record, artifact: str) -> Record:
    same_artifact = reference["artifact"] == decision["incumbent"]
    decision = decision | {
        "not rejected": {"decision": "reject" if decision["decision"] == "reject" else "accept"},
        "any artifact": {"candidate": artifact},
        "fresh version": {"version": reference["version"]},
        "by artifact": {"version": reference["version"] if same_artifact else -1},
    }.get(slip, {})
    found = right.promote(reference, decision, artifact)
    if reference["rival_promotes"] and slip in ("swap unread", "reads again"):
        return {"returned": "promoted", "deployed": slip == "reads again"}
    return found


def _rollback(slip: str, history: list[Record]) -> Any:
    moves = []
    for move in history:
        if slip == "toggles" or move["action"] == "promote":
            moves.append(move["artifact"])
        elif slip == "by name":
            moves.remove(moves[-1])
    return moves[-2] if moves[1:] else None


FORMS = {
    "artifact_digest": slips(
        _digest,
        another_json_form=("spaces", "unescaped"),
        incomplete_manifest_accepted=("fields unchecked", "kind unchecked"),
        empty_taken_for_absent=("empty is absent", "none is absent"),
    ),
    "changed_fields": slips(_changed, one_side_unread=("frozen", "running", "shared"), empty_taken_for_absent="get"),
    "protocol_faults": slips(
        _faults,
        version_not_identified=("name only", "version only", "last only", "first namesake", "last namesake"),
        rules_may_change="seeds only",
        unchanged_protocol_refused="any namesake",
        repeats_miscounted=("overlap repeats", "acceptance only"),
        first_fault_alone="first only",
        seed_zero_unseen="zero unseen",
    ),
    "acceptance_uses": slips(
        _uses,
        partial_use_not_counted=("equal", "all of them"),
        seeds_counted_as_uses="each seed",
        seed_zero_unseen="zero unseen",
        new_label_resets_the_count=("name", "version", "name and version"),
        some_looks_are_free=("accepted", "finished", "candidates"),
    ),
    "run_summaries": slips(
        _summaries,
        failures_dropped="dropped",
        failure_scores_zero="zero",
        zero_is_a_failure="zero fails",
        violations_undercounted=("episodes with violations", "failures forgiven"),
        on_time_is_late="at the deadline",
    ),
    "paired_differences": slips(
        _differences,
        paired_by_position="by position",
        difference_backwards="backwards",
        tasks_summed="summed",
        runs_not_sorted=("as met", "as met by task"),
        tasks_counted_as_runs=("each task", "task by task"),
        unpaired_runs_dropped="shared only",
    ),
    "paired_interval": slips(
        _interval,
        normal_for_t=("normal", "1.96"),
        one_tail="one-sided",
        variance_over_n="over n",
        rule_ignored="always 95%",
    ),
    "judge_improvement": slips(
        _improvement,
        doubt_is_no_verdict="two verdicts",
        margin_not_cleared=("against zero", "mean and zero"),
        equal_candidate_passes="tie passes",
        tie_fails="strict point",
        rule_ignored=("always 95%", "any rule"),
    ),
    "gate": slips(
        _gate,
        rule_ignored=("rule", "alpha", "both"),
        protocol_not_compared="any protocol",
        floor_on_other_scores=("pooled", "each run"),
        tie_fails="strict",
        zero_is_no_limit=("falsy", "falsy floor", "falsy limit"),
        limit_on_another_total=("limit per run", "both sides"),
        doubt_is_no_verdict=("doubt accepts", "doubt rejects"),
        doubt_hides_a_failure="doubt wins",
    ),
    "write_once": slips(
        _write, retry_refused="retry refused", conflict_passed_over="silent", check_then_act="looks first"
    ),
    "damaged_files": slips(_damaged, one_side_unread=("listed", "present"), contents_unread="names"),
    "promote": slips(
        _promote,
        doubt_is_no_verdict="not rejected",
        evidence_of_another_artifact="any artifact",
        swapped_from_todays_version="fresh version",
        away_and_back_unseen="by artifact",
        check_then_act=("swap unread", "reads again"),
    ),
    "rollback_target": slips(
        _rollback, undone_promotion_returns=("toggles", "promotions only"), undone_by_name="by name"
    ),
}
