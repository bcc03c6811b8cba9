"""The solution. It is synthetic: no learner wrote it."""

import hashlib
import json
import math
from collections import defaultdict
from statistics import fmean, stdev
from typing import Any

Record = dict[str, Any]
POLICY_FIELDS = {"kind", "architecture", "normaliser", "action_distribution", "action_rule", "mask", "start_state"}
FIELDS = POLICY_FIELDS | {"simulator", "wrappers", "horizon", "reward", "dependencies"}


def artifact_digest(weights: bytes, manifest: Record) -> str:
    if absent := FIELDS - manifest.keys():
        raise ValueError(f"the manifest lacks {absent}")
    if manifest["kind"] not in ("inference", "checkpoint"):
        raise ValueError("the kind is inference or checkpoint")
    whole = {"manifest": manifest, "weights": hashlib.sha256(weights).hexdigest()}
    return hashlib.sha256(json.dumps(whole, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def changed_fields(manifest: Record, running: Record) -> list[str]:
    unequal = {name for name in manifest.keys() & running.keys() if manifest[name] != running[name]}
    return sorted(unequal | (manifest.keys() ^ running.keys()))


def protocol_faults(protocol: Record, frozen: list[Record]) -> list[str]:
    tuning, acceptance = protocol["tuning_seeds"], protocol["acceptance_seeds"]
    namesakes = [one for one in frozen if one["name"] == protocol["name"] and one["version"] == protocol["version"]]
    faults = {
        "changed": any(one != protocol for one in namesakes),
        "overlap": set(tuning) & set(acceptance),
        "repeat": any(len(set(seeds)) < len(seeds) for seeds in (tuning, acceptance)),
    }
    return [fault for fault in faults if faults[fault]]


def acceptance_uses(protocol: Record, history: list[Record]) -> int:
    held_out = set(protocol["acceptance_seeds"])
    return len([one for one in history if held_out & set(one["seeds"])])


def run_summaries(episodes: list[Record], tasks: dict[str, Record]) -> list[Record]:
    groups = defaultdict(list)
    for episode in episodes:
        groups[episode["task"], episode["run"]].append(episode)
    summaries = []
    for (task, run), group in sorted(groups.items()):
        rewards = [one["reward"] for one in group if one["reward"] is not None and math.isfinite(one["reward"])]
        lengths = [one["length"] for one in group if one["length"] is not None]
        failures, deadline = len(group) - len(rewards), tasks[task]["deadline"]
        summaries.append(
            {
                "task": task,
                "run": run,
                "score": fmean(rewards + [tasks[task]["failure_score"]] * failures),
                "episodes": len(group),
                "failures": failures,
                "violations": sum(one["violations"] for one in group),
                "length": fmean(lengths) if lengths else None,
                "late": 0 if deadline is None else sum(length > deadline for length in lengths),
            }
        )
    return summaries


def paired_differences(candidate: list[Record], incumbent: list[Record]) -> list[float]:
    new, old = ({(one["run"], one["task"]): one["score"] for one in side} for side in (candidate, incumbent))
    if new.keys() != old.keys():
        raise ValueError("the two were not evaluated on the same tasks and runs")
    by_run = defaultdict(list)
    for run, task in sorted(new):
        by_run[run].append(new[run, task] - old[run, task])
    return [fmean(gains) for gains in by_run.values()]


def paired_interval(differences: list[float], alpha: float = 0.05) -> tuple[float, float]:
    from scipy.special import stdtrit

    runs = len(differences)
    half = float(stdtrit(runs - 1, 1 - alpha / 2)) * stdev(differences) / math.sqrt(runs)
    return fmean(differences) - half, fmean(differences) + half


def judge_improvement(differences: list[float], margin: float, alpha: float = 0.05, rule: str = "interval") -> str:
    if rule == "point":
        return "pass" if fmean(differences) >= margin else "fail"
    if rule != "interval":
        raise ValueError(f"there is no rule {rule!r}")
    low, high = paired_interval(differences, alpha)
    return "pass" if low > margin else "fail" if high < margin else "inconclusive"


def gate(protocol: Record, evidence: Record) -> Record:
    candidate, incumbent = evidence["candidate"], evidence["incumbent"]
    met = {"protocol": evidence["protocol"] == protocol["digest"]}
    for name, task in protocol["tasks"].items():
        scores = [one["score"] for one in candidate if one["task"] == name]
        met[f"floor {name}"] = task["floor"] is None or fmean(scores) >= task["floor"]
    for name in ("violations", "failures", "late"):
        limit = protocol["limits"][name]
        met[name] = limit is None or sum(one[name] for one in candidate) <= limit
    criteria = {"improvement": "pass"} | {name: "pass" if met[name] else "fail" for name in met}
    mean = None
    if incumbent is not None:
        gains = paired_differences(candidate, incumbent)
        criteria["improvement"] = judge_improvement(gains, protocol["improvement"], protocol["alpha"], protocol["rule"])
        mean = fmean(gains)
    verdicts = set(criteria.values())
    decision = "reject" if "fail" in verdicts else "inconclusive" if "inconclusive" in verdicts else "accept"
    return {"criteria": criteria, "decision": decision, "mean": mean}


def write_once(store: Any, name: str, content: bytes) -> bool:
    if store.create(name, content):
        return True
    if store.read(name) != content:
        raise ValueError(f"{name} is taken, by something else")
    return False


def damaged_files(listed: dict[str, str], files: dict[str, bytes]) -> list[str]:
    found = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return sorted(name for name in listed | found if listed.get(name) != found.get(name))


def promote(reference: Any, decision: Record, artifact: str) -> str:
    if decision["decision"] != "accept" or decision["candidate"] != artifact:
        return "refused"
    return "promoted" if reference.swap(decision["version"], artifact) else "stale"


def rollback_target(history: list[Record]) -> str | None:
    standing = []
    for move in history:
        if move["action"] == "promote":
            standing.append(move["artifact"])
        else:
            standing.pop()
    return standing[-2] if len(standing) > 1 else None
