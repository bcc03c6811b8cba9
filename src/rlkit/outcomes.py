"""How an episode ended, and the ways of getting that from a seed."""

import json
import math
import re
import signal
from collections.abc import Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from rlbase.errors import UsageError
from rlbase.formats import explain, printable
from rlbase.sandbox.watchdog import Breach
from rlkit.environments import Environment
from rlkit.episode import NO_TIME_LIMIT, Unplayable, play
from rlkit.policy import Policy

Count = Annotated[int, Field(ge=0, lt=2**53)]
Status = Literal["ok", "crash", "timeout", "limit", "malformed"]
# A dict of `status`, `reward`, `length`, `violations`, `detail` and `sandbox`. An "ok" reward may be NaN.
Outcome = dict[str, Any]
Finishing = Generator[tuple[int, Outcome], None, None]
DETAIL_LENGTH = 300
MAX_CANDIDATES = 100
# Follows the signal in the detail of a death that recurred on a healthy machine.
EVERY_TRY = "on every try"
# A variance of larger ones could overflow.
MAX_REWARD = 1e100


class Runner(Protocol):
    def outcomes(self, seeds: Iterable[tuple[int, int]]) -> Finishing:
        """From each (index, seed) to (index, outcome), as they finish. Closing it starts no more."""


class Report(BaseModel):
    """What a script prints."""

    model_config = ConfigDict(strict=True)
    reward: float
    length: Count | None = None
    violations: Count = 0

    @field_validator("reward")
    @classmethod
    def _within_reach(cls, reward: float) -> float:
        if MAX_REWARD < abs(reward) < math.inf:
            raise ValueError(f"{reward:g} is beyond the limit of {MAX_REWARD:g}")
        return reward


class _Stored(BaseModel):
    model_config = ConfigDict(strict=True)
    status: Status
    reward: float | None
    length: Count | None
    violations: Count
    detail: str
    sandbox: str


def is_settled(stored: object) -> bool:
    """Whether a cached value is a whole outcome, and not a death that was never tried again."""
    try:
        outcome = _Stored.model_validate(stored)
    except ValidationError:
        return False
    was_killed_once = re.fullmatch(r"ended by SIG(KILL|TERM|HUP|INT)", outcome.detail)
    return (outcome.status == "ok") == (outcome.reward is not None) and not was_killed_once


@dataclass
class InProcess:
    """For code that is in a sandbox already, such as a graded assessment. It plays no scripts."""

    policy: Policy
    environment: Environment

    def outcomes(self, seeds: Iterable[tuple[int, int]]) -> Finishing:
        for index, seed in seeds:
            try:
                yield index, completed(play(self.policy.actor(seed), self.environment.settings, seed))
            except Unplayable as cause:
                raise UsageError(str(cause)) from None


def failed(status: Status, detail: str) -> Outcome:
    detail = printable(detail.strip()[:DETAIL_LENGTH])
    return {"status": status, "reward": None, "length": None, "violations": 0, "detail": detail}


def completed(report: dict[str, Any]) -> Outcome:
    try:
        return {"status": "ok", **Report.model_validate(report).model_dump(), "detail": ""}
    except ValidationError as error:
        return failed("malformed", explain(error))


def last_report(output: str) -> dict[str, Any] | None:
    """The last JSON object with a reward that starts a line. Whatever else was printed is passed over."""
    for start in list(re.finditer(r"^\{", output, re.MULTILINE))[: -MAX_CANDIDATES - 1 : -1]:
        with suppress(ValueError, RecursionError):
            if "reward" in (report := json.JSONDecoder().raw_decode(output, start.start())[0]):
                return dict(report)
    return None


def outcome_of(code: int, output: str, errors: str, breach: Breach | None, seconds: float) -> Outcome:
    last_words = errors.replace(NO_TIME_LIMIT, "").strip().rpartition("\n")[2]
    if breach and breach.is_timeout:
        hint = f". {NO_TIME_LIMIT}" if NO_TIME_LIMIT in errors else ""
        return failed("timeout", f"ran for more than {seconds:g} seconds{hint}")
    if breach or (code and "MemoryError" in last_words):
        return failed("limit", breach.description if breach else "ran out of memory")
    if code:
        with suppress(ValueError):  # Both backends report a signal as a shell does.
            return failed("crash", f"ended by {signal.Signals(-code if code < 0 else code - 128).name} {EVERY_TRY}")
        return failed("crash", f"exit code {code}: {last_words}".removesuffix(": "))
    if report := last_report(output):
        return completed(report)
    line = output.replace("\0", "").strip().rpartition("\n")[2]
    return failed("malformed", f'printed no JSON such as {{"reward": 1.5}}. Its last line: {line or "none"}')
