"""Mistakes in evaluate."""

import numpy as np

from rlgrade.author import Failure, named, near

from ..evaluations import evaluate
from ..inputs import SINGLE, USUAL, Run

RIGHT, LEFT = [100.0] * 3, [-100.0] * 3
# Unsure enough to stumble, and greedy play from them always arrives.
HESITANT = [0.4, 0.2, 0.6]


def diagnose(run: Run, check: str, failure: Failure) -> Failure | None:
    signs = {
        "summaries_match_the_returns": _summaries,
        "returns_are_sampled_from_the_policy": _returns,
        "a_stream_depends_on_its_seed_alone": _streams,
    }
    return named(failure, **signs[check](run)) if check in signs else None


def _summaries(run: Run) -> dict[str, object]:
    seeds, results = run.inputs.seeds, []
    for logits in (run.inputs.logits, HESITANT):
        results += [(logits, evaluate(run, logits, chosen, USUAL).result) for chosen in (seeds[:3], seeds[3:6])]
    returns, stream_means, mean, exact = (
        np.array([result[name] for _, result in results])
        for name in ("episode_returns", "stream_means", "mean", "exact")
    )
    means, right = returns.mean(axis=2), [run.ask("exact", logits=logits, horizon=8)["value"] for logits, _ in results]
    short = evaluate(run, HESITANT, seeds[:2], SINGLE).result["exact"]
    mean_is_wrong = not near(mean, means.mean(axis=1))
    return {
        "exact_in_place_of_sampled": (mean_is_wrong and near(mean, right)) or near(stream_means.T, right),
        "sampled_in_place_of_exact": not near(exact, right) and near(exact, means.mean(axis=1)),
        "best_stream_reported": mean_is_wrong and near(mean, means.max(axis=1)),
        "one_stream_reported": mean_is_wrong and any(near(mean, means[:, index]) for index in (0, -1)),
        "median_for_the_mean": (not near(stream_means, means) and near(stream_means, np.median(returns, axis=2)))
        or (mean_is_wrong and any(near(mean, np.median(x.reshape(len(x), -1), axis=1)) for x in (means, returns))),
        "horizon_not_passed_on": near(short, right[-1]),
    }


def _returns(run: Run) -> dict[str, object]:
    def returns(logits: list[float], size: dict[str, int] = USUAL) -> np.ndarray:
        return evaluate(run, logits, run.inputs.seeds[:2], size).result["episode_returns"]

    def outcomes(logits: list[float]) -> np.ndarray:
        return np.array(
            [value for value, chance in run.ask("return_chances", logits=logits, horizon=8) if chance > 0.1]
        )

    hesitant, sure, stuck = returns(HESITANT), np.unique(returns(RIGHT).round(6)), returns(LEFT)
    slow, quick = outcomes(RIGHT)
    (never,) = outcomes(LEFT)
    discount = sure[-1] + 0.01  # From cell 1: one cost, then the prize.
    two_starts = len(sure) == 2
    return {
        "success_rate_for_the_return": near(sure, 1) and near(stuck, 0),
        "exact_in_place_of_sampled": near(hesitant, run.ask("exact", logits=HESITANT, horizon=8)["value"]),
        "greedy_evaluation": (np.abs(hesitant[..., None] - [slow, quick]).min(axis=-1) < 1e-5).all(),
        "horizon_not_passed_on": near(returns(LEFT, SINGLE), never),
        "rewards_averaged": near(stuck, never / 8),
        "last_reward_lost": two_starts and near(sure, [slow - 1, quick - 1]),
        "rewards_discounted": two_starts and 0 < discount < 0.9999 and near(sure[0], discount * sure[1] - 0.01),
    }


def _streams(run: Run) -> dict[str, object]:
    a, b, c, d = run.inputs.seeds[:4]

    def streams(*seeds: int) -> np.ndarray:
        return evaluate(run, run.inputs.logits, list(seeds), USUAL).result["episode_returns"]

    usual = streams(a, b)
    again = run.probe_again("evaluate", "evaluate", logits=run.inputs.logits, seeds=[a, b], options=USUAL)
    company = [streams(b, a)[1], streams(a, c)[0], streams(a, b, c)[0], streams(c, d, a)[2]]
    return {
        "randomness_outside_the_key": not near(again["episode_returns"].array("episode_returns", usual.shape), usual),
        "seed_ignored": near(usual, streams(c, d)),
        "stream_depends_on_its_company": not near(company, usual[0]),
    }
