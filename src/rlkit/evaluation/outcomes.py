"""The outcome of an episode: its reward, or the way in which it failed."""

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
from rlkit.evaluation.environments import Environment
from rlkit.evaluation.episode import NO_TIME_LIMIT, Unplayable, play
from rlkit.policy.format import Policy

Count = Annotated[int, Field(ge=0, lt=2**53)]
Status = Literal["ok", "crash", "timeout", "limit", "malformed"]
# A dict of `status`, `reward`, `length`, `violations`, `detail` and `sandbox`. An "ok" reward may be NaN.
Outcome = dict[str, Any]
# Each episode's index and outcome, in the order in which the episodes finish.
OutcomeStream = Generator[tuple[int, Outcome], None, None]
DETAIL_LENGTH = 300
MAX_CANDIDATES = 100
# Follows the signal in the detail of a death that recurred on a healthy machine.
EVERY_TRY = "on every try"
# A variance of larger ones could overflow.
MAX_REWARD = 1e100


class Runner(Protocol):
    """Something that plays episodes."""

    def outcomes(self, seeds: Iterable[tuple[int, int]]) -> OutcomeStream:
        """Play each (index, seed), and yield (index, outcome) as it finishes. Closing the stream starts no more."""


class Report(BaseModel):
    """The JSON object that an episode prints when it ends."""

    model_config = ConfigDict(strict=True)
    reward: float
    length: Count | None = None
    violations: Count = 0

    @field_validator("reward")
    @classmethod
    def _check_size(cls, reward: float) -> float:
        if MAX_REWARD < abs(reward) < math.inf:
            raise ValueError(f"{reward:g} is beyond the limit of {MAX_REWARD:g}")
        return reward


class _StoredOutcome(BaseModel):
    model_config = ConfigDict(strict=True)
    status: Status
    reward: float | None
    length: Count | None
    violations: Count
    detail: str
    sandbox: str


def is_settled(stored: object) -> bool:
    """Return whether a cached value is a whole outcome, and not a killed episode that was never tried again."""
    try:
        outcome = _StoredOutcome.model_validate(stored)
    except ValidationError:
        return False
    was_killed_once = re.fullmatch(r"ended by SIG(KILL|TERM|HUP|INT)", outcome.detail)
    return (outcome.status == "ok") == (outcome.reward is not None) and not was_killed_once


@dataclass
class InProcessRunner:
    """Plays episodes in this process, for code that is in a sandbox already. It cannot play a script."""

    policy: Policy
    environment: Environment

    def outcomes(self, seeds: Iterable[tuple[int, int]]) -> OutcomeStream:
        """Play each (index, seed) in turn, and yield (index, outcome)."""
        for index, seed in seeds:
            try:
                yield index, completed(play(self.policy.actor(seed), self.environment.settings, seed))
            except Unplayable as cause:
                raise UsageError(str(cause)) from None


def failed(status: Status, detail: str) -> Outcome:
    """Return the outcome of an episode that failed."""
    detail = printable(detail.strip()[:DETAIL_LENGTH])
    return {"status": status, "reward": None, "length": None, "violations": 0, "detail": detail}


def completed(report: dict[str, Any]) -> Outcome:
    """Return the outcome of an episode that gave a report. A report of the wrong form is a failure."""
    try:
        return {"status": "ok", **Report.model_validate(report).model_dump(), "detail": ""}
    except ValidationError as error:
        return failed("malformed", explain(error))


def last_report(output: str) -> dict[str, Any] | None:
    """Return the last JSON object that starts a line and has a reward. All other output is ignored."""
    starts = [brace.start() for brace in re.finditer(r"^\{", output, re.MULTILINE)]
    for start in reversed(starts[-MAX_CANDIDATES:]):
        with suppress(ValueError, RecursionError):
            report, _ = json.JSONDecoder().raw_decode(output, start)
            if "reward" in report:
                return dict(report)
    return None


def outcome_of(code: int, output: str, errors: str, breach: Breach | None, seconds: float) -> Outcome:
    """Return an episode's outcome, from its exit code, its two streams and any limit that it broke."""
    last_error = errors.replace(NO_TIME_LIMIT, "").strip().rpartition("\n")[2]
    if breach and breach.is_timeout:
        hint = f". {NO_TIME_LIMIT}" if NO_TIME_LIMIT in errors else ""
        return failed("timeout", f"ran for more than {seconds:g} seconds{hint}")
    if breach or (code and "MemoryError" in last_error):
        return failed("limit", breach.description if breach else "ran out of memory")
    if code:
        signal_number = -code if code < 0 else code - 128  # Both backends report a signal as a shell does.
        with suppress(ValueError):
            return failed("crash", f"ended by {signal.Signals(signal_number).name} {EVERY_TRY}")
        return failed("crash", f"exit code {code}: {last_error}".removesuffix(": "))
    if report := last_report(output):
        return completed(report)
    line = output.replace("\0", "").strip().rpartition("\n")[2]
    return failed("malformed", f'printed no JSON such as {{"reward": 1.5}}. Its last line: {line or "none"}')
