"""A synthetic right solution: small dataclasses, the statistics module and its own exception classes."""

import hashlib
import json
import math
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

from scipy import stats

Record = dict[str, Any]

KINDS = ("inference", "checkpoint")
LIMITS = ("violations", "failures", "late")
REQUIRED = (
    "kind",
    "architecture",
    "normaliser",
    "action_distribution",
    "action_rule",
    "mask",
    "start_state",
    "simulator",
    "wrappers",
    "horizon",
    "reward",
    "dependencies",
)


class PromotionError(ValueError):
    """Input that the contract refuses."""


class ManifestError(PromotionError):
    """A field is absent, or the kind is unknown."""


class PairingError(PromotionError):
    """Two policies did not play the same tasks and runs."""


class RuleError(PromotionError):
    """The rule is unknown."""


class ConflictError(PromotionError):
    """A name holds other bytes."""


@dataclass(frozen=True)
class Artifact:
    """A manifest, and the digest of the weights that it goes with."""

    manifest: Record
    weights: str

    def __post_init__(self) -> None:
        if absent := [name for name in REQUIRED if name not in self.manifest]:
            raise ManifestError(f"absent fields: {', '.join(absent)}")
        if self.manifest["kind"] not in KINDS:
            raise ManifestError(f"unknown kind: {self.manifest['kind']!r}")

    def digest(self) -> str:
        return _sha256(json.dumps(vars(self), sort_keys=True, separators=(",", ":")).encode("ascii"))


@dataclass(frozen=True, order=True)
class Cell:
    """One task in one run."""

    task: str
    run: int

    @classmethod
    def of(cls, record: Record) -> "Cell":
        return cls(record["task"], record["run"])


@dataclass
class Tally:
    """The episodes of one cell, so far."""

    rewards: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    failures: int = 0
    violations: int = 0
    late: int = 0

    def add(self, episode: Record, task: Record) -> None:
        reward, length = episode["reward"], episode["length"]
        if reward is None or not math.isfinite(reward):
            self.failures += 1
            reward = task["failure_score"]
        self.rewards.append(reward)
        self.violations += episode["violations"]
        if length is not None:
            self.lengths.append(length)
            if task["deadline"] is not None and length > task["deadline"]:
                self.late += 1

    def summary(self) -> Record:
        return {
            "score": statistics.fmean(self.rewards),
            "episodes": len(self.rewards),
            "failures": self.failures,
            "violations": self.violations,
            "length": statistics.fmean(self.lengths) if self.lengths else None,
            "late": self.late,
        }


@dataclass
class Report:
    """The gate's findings, so far."""

    criteria: dict[str, str] = field(default_factory=dict)
    mean: float | None = None

    def require(self, name: str, holds: bool) -> None:
        self.criteria[name] = "pass" if holds else "fail"

    def decision(self) -> str:
        verdicts = set(self.criteria.values())
        if "fail" in verdicts:
            return "reject"
        return "inconclusive" if "inconclusive" in verdicts else "accept"


@dataclass(frozen=True)
class Deployment:
    """A promotion that stands, and the one that it replaced."""

    artifact: str
    previous: "Deployment | None"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def artifact_digest(weights: bytes, manifest: Record) -> str:
    return Artifact(manifest, _sha256(weights)).digest()


def changed_fields(manifest: Record, running: Record) -> list[str]:
    absent = object()
    return sorted(name for name in manifest | running if manifest.get(name, absent) != running.get(name, absent))


def protocol_faults(protocol: Record, frozen: list[Record]) -> list[str]:
    tuning, acceptance = protocol["tuning_seeds"], protocol["acceptance_seeds"]
    namesakes = [old for old in frozen if (old["name"], old["version"]) == (protocol["name"], protocol["version"])]
    faults = {
        "changed": any(old != protocol for old in namesakes),
        "overlap": not set(tuning).isdisjoint(acceptance),
        "repeat": any(len(set(seeds)) != len(seeds) for seeds in (tuning, acceptance)),
    }
    return sorted(name for name, applies in faults.items() if applies)


def acceptance_uses(protocol: Record, history: list[Record]) -> int:
    seeds = frozenset(protocol["acceptance_seeds"])
    return sum(not seeds.isdisjoint(evaluation["seeds"]) for evaluation in history)


def run_summaries(episodes: list[Record], tasks: dict[str, Record]) -> list[Record]:
    tallies: dict[Cell, Tally] = defaultdict(Tally)
    for episode in episodes:
        tallies[Cell.of(episode)].add(episode, tasks[episode["task"]])
    return [asdict(cell) | tallies[cell].summary() for cell in sorted(tallies)]


def paired_differences(candidate: list[Record], incumbent: list[Record]) -> list[float]:
    ours, theirs = ({Cell.of(row): row["score"] for row in rows} for rows in (candidate, incumbent))
    if unpaired := ours.keys() ^ theirs.keys():
        raise PairingError(f"only one policy has {sorted(unpaired)}")
    gains = defaultdict(list)
    for cell, score in ours.items():
        gains[cell.run].append(score - theirs[cell])
    return [statistics.fmean(gains[run]) for run in sorted(gains)]


def paired_interval(differences: list[float], alpha: float = 0.05) -> tuple[float, float]:
    values = [float(value) for value in differences]
    centre = statistics.fmean(values)
    error = statistics.stdev(values) / math.sqrt(len(values))
    reach = float(stats.t.isf(alpha / 2, df=len(values) - 1)) * error
    return centre - reach, centre + reach


def judge_improvement(differences: list[float], margin: float, alpha: float = 0.05, rule: str = "interval") -> str:
    if rule not in ("interval", "point"):
        raise RuleError(f"unknown rule: {rule!r}")
    if rule == "point":
        return "pass" if statistics.fmean(differences) >= margin else "fail"
    low, high = paired_interval(differences, alpha)
    if low <= margin <= high:
        return "inconclusive"
    return "pass" if low > margin else "fail"


def gate(protocol: Record, evidence: Record) -> Record:
    candidate, report = evidence["candidate"], Report()
    report.require("protocol", protocol["digest"] == evidence["protocol"])
    if evidence["incumbent"] is None:
        report.criteria["improvement"] = "pass"
    else:
        differences = paired_differences(candidate, evidence["incumbent"])
        report.mean = statistics.fmean(differences)
        report.criteria["improvement"] = judge_improvement(
            differences, protocol["improvement"], protocol["alpha"], protocol["rule"]
        )
    for name, task in protocol["tasks"].items():
        floor, scores = task["floor"], [row["score"] for row in candidate if row["task"] == name]
        report.require(f"floor {name}", floor is None or (bool(scores) and statistics.fmean(scores) >= floor))
    for name in LIMITS:
        limit = protocol["limits"][name]
        report.require(name, limit is None or sum(row[name] for row in candidate) <= limit)
    return asdict(report) | {"decision": report.decision()}


def write_once(store: Any, name: str, content: bytes) -> bool:
    created = store.create(name, content)
    if not created and store.read(name) != content:
        raise ConflictError(f"{name} holds other bytes")
    return created


def damaged_files(listed: dict[str, str], files: dict[str, bytes]) -> list[str]:
    return changed_fields(listed, {name: _sha256(content) for name, content in files.items()})


def promote(reference: Any, decision: Record, artifact: str) -> str:
    if decision["decision"] == "accept" and decision["candidate"] == artifact:
        return "promoted" if reference.swap(decision["version"], artifact) else "stale"
    return "refused"


def rollback_target(history: list[Record]) -> str | None:
    current = None
    for move in history:
        if move["action"] == "promote":
            current = Deployment(move["artifact"], current)
        elif current and current.previous:
            current = current.previous
    return current.previous.artifact if current and current.previous else None
