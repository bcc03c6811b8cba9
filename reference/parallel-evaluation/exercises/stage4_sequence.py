"""Stage 4: an interval that may be watched."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlgrade.author import Cases, Rng, edges, exercise, shuffled, uniform


@exercise(stage=4, lesson="rl-10#A sequence that may be watched")
def confidence_sequence(scores: list[float], bounds: list[float], alpha: float = 0.05) -> list[list[float]]:
    floor, ceiling = map(float, bounds)
    span, level = ceiling - floor, -math.log(alpha / 2)
    guess, spread = (floor + ceiling) / 2, span**2 / 4
    staked, won, owed = 0.0, 0.0, level * span
    lows, highs = [], []
    for t, score in enumerate(scores, start=1):
        if not floor <= score <= ceiling:
            raise ValueError
        stake = min(0.5, span * (2 * level / (spread * t * math.log1p(t))) ** 0.5)
        staked, won = staked + stake, won + stake * score
        owed -= (score - guess) ** 2 / span * (math.log1p(-stake) + stake)
        guess += (score - guess) / (t + 1)
        spread += ((score - guess) ** 2 - spread) / (t + 1)
        lows.append(max(floor, (won - owed) / staked))
        highs.append(min(ceiling, (won + owed) / staked))
    return [lows, highs]


def flips(rng: Rng, count: int) -> list[float]:
    """Return scores that are far apart, since only a large variance brings the bets under 1/2 in so few episodes."""
    pairs = [[uniform(rng, 0, 0.1), uniform(rng, 0.9, 1)] for _ in range(count // 2)]
    return [score for pair in pairs for score in shuffled(rng, pair)]


@confidence_sequence.cases
def early_intervals_are_the_bounds(rng: Rng) -> Cases:
    """The result is (lows, highs), with an entry for each score, and each end is clipped to the bounds."""
    yield {"scores": uniform(rng, 0.1, 0.9, 3), "bounds": [0, 1]}
    yield {"scores": [1.0], "bounds": [0, 1]}


@confidence_sequence.cases
def intervals_follow_the_formula(rng: Rng) -> Cases:
    """Each interval is centre - radius to centre + radius, as the README defines them. alpha is 0.05 unless given."""
    case = {"scores": uniform(rng, 0.8, 1, 12), "bounds": [0, 1]}
    yield case
    yield {"scores": [*flips(rng, 42), 0.0, 1.0], "bounds": [0, 1]}
    yield {"scores": [*flips(rng, 24), *[0.0] * 8], "bounds": [0, 1], "alpha": uniform(rng, 0.4, 0.5)}
    yield from edges.zeros(case, "scores")
    yield from edges.retyped({"scores": [1.0, 1.0, 0.0, *[1.0] * 12], "bounds": [0, 1]}, "scores", "bounds")


@confidence_sequence.cases
def intervals_are_in_the_scores_units(rng: Rng) -> Cases:
    """Scores are scaled so that the bounds become 0 and 1, and the intervals are scaled back."""
    low, high = uniform(rng, -9, -2), uniform(rng, 20, 30)
    scores = [round(low + (high - low) * share, 2) for share in flips(rng, 26)]
    case = {"scores": [*scores, high, low], "bounds": [low, high], "alpha": uniform(rng, 0.3, 0.4)}
    yield case
    yield from edges.scaled(case, "scores", "bounds")


@confidence_sequence.cases
def a_score_outside_the_bounds_is_an_error(rng: Rng) -> Cases:
    """A score below or above the bounds raises ValueError."""
    yield {"scores": [0.5, 1.01, 0.5], "bounds": [0, 1]}
    yield {"scores": [3.0, 1.99], "bounds": [2, 50]}
    yield {"scores": [0.0, 3.0], "bounds": [2, 50]}


def variant(scores: list[float], bounds: list[float], alpha: float, slip: str) -> Any:
    """Return the lows and highs by the README's formulas, with one slip in them."""
    floor, span = bounds[0], bounds[1] - bounds[0]
    shares = [(score - floor) / span for score in scores]
    if slip != "unchecked" and not all(0 <= share <= 1 for share in shares):
        raise ValueError
    level, mean, variance = math.log(2 / alpha), 0.5, 0.25
    sums, ends = np.zeros(3), []
    for t, share in enumerate(shares, start=1):
        new_mean = mean + (share - mean) / (t + 1)
        distance = share - (mean if slip == "variance lags" else new_mean)
        new_variance = variance + (distance**2 - variance) / (t + 1)
        bet = min(0.5, math.sqrt(2 * level / ((new_variance if slip == "bet peeks" else variance) * t * math.log1p(t))))
        surprise = (share - (new_mean if slip == "mean peeks" else mean)) ** 2
        sums += bet, bet * share, -surprise * (math.log1p(-bet) + bet)
        centre = np.mean(shares[:t]) if slip == "plain mean" else sums[1] / sums[0]
        radius = (level + sums[2]) / sums[0]
        ends.append([centre - radius, centre + radius])
        mean, variance = new_mean, new_variance
    return np.transpose(ends if slip == "unclipped" else np.clip(ends, 0, 1)) * span + floor


@confidence_sequence.mistake(
    "A step uses a mean or a variance that already includes that step's score.",
    hint="The guarantee needs each bet to be fixed before its score is seen. Read the subscripts again.",
)
def bet_sees_its_score(**case: Any) -> Iterator[Any]:
    yield variant(**case, slip="bet peeks")
    yield variant(**case, slip="mean peeks")


@confidence_sequence.mistake(
    "The running variance measures each score from the mean before it.",
    hint="The formulas use both means: one in the variance, and the other in the radius.",
)
def variance_lags(**case: Any) -> Any:
    return variant(**case, slip="variance lags")


@confidence_sequence.mistake(
    "The interval is centred on the plain mean.",
    hint="The radius was derived for a mean in which each score counts as much as was bet on it.",
)
def plain_mean_as_centre(**case: Any) -> Any:
    return variant(**case, slip="plain mean")


@confidence_sequence.mistake(
    "The interval reaches beyond the bounds.",
    hint="The true mean cannot be out there, and the extra width delays the stop.",
)
def ends_not_clipped(**case: Any) -> Any:
    return variant(**case, slip="unclipped")


@confidence_sequence.mistake()
def outside_accepted(**case: Any) -> Any:
    return variant(**case, slip="unchecked")


@confidence_sequence.mistake()
def one_tail(scores: list[float], bounds: list[float], alpha: float) -> Any:
    return confidence_sequence(scores, bounds, 2 * alpha)


@confidence_sequence.mistake()
def alpha_ignored(scores: list[float], bounds: list[float]) -> Any:
    return confidence_sequence(scores, bounds)


@confidence_sequence.mistake(
    "Each interval is narrowed by the earlier ones.",
    hint="That is valid, but it is another rule. The contract asks for each count's own interval.",
)
def intervals_intersected(**case: Any) -> Any:
    lows, highs = confidence_sequence(**case)
    return np.maximum.accumulate(lows), np.minimum.accumulate(highs)


@confidence_sequence.mistake("The intervals are not in the scores' own units.", hint="Undo both steps of the scaling.")
def not_scaled_back(**case: Any) -> Iterator[Any]:
    low, high = case["bounds"]
    unshifted = np.subtract(confidence_sequence(**case), low)
    yield unshifted / (high - low)
    yield unshifted
