"""The contract, in arrays and by hand. Bytes come as their literal, and a store or reference as its state."""

import hashlib
from ast import literal_eval
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv

Record = dict[str, Any]
FIELDS = ["kind", "architecture", "normaliser", "action_distribution", "action_rule", "mask", "start_state"]
FIELDS += ["simulator", "wrappers", "horizon", "reward", "dependencies"]
LIMITS = ("violations", "failures", "late")


def sha(literal: str) -> str:
    return hashlib.new("sha256", literal_eval(literal)).hexdigest()


def written(value: Any) -> str:
    """The cases hold no quotes, backslashes, or characters beyond 16 bits."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{written(key)}:{written(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, str):
        return '"' + "".join(c if c.isascii() else f"\\u{ord(c):04x}" for c in value) + '"'
    return "null" if value is None else repr(value).lower()


def artifact_digest(weights: str, manifest: Record) -> str:
    if any(field not in manifest for field in FIELDS) or manifest["kind"] not in ["checkpoint", "inference"]:
        raise ValueError
    return sha(repr(written({"weights": sha(weights), "manifest": manifest}).encode()))


def changed_fields(manifest: Record, running: Record) -> list[str]:
    return [name for name in sorted({*manifest, *running}) if manifest.get(name, ...) != running.get(name, ...)]


def protocol_faults(protocol: Record, frozen: list[Record]) -> list[str]:
    seeds = [(use, seed) for use in ("tuning_seeds", "acceptance_seeds") for seed in protocol[use]]
    found = {"repeat" if a[0] == b[0] else "overlap" for a, b in combinations(seeds, 2) if a[1] == b[1]}
    changes = (set(changed_fields(protocol, other)) for other in frozen)
    return sorted(found | {"changed" for fields in changes if fields and fields.isdisjoint({"name", "version"})})


def acceptance_uses(protocol: Record, history: list[Record]) -> int:
    return sum(bool(np.isin(entry["seeds"], protocol["acceptance_seeds"]).any()) for entry in history)


def run_summaries(episodes: list[Record], tasks: dict[str, Record]) -> list[Record]:
    def summary(task: str, run: int) -> Record:
        rows = [[e["reward"], e["length"], e["violations"]] for e in episodes if (e["task"], e["run"]) == (task, run)]
        (paid, steps, broken), rules = np.array(rows, float).T, tasks[task]
        fallback = rules["failure_score"]
        scores = np.nan_to_num(paid, nan=fallback, posinf=fallback, neginf=fallback)
        return {
            "task": task,
            "run": run,
            "score": float(scores.mean()),
            "episodes": len(rows),
            "failures": int((~np.isfinite(paid)).sum()),
            "violations": int(broken.sum()),
            "length": None if np.isnan(steps).all() else float(np.nanmean(steps)),
            "late": int((steps > np.float64(rules["deadline"])).sum()),
        }

    return [summary(*pair) for pair in sorted({(episode["task"], episode["run"]) for episode in episodes})]


def paired_differences(candidate: list[Record], incumbent: list[Record]) -> list[float]:
    """A mean of differences is a difference of means."""

    def level(side: list[Record], run: int) -> float:
        return float(np.mean([row["score"] for row in side if row["run"] == run]))

    one, other = (sorted((row["task"], row["run"]) for row in side) for side in (candidate, incumbent))
    if one != other:
        raise ValueError
    return [level(candidate, run) - level(incumbent, run) for run in sorted({run for _, run in one})]


def paired_interval(differences: list[float], alpha: float = 0.05) -> list[float]:
    freedom = len(differences) - 1
    reach = np.std(differences) * (1 / betaincinv(freedom / 2, 0.5, alpha) - 1) ** 0.5
    return [float(np.mean(differences) + side * reach) for side in (-1, 1)]


def judge_improvement(differences: list[float], margin: float, alpha: float = 0.05, rule: str = "interval") -> str:
    """The interval leaves out the margin exactly if a t-test rejects it."""
    excess = np.array(differences, float) - margin
    if rule not in ("interval", "point"):
        raise ValueError
    if rule == "interval":
        chance = betainc((len(excess) - 1) / 2, 0.5, excess.var() / np.mean(excess**2)) if excess.any() else 1
        if chance >= alpha:
            return "inconclusive"
    return "fail" if excess.sum() < 0 else "pass"


def gate(protocol: Record, evidence: Record) -> Record:
    rows, rivals = evidence["candidate"], evidence["incumbent"]
    gaps = rivals and paired_differences(rows, rivals)
    breaches = {"protocol": evidence["protocol"] != protocol["digest"]}
    breaches |= {name: np.sum([row[name] for row in rows]) > np.float64(protocol["limits"][name]) for name in LIMITS}
    for task, rules in protocol["tasks"].items():
        shortfall = sum(np.float64(rules["floor"]) - row["score"] for row in rows if row["task"] == task)
        breaches[f"floor {task}"] = shortfall > 0
    found = {name: ["pass", "fail"][int(breach)] for name, breach in breaches.items()}
    rules = [protocol[key] for key in ("improvement", "alpha", "rule")]
    found["improvement"] = judge_improvement(gaps, *rules) if gaps else "pass"
    return {"criteria": found, "decision": decided(found), "mean": float(np.mean(gaps)) if gaps else None}


def decided(criteria: dict[str, str]) -> str:
    return ["reject", "inconclusive", "accept"][min(map(["fail", "inconclusive", "pass"].index, criteria.values()))]


def write_once(store: Record, name: str, content: str) -> Record:
    earlier = store["holds"].get(name) or store["rival_writes"].get(name)
    if earlier not in (None, content):
        raise ValueError
    return {"returned": earlier is None, "stored": content}


def damaged_files(listed: dict[str, str], files: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in set(listed.items()) ^ {(name, sha(files[name])) for name in files}})


def promote(reference: Record, decision: Record, artifact: str) -> Record:
    earned = (decision["decision"], decision["candidate"]) == ("accept", artifact)
    unmoved = reference["version"] == decision["version"] and not reference["rival_promotes"]
    return {"returned": ["refused", "stale", "promoted"][earned * (1 + unmoved)], "deployed": earned and unmoved}


def rollback_target(history: list[Record]) -> str | None:
    """Backwards, with the coming rollback as the first debt."""
    debt = 1
    for move in reversed(history):
        debt += 1 if move["action"] == "rollback" else -1
        if debt < 0:
            return str(move["artifact"])
    return None
