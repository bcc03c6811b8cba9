"""A synthetic right solution: NumPy and scipy.stats, with their own scalars and arrays in the results."""

import json
from hashlib import sha256

import numpy as np
from scipy import stats

REQUIRED = ["kind", "architecture", "normaliser", "action_distribution", "action_rule", "mask", "start_state"]
REQUIRED += ["simulator", "wrappers", "horizon", "reward", "dependencies"]


def artifact_digest(weights, manifest):
    if not np.isin(REQUIRED, list(manifest)).all() or manifest["kind"] not in {"inference", "checkpoint"}:
        raise ValueError("incomplete")
    encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
    return sha256(encoder.encode({"weights": sha256(weights).hexdigest(), "manifest": manifest}).encode()).hexdigest()


def changed_fields(manifest, running):
    absent = object()
    names = np.union1d(list(manifest), list(running))
    return names[[manifest.get(name, absent) != running.get(name, absent) for name in names]]


def protocol_faults(protocol, frozen):
    lists = protocol["tuning_seeds"], protocol["acceptance_seeds"]
    changed = any(old != protocol and all(old[k] == protocol[k] for k in ("name", "version")) for old in frozen)
    found = [changed, np.intersect1d(*lists).size > 0, any(np.unique(seeds).size != len(seeds) for seeds in lists)]
    return np.array(["changed", "overlap", "repeat"])[found]


def acceptance_uses(protocol, history):
    return np.count_nonzero([np.intersect1d(one["seeds"], protocol["acceptance_seeds"]).size for one in history])


def column(rows, key):
    return np.array([row[key] for row in rows], float)


def run_summaries(episodes, tasks):
    found = []
    for task in sorted(tasks):
        for run in np.unique([e["run"] for e in episodes if e["task"] == task]):
            group = [e for e in episodes if e["task"] == task and e["run"] == run]
            rewards, lengths = (np.ma.masked_invalid(column(group, key)) for key in ("reward", "length"))
            found.append({"task": task, "run": run, "episodes": np.int64(len(group))})
            found[-1].update(
                score=rewards.filled(tasks[task]["failure_score"]).mean(),
                failures=np.ma.count_masked(rewards),
                violations=column(group, "violations").sum(),
                length=lengths.mean() if lengths.count() else None,
                late=(lengths.compressed() > (tasks[task]["deadline"] or np.inf)).sum(),
            )
    return found


def paired_differences(candidate, incumbent):
    new, old = (sorted(side, key=lambda row: (row["run"], row["task"])) for side in (candidate, incumbent))
    if any((a["run"], a["task"]) != (b["run"], b["task"]) for a, b in zip(new, old, strict=True)):
        raise ValueError("unpaired")
    places = np.unique(column(new, "run"), return_inverse=True)[1]
    return np.bincount(places, column(new, "score") - column(old, "score")) / np.bincount(places)


def paired_interval(differences, alpha=0.05):
    error = np.std(differences, ddof=1) / np.sqrt(len(differences))
    return np.mean(differences) + error * stats.t.ppf([alpha / 2, 1 - alpha / 2], len(differences) - 1)


def judge_improvement(differences, margin, alpha=0.05, rule="interval"):
    if rule == "interval":
        low, high = paired_interval(differences, alpha)
        return np.select([low > margin, high < margin], ["pass", "fail"], "inconclusive")[()]
    if rule == "point":
        return "fail" if np.mean(differences) < margin else "pass"
    raise ValueError(rule)


def gate(protocol, evidence):
    rows = evidence["candidate"]
    gains = paired_differences(rows, evidence["incumbent"]) if evidence["incumbent"] else None
    failed = {"protocol": protocol["digest"] != evidence["protocol"], "improvement": False}
    failed |= {key: most is not None and column(rows, key).sum() > most for key, most in protocol["limits"].items()}
    for task, rules in protocol["tasks"].items():
        mean = column([row for row in rows if row["task"] == task], "score").mean()
        failed["floor " + task] = rules["floor"] is not None and mean < rules["floor"]
    criteria = {key: "fail" if bad else "pass" for key, bad in failed.items()}
    if gains is not None:
        criteria["improvement"] = judge_improvement(gains, *(protocol[k] for k in ("improvement", "alpha", "rule")))
    decision = {"pass": "accept", "fail": "reject", "inconclusive": "inconclusive"}[min(criteria.values())]
    return {"decision": decision, "criteria": criteria, "mean": None if gains is None else gains.mean()}


def write_once(store, name, content):
    is_new = store.create(name, content)
    if store.read(name) != content:
        raise ValueError(name)
    return np.bool(is_new)


def damaged_files(listed, files):
    return changed_fields(listed, {name: sha256(data).hexdigest() for name, data in files.items()})


def promote(reference, decision, artifact):
    if (decision["candidate"], decision["decision"]) != (artifact, "accept"):
        return "refused"
    version, _ = reference.read()
    return "promoted" if version == decision["version"] and reference.swap(version, artifact) else "stale"


def rollback_target(history):
    depths = np.cumsum([1 if move["action"] == "promote" else -1 for move in history])
    if not history or depths[-1] == 1:
        return None
    return history[np.flatnonzero(depths == depths[-1] - 1)[-1]]["artifact"]
