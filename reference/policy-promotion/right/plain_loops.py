"""A synthetic right solution: running totals, early returns, and a look before each write."""

import hashlib
import json
import math

from scipy.special import stdtrit


def artifact_digest(weights, manifest):
    policy = ("kind", "architecture", "normaliser", "action_distribution", "action_rule", "mask", "start_state")
    for field in (*policy, "simulator", "wrappers", "horizon", "reward", "dependencies"):
        if field not in manifest:
            raise ValueError(field)
    if manifest["kind"] != "inference" and manifest["kind"] != "checkpoint":
        raise ValueError("kind")
    inner = json.dumps(manifest, separators=(",", ":"), sort_keys=True)
    text = '{"manifest":' + inner + ',"weights":"' + hashlib.sha256(weights).hexdigest() + '"}'
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def changed_fields(manifest, running):
    names = [name for name in running if name not in manifest]
    for name in manifest:
        if name not in running or running[name] != manifest[name]:
            names.append(name)
    names.sort()
    return names


def protocol_faults(protocol, frozen):
    faults, uses = set(), {}
    for old in frozen:
        if old["name"] == protocol["name"] and old["version"] == protocol["version"] and changed_fields(old, protocol):
            faults.add("changed")
    for key in ("tuning_seeds", "acceptance_seeds"):
        for seed in protocol[key]:
            for earlier in uses.setdefault(seed, []):
                faults.add("repeat" if earlier == key else "overlap")
            uses[seed].append(key)
    return sorted(faults)


def acceptance_uses(protocol, history):
    return sum(any(seed in protocol["acceptance_seeds"] for seed in entry["seeds"]) for entry in history)


def run_summaries(episodes, tasks):
    rows = {}
    for episode in episodes:
        key, rules = (episode["task"], episode["run"]), tasks[episode["task"]]
        if key not in rows:
            rows[key] = dict.fromkeys(("score", "episodes", "failures", "violations", "late", "timed", "steps"), 0)
        row, reward = rows[key], episode["reward"]
        if reward is None or math.isnan(reward) or math.isinf(reward):
            row["failures"] += 1
            reward = rules["failure_score"]
        row["episodes"] += 1
        row["score"] += (reward - row["score"]) / row["episodes"]
        row["violations"] += episode["violations"]
        if episode["length"] is not None:
            row["timed"] += 1
            row["steps"] += episode["length"]
            row["late"] += rules["deadline"] is not None and episode["length"] > rules["deadline"]
    for (task, run), row in rows.items():
        row.update(task=task, run=run, length=row["steps"] / row["timed"] if row["timed"] else None)
    return tuple(rows[key] for key in sorted(rows))


def paired_differences(candidate, incumbent):
    if len(candidate) != len(incumbent):
        raise ValueError("unpaired")
    totals = {}
    for new in candidate:
        (old,) = [row for row in incumbent if row["task"] == new["task"] and row["run"] == new["run"]]
        total, count = totals.get(new["run"], (0, 0))
        totals[new["run"]] = total + new["score"] - old["score"], count + 1
    return [total / count for _, (total, count) in sorted(totals.items())]


def paired_interval(differences, alpha=0.05):
    n = len(differences)
    mean = sum(differences) / n
    error = math.sqrt(sum((d - mean) ** 2 for d in differences) / (n * (n - 1)))
    return [mean + stdtrit(n - 1, alpha / 2) * error, mean - stdtrit(n - 1, alpha / 2) * error]


def judge_improvement(differences, margin, alpha=0.05, rule="interval"):
    if rule not in ("point", "interval"):
        raise ValueError(rule)
    if rule == "point":
        return "pass" if sum(differences) / len(differences) >= margin else "fail"
    low, high = paired_interval(differences, alpha)
    if low <= margin <= high:
        return "inconclusive"
    return "pass" if margin < low else "fail"


def gate(protocol, evidence):
    result = {"criteria": {}, "decision": "accept", "mean": None}

    def note(name, verdict):
        verdict = {True: "pass", False: "fail"}.get(verdict, verdict)
        result["criteria"][name] = verdict
        if verdict != "pass" and result["decision"] != "reject":
            result["decision"] = "reject" if verdict == "fail" else verdict

    note("protocol", evidence["protocol"] == protocol["digest"])
    note("improvement", True)
    if evidence["incumbent"] is not None:
        gains = paired_differences(evidence["candidate"], evidence["incumbent"])
        result["mean"] = sum(gains) / len(gains)
        note("improvement", judge_improvement(gains, protocol["improvement"], protocol["alpha"], protocol["rule"]))
    for task, rules in protocol["tasks"].items():
        scores = [row["score"] for row in evidence["candidate"] if row["task"] == task]
        note(f"floor {task}", rules["floor"] is None or sum(scores) >= rules["floor"] * len(scores))
    for key, most in protocol["limits"].items():
        note(key, most is None or sum(row[key] for row in evidence["candidate"]) <= most)
    return result


def write_once(store, name, content):
    while (there := store.read(name)) is None:
        if store.create(name, content):
            return True
    if there == content:
        return False
    raise ValueError(name)


def damaged_files(listed, files):
    intact = [name for name in files if hashlib.sha256(files[name]).hexdigest() == listed.get(name)]
    return sorted(set(listed).union(files).difference(intact))


def promote(reference, decision, artifact):
    if decision["decision"] == "accept" and decision["candidate"] == artifact:
        if reference.swap(version=decision["version"], artifact=artifact):
            return "promoted"
        return "stale"
    return "refused"


def rollback_target(history):
    moves = [*history, {"action": "rollback"}]
    while undone := [place for place, move in enumerate(moves) if move["action"] == "rollback" and place]:
        del moves[undone[0] - 1 : undone[0] + 1]
    return moves[-1].get("artifact") if moves else None
