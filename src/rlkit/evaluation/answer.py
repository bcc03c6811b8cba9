"""The result of an evaluation, as `rlkit.evaluate` returns it and as answer.json holds it."""

from typing import Any, Literal

from pydantic import BaseModel

from rlbase.formats import Text, Versioned

Stopped = Literal["fixed count", "width", "budget"]


class Interval(BaseModel):
    """A confidence interval for the mean return."""

    low: float
    high: float
    width: float
    confidence: float
    method: Literal["t-interval", "confidence sequence"]


class FailedEpisode(BaseModel):
    """An episode that gave no finite return, with its index, its seed and the cause."""

    episode: int
    seed: int
    cause: str
    detail: Text


class Answer(Versioned):
    """The mean return of a policy, with its interval, every episode's result and the conditions.

    Lists are in the order of the episodes' indices. A failed episode's reward is None, and it counts as
    `failure_score`. If every episode failed and no bounds were declared, there is no mean.
    """

    episodes: int
    mean: float | None
    variance: float | None
    interval: Interval | None
    stopped: Stopped
    target_width: float | None
    bounds: tuple[float, float] | None
    failure_counts: dict[str, int]
    failure_score: float | None
    notes: list[Text]
    weights_sha256: str
    environment: dict[str, Any]
    sandboxes: list[str]
    seed: int
    ran: int
    cached: int
    seconds: float
    rewards: list[float | None]
    lengths: list[int | None]
    seeds: list[int]
    failures: list[FailedEpisode]

    @property
    def scores(self) -> list[float]:
        """What each episode counts as: its reward, or the failure score."""
        scores = (self.failure_score if reward is None else reward for reward in self.rewards)
        return [score for score in scores if score is not None]
