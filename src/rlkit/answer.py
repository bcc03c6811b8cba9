"""What an evaluation tells the trainer."""

from typing import Any, Literal

from pydantic import BaseModel

from rlbase.formats import Text, Versioned

Stopped = Literal["fixed count", "width", "budget"]


class Interval(BaseModel):
    low: float
    high: float
    width: float
    confidence: float
    method: Literal["t-interval", "confidence sequence"]


class FailedEpisode(BaseModel):
    episode: int
    seed: int
    cause: str
    detail: Text


class Answer(Versioned):
    """Lists are in seed order. A failed episode's reward is None, and it counts as `failure_score`.

    If every episode failed and no bounds were declared, there is no mean.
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
        scores = (self.failure_score if reward is None else reward for reward in self.rewards)
        return [score for score in scores if score is not None]
