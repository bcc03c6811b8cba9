"""The rules of a promotion: what identifies an artifact, how evidence is paired, the gate, and moves of the registry.

Stored registries depend on what `artifact_digest` returns, so that value must never change.
"""

import hashlib
import json
import math
from collections import defaultdict
from statistics import fmean, stdev
from typing import Any

Record = dict[str, Any]
# All that decides how a policy's weights act.
MANIFEST_FIELDS = {
    *("kind", "architecture", "normaliser", "action_distribution", "action_rule", "mask", "start_state"),
    *("simulator", "wrappers", "horizon", "reward", "dependencies"),
}
COUNTED = ("violations", "failures", "late")


def artifact_digest(weights: bytes, manifest: Record) -> str:
    """Return a SHA-256 that stands for the weights and their whole manifest.

    Raises ValueError if the manifest lacks a field, or its kind is neither "inference" nor "checkpoint".
    """
    missing = MANIFEST_FIELDS - manifest.keys()
    if missing:
        raise ValueError(f"the manifest lacks {', '.join(sorted(missing))}")
    if manifest["kind"] not in ("inference", "checkpoint"):
        raise ValueError("the kind is inference or checkpoint")
    artifact = {"manifest": manifest, "weights": hashlib.sha256(weights).hexdigest()}
    text = json.dumps(artifact, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def changed_fields(manifest: Record, running: Record) -> list[str]:
    """Return the sorted names of the fields that differ, or that only one of the two has."""
    in_only_one = manifest.keys() ^ running.keys()
    unequal = {name for name in manifest.keys() & running.keys() if manifest[name] != running[name]}
    return sorted(in_only_one | unequal)


def protocol_faults(protocol: Record, frozen: list[Record]) -> list[str]:
    """Return the faults of a protocol.

    "changed": another protocol was frozen under its name and version.
    "overlap": a seed is for both tuning and acceptance.
    "repeat": one of the two lists has a seed twice.
    """
    faults = []
    same_title = [old for old in frozen if (old["name"], old["version"]) == (protocol["name"], protocol["version"])]
    if any(old != protocol for old in same_title):
        faults.append("changed")
    tuning, acceptance = protocol["tuning_seeds"], protocol["acceptance_seeds"]
    if set(tuning) & set(acceptance):
        faults.append("overlap")
    if len(set(tuning)) < len(tuning) or len(set(acceptance)) < len(acceptance):
        faults.append("repeat")
    return faults


def acceptance_uses(protocol: Record, history: list[Record]) -> int:
    """Return how many earlier evaluations played any of the acceptance seeds, under whatever protocol."""
    acceptance = set(protocol["acceptance_seeds"])
    return sum(1 for use in history if acceptance.intersection(use["seeds"]))


def run_summaries(episodes: list[Record], tasks: dict[str, Record]) -> list[Record]:
    """Return a summary of each task and run, sorted by both. A failed episode scores its task's `failure_score`."""
    groups = defaultdict(list)
    for episode in episodes:
        groups[episode["task"], episode["run"]].append(episode)
    return [{"task": task, "run": run, **_summary(group, tasks[task])} for (task, run), group in sorted(groups.items())]


def paired_differences(candidate: list[Record], incumbent: list[Record]) -> list[float]:
    """Return the candidate's gain in each run, as a mean over the tasks, in the order of the runs.

    Runs are independent, and the tasks of one run are not. Raises ValueError unless both played the same ones.
    """
    new_scores = {(summary["run"], summary["task"]): summary["score"] for summary in candidate}
    old_scores = {(summary["run"], summary["task"]): summary["score"] for summary in incumbent}
    if new_scores.keys() != old_scores.keys():
        raise ValueError("the two were not evaluated on the same tasks and runs")
    gains_by_run = defaultdict(list)
    for run, task in sorted(new_scores):
        gains_by_run[run].append(new_scores[run, task] - old_scores[run, task])
    return [fmean(gains) for gains in gains_by_run.values()]


def paired_interval(differences: list[float], alpha: float = 0.05) -> tuple[float, float]:
    """Return the two-sided t-interval for the mean difference. Raises ValueError for fewer than two runs."""
    from scipy.special import stdtrit  # SciPy is slow to import.

    runs = len(differences)
    radius = float(stdtrit(runs - 1, 1 - alpha / 2)) * stdev(differences) / math.sqrt(runs)
    mean = fmean(differences)
    return mean - radius, mean + radius


def judge_improvement(differences: list[float], margin: float, alpha: float = 0.05, rule: str = "interval") -> str:
    """Return "pass", "fail" or "inconclusive".

    The rule "interval" needs the whole interval on one side of the margin. The rule "point" looks at the mean alone.
    """
    if rule == "point":
        return "pass" if fmean(differences) >= margin else "fail"
    if rule != "interval":
        raise ValueError(f"there is no rule {rule!r}")
    low, high = paired_interval(differences, alpha)
    if low > margin:
        return "pass"
    return "fail" if high < margin else "inconclusive"


def gate(protocol: Record, evidence: Record) -> Record:
    """Return the verdict on each of the `criteria`, the `decision`, and the `mean` gain, which needs an incumbent.

    Every criterion is required. One that fails rejects the candidate, however large its gain.
    """
    candidate, incumbent = evidence["candidate"], evidence["incumbent"]
    criteria = {"improvement": "pass", "protocol": _verdict(evidence["protocol"] == protocol["digest"])}
    mean = None
    if incumbent is not None:
        gains = paired_differences(candidate, incumbent)
        mean = fmean(gains)
        criteria["improvement"] = judge_improvement(gains, protocol["improvement"], protocol["alpha"], protocol["rule"])
    for name, task in protocol["tasks"].items():
        scores = [summary["score"] for summary in candidate if summary["task"] == name]
        criteria[f"floor {name}"] = _verdict(task["floor"] is None or fmean(scores) >= task["floor"])
    for name in COUNTED:
        limit = protocol["limits"][name]
        criteria[name] = _verdict(limit is None or sum(summary[name] for summary in candidate) <= limit)
    if "fail" in criteria.values():
        decision = "reject"
    elif "inconclusive" in criteria.values():
        decision = "inconclusive"
    else:
        decision = "accept"
    return {"criteria": criteria, "decision": decision, "mean": mean}


def write_once(store: Any, name: str, content: bytes) -> bool:
    """Store `content` under `name`, and return whether it was new. Raises ValueError if the name holds something else.

    It tries to create the record before it reads, so that two writers cannot both find the name free.
    """
    if store.create(name, content):
        return True
    if store.read(name) != content:
        raise ValueError(f"{name} is taken, by something else")
    return False


def damaged_files(listed: dict[str, str], files: dict[str, bytes]) -> list[str]:
    """Return the sorted names of the files that are missing, not listed, or without their listed SHA-256."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return sorted(name for name in listed.keys() | digests.keys() if listed.get(name) != digests.get(name))


def promote(reference: Any, decision: Record, artifact: str) -> str:
    """Deploy `artifact`, and return "promoted".

    Returns "refused" unless the decision accepted this artifact, and "stale" if the reference has moved since.
    """
    if decision["decision"] != "accept" or decision["candidate"] != artifact:
        return "refused"
    return "promoted" if reference.swap(decision["version"], artifact) else "stale"


def rollback_target(history: list[Record]) -> str | None:
    """Return what was deployed before the latest promotion that has not been rolled back, or None."""
    promoted: list[str] = []
    for move in history:
        if move["action"] == "promote":
            promoted.append(move["artifact"])
        else:
            promoted.pop()
    return promoted[-2] if len(promoted) > 1 else None


def _summary(episodes: list[Record], task: Record) -> Record:
    rewards = [episode["reward"] for episode in episodes]
    finite_rewards = [reward for reward in rewards if reward is not None and math.isfinite(reward)]
    failures = len(episodes) - len(finite_rewards)
    lengths = [episode["length"] for episode in episodes if episode["length"] is not None]
    return {
        "score": fmean(finite_rewards + [task["failure_score"]] * failures),
        "episodes": len(episodes),
        "failures": failures,
        "violations": sum(episode["violations"] for episode in episodes),
        "length": fmean(lengths) if lengths else None,
        "late": 0 if task["deadline"] is None else sum(length > task["deadline"] for length in lengths),
    }


def _verdict(is_met: bool) -> str:
    return "pass" if is_met else "fail"
