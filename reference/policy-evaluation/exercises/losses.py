"""Both losses, computed a step at a time, and cases of made-up records to try them on."""

import math
from typing import Any

import numpy as np

from rlgrade.author import Arguments, Cases, OneOf, Rng, edges, uniform, whole

from .world import log_probabilities

Records = dict[str, np.ndarray]
# None is within 0.005 of a bound that a check clips at, so that rounding never decides which side a step is on.
RATIOS = (0.27, 0.43, 0.62, 0.77, 0.794, 0.815, 0.86, 0.93, 1.0, 1.07, 1.14, 1.193, 1.22, 1.27, 1.44, 2.3)
LARGE_RATIOS = (30.0, 1e4)
SHORT_BATCHES = 6
NOTE = "The records are made up, and their terminated and truncated are noise."


def clipped_terms(ratios: list[float], clip: float, target: float) -> dict[str, list[Any]]:
    """Return for each ratio the two terms of the objective, the smaller one, and whether that is the constant one."""
    limited = [min(max(ratio, 1 - clip), 1 + clip) for ratio in ratios]
    flat = [ratio > 1 + clip if target > 0 else ratio < 1 - clip for ratio in ratios]
    return {
        "unclipped": [ratio * target for ratio in ratios],
        "clipped": [ratio * target for ratio in limited],
        "minimum": [(b if is_flat else a) * target for a, b, is_flat in zip(ratios, limited, flat, strict=True)],
        "flat": flat,
    }


def allowed_loss(theta: np.ndarray, records: Records, method: str, clip: float) -> float | OneOf:
    """Return the loss, or both losses if it matters whether rewards in padding count toward earlier targets."""
    without, counted = (
        -_terms_and_targets(theta, records, method, clip, counts_padding)[0].sum() for counts_padding in (False, True)
    )
    return without if math.isclose(without, counted, abs_tol=1e-12) else OneOf(without, counted)


def _terms_and_targets(
    theta: np.ndarray, records: Records, method: str, clip: float = 0.2, counts_padding: bool = False
) -> np.ndarray:
    """Return a row of the live steps' terms and a row of their targets, both divided by the number of episodes."""
    table, live, steps = log_probabilities(theta), np.array(records["active"]), []
    for t, episode in np.argwhere(live):
        later = [u for u in range(t, len(live)) if counts_padding or live[u, episode]]
        target = sum(records["reward"][u][episode] for u in later)
        logp = table[records["observation"][t][episode], records["action"][t][episode]]
        if method == "ppo":
            ratio = math.exp(logp - records["old_logp"][t][episode])
            steps.append((clipped_terms([ratio], clip, target)["minimum"][0], target))
        else:
            steps.append((logp * target, target))
    return np.asarray(np.transpose(steps) / live.shape[1])


def single_steps(rng: Rng, theta: np.ndarray, ratios: tuple[float, ...], **options: Any) -> Cases:
    """Yield a case of one step for each ratio, with a positive and with a negative reward."""
    table = log_probabilities(theta)
    for ratio in ratios:
        # With a positive reward, a right formula may subtract a huge ratio from itself, and keep its rounding error.
        rewards = (1.5, -0.75) if ratio < 100 else (-0.75,)
        for reward in rewards:
            cell, action = rng.choice(np.argwhere(table < math.log(ratio)))  # The old chance has to be below 1.
            step = {"observation": cell, "action": action, "reward": reward, "active": True}
            step |= {
                "old_logp": round(table[cell, action] - math.log(ratio), 6),
                "terminated": False,
                "truncated": True,
            }
            records = {key: np.array([[value]]) for key, value in step.items()}
            case = with_tolerance({"theta": theta, "records": records, **options})
            case.note = f"The ratio of this step is {ratio:g}." if options["method"] == "ppo" else None
            yield case


def short_episodes(rng: Rng, theta: np.ndarray, padding: str = "unpaid", **options: Any) -> Cases:
    """Yield cases of two episodes and three steps.

    `padding` is "unpaid", "paid" or "cancelling": paid with rewards that add up to 0, which leaves one right gradient.
    """
    for number in range(SHORT_BATCHES):
        records = _episodes(rng, theta, [3, 1 + number % 2], is_padding_paid=padding != "unpaid")
        if padding == "cancelling":
            records["reward"][-1] -= records["reward"].sum(axis=0, where=~records["active"])
        yield with_tolerance({"theta": theta, "records": records, **options})


def long_episodes(rng: Rng, theta: np.ndarray, **options: Any) -> Arguments:
    """Return a case of five episodes and ten steps."""
    lengths = [10, *(whole(rng, 1, 9) for _ in range(4))]
    return with_tolerance({"theta": theta, "records": _episodes(rng, theta, lengths), **options})


def unusual_rewards(case: Arguments) -> Cases:
    """Yield the case with rewards of 0 on live steps, and with very small and very large rewards."""
    for edge in (*edges.zeros(case, "records.reward"), *edges.scaled(case, "records.reward")):
        yield with_tolerance(edge)


def as_edges(cases: Cases) -> Cases:
    """Yield the cases as edge cases, so that a second fault which shows in them alone does not hide a name."""
    for case in cases:
        edge = with_tolerance(edges.EdgeCase(case))
        edge.note = getattr(case, "note", None)
        yield edge


def with_tolerance(arguments: Arguments) -> edges.AnnotatedCase:
    """Return the case with a tolerance that grows with the terms, since their rounding errors stay when they cancel."""
    case = arguments if isinstance(arguments, edges.AnnotatedCase) else edges.AnnotatedCase(arguments)
    terms, targets = _terms_and_targets(**case)
    # The relative tolerance covers the part that does not cancel.
    widened = case.scale + np.abs([terms, targets]).sum() - abs(terms.sum())
    case.scale = float(f"{widened:.2g}")
    return case


def _episodes(rng: Rng, theta: np.ndarray, lengths: list[int], is_padding_paid: bool = False) -> Records:
    shape = max(lengths), len(lengths)
    live = np.arange(shape[0])[:, None] < lengths
    cells = np.where(live, rng.integers(3, size=shape), rng.choice([3, 3, 1], len(lengths)))
    actions, old_logp = rng.integers(2, size=shape), np.array(uniform(rng, -1.2, -0.2, *shape))
    for t, episode in np.argwhere(live):
        logp = log_probabilities(theta)[cells[t, episode], actions[t, episode]]
        ratio = rng.choice([ratio for ratio in RATIOS if logp <= math.log(ratio)])
        old_logp[t, episode] = round(logp - math.log(ratio), 6)
    rewards = rng.choice([-1, 1], shape) * np.array(uniform(rng, 0.1, 1.1, *shape))
    return {
        "observation": cells,
        "action": actions,
        "reward": np.where(live | is_padding_paid, rewards, 0.0),
        "active": live,
        "old_logp": old_logp,
        "terminated": rng.random(shape) < 0.4,
        "truncated": rng.random(shape) < 0.4,
    }
