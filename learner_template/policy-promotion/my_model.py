"""Your promotion's logic. The contract is in projects/policy-promotion/README.md.

Keep the names, the order of the arguments and the defaults. All else is yours, helper modules included.
"""

import hashlib
import json
import math
from typing import Any

import numpy as np

Record = dict[str, Any]

# Stage 1: manifest


def artifact_digest(weights: bytes, manifest: Record) -> str:
    """64 hex digits that stand for the weights and all that decides how they act."""
    raise NotImplementedError


def changed_fields(manifest: Record, running: Record) -> list[str]:
    """The fields in which what is running is not what was frozen."""
    raise NotImplementedError


# Stage 2: protocol


def protocol_faults(protocol: Record, frozen: list[Record]) -> list[str]:
    """Those of "changed", "overlap" and "repeat" that apply."""
    raise NotImplementedError


def acceptance_uses(protocol: Record, history: list[Record]) -> int:
    """How many evaluations have seen any of the acceptance seeds."""
    raise NotImplementedError


# Stage 3: paired evidence


def run_summaries(episodes: list[Record], tasks: dict[str, Record]) -> list[Record]:
    """task, run, score, episodes, failures, violations, length and late, for each task and run."""
    raise NotImplementedError


def paired_differences(candidate: list[Record], incumbent: list[Record]) -> list[float]:
    """For each run, how much better the candidate did, on average over the tasks."""
    raise NotImplementedError


def paired_interval(differences: list[float], alpha: float = 0.05) -> tuple[float, float]:
    """(low, high), for the mean difference."""
    raise NotImplementedError


# Stage 4: gate


def judge_improvement(differences: list[float], margin: float, alpha: float = 0.05, rule: str = "interval") -> str:
    """One of "pass", "fail" and "inconclusive"."""
    raise NotImplementedError


def gate(protocol: Record, evidence: Record) -> Record:
    """criteria, decision and mean."""
    raise NotImplementedError


# Stage 5: registry


def write_once(store: Any, name: str, content: bytes) -> bool:
    """Whether it was new."""
    raise NotImplementedError


def damaged_files(listed: dict[str, str], files: dict[str, bytes]) -> list[str]:
    """The names that are missing, changed or not listed."""
    raise NotImplementedError


def promote(reference: Any, decision: Record, artifact: str) -> str:
    """One of "promoted", "refused" and "stale"."""
    raise NotImplementedError


def rollback_target(history: list[Record]) -> str | None:
    """What was deployed before the latest promotion that still stands."""
    raise NotImplementedError
