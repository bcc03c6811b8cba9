"""Stage 1: how much each sample counts, by weights and by masks."""

from math import inf, nan
from typing import Any

import numpy as np

from rlgrade.author import Cases, Rng, edges, exercise, shuffled, uniform

from .shared import Forms

MASKS = "rl-05#Which positions count"
NOT_CHOSEN = ("prompt", "tool", "padding")


@exercise(stage=1, lesson="rl-05#Effective sample size")
def effective_sample_size(weights: list[float]) -> float:
    if not weights or min(weights) < 0 or max(weights) == 0:
        raise ValueError
    # By the weights' coefficient of variation.
    return float(len(weights) / (1 + np.var(weights) / np.mean(weights) ** 2))


@effective_sample_size.cases
def sample_size_is_the_ratio_of_squares(rng: Rng) -> Cases:
    """The effective sample size is the square of the weights' sum, over the sum of their squares."""
    for weights in ([1, 1, 8], uniform(rng, 0.1, 5, 6), uniform(rng, 0.1, 0.9, 1), [0, *uniform(rng, 2, 5, 2), 0]):
        yield {"weights": weights}
    yield from edges.ties({"weights": uniform(rng, 1, 5, 4)}, "weights")


@effective_sample_size.cases
def sample_size_ignores_scale(rng: Rng) -> Cases:
    """Weights may have any scale from 1e-9 to 1e9."""
    for scale in (1e-9, 1e9):
        yield {"weights": [float(f"{weight * scale:.3g}") for weight in uniform(rng, 1, 6, 4)]}


@effective_sample_size.cases(mistake="bad_weights_accepted")
def sample_size_refuses_bad_weights(rng: Rng) -> Cases:
    """effective_sample_size raises ValueError if a weight is negative, or none is positive."""
    for weights in ([2.0, -0.5], [0.0, 0.0], [], [-0.5, 2.0], [2e-9, -1e-9]):
        yield {"weights": weights}


@effective_sample_size.mistake(
    "The result is a share of the sample, not a number of samples.", hint="What should five equal weights give?"
)
def size_as_a_share(weights: list[float]) -> Any:
    return effective_sample_size(weights) / len(weights)


@effective_sample_size.mistake(
    "The formula holds only for weights that add up to 1.",
    hint="Double every weight. Has the sample become any better or worse?",
)
def weights_assumed_normalised(weights: list[float]) -> Any:
    return 1 / np.square(weights).sum()


@effective_sample_size.mistake(
    "A square or the division is the wrong way round.",
    hint="Equal weights should give their number, and one dominant weight about 1, at any scale.",
)
def square_misplaced(weights: list[float]) -> Forms:
    yield np.sum(weights) / np.square(weights).sum()
    yield 1 / effective_sample_size(weights)


@effective_sample_size.mistake(
    "A constant in the denominator outweighs small weights.",
    hint="How large are the squares of weights near 1e-9? The case that a guard is for raises an error here.",
)
def guard_swamps_small_weights(weights: list[float]) -> Forms:
    for guard in (1e-6, 1e-8, 1e-12, 1e-15):
        yield np.sum(weights) ** 2 / (np.square(weights).sum() + guard)


def mask_of(roles: list[str], *counted: str) -> np.ndarray:
    return np.isin(roles, counted).astype(float)


@exercise(stage=1, lesson=MASKS)
def loss_mask(roles: list[str]) -> Any:
    if not mask_of(roles, "action", *NOT_CHOSEN).all():
        raise ValueError
    return 1 - mask_of(roles, *NOT_CHOSEN)


@loss_mask.cases
def only_actions_count(rng: Rng) -> Cases:
    """A position counts if the policy chose it, wherever it stands. Prompts, tool results and padding do not."""
    case = {"roles": ["prompt", "action", "tool", "action", "padding"]}
    yield case
    yield {"roles": ["prompt"] * 5 + ["action"] * 4 + ["tool"] * 3 + ["action"] * 5 + ["padding"] * 3}
    yield {"roles": ["padding", *shuffled(rng, ["prompt", "action", "tool"] * 3), "action"]}
    yield {"roles": ["prompt", "padding"]}
    yield from edges.first(case, "roles")
    yield from edges.single({"roles": ["action"]}, "roles")


@loss_mask.cases(mistake="unknown_role_accepted")
def mask_refuses_other_roles(rng: Rng) -> Cases:
    """A role other than 'prompt', 'action', 'tool' and 'padding' raises ValueError."""
    case = {"roles": ["prompt", "action", "actoin"]}
    yield case
    yield from edges.first(case, "roles")
    yield {"roles": ["action", "padding", ""]}


@loss_mask.mistake(
    "Tool results count toward the loss.", hint="They stand in the middle of the policy's turn. Who wrote them?"
)
def tool_results_counted(roles: list[str]) -> Any:
    return mask_of(roles, "action", "tool")


@loss_mask.mistake("The prompt counts toward the loss.", hint="The policy read it. Did it choose it?")
def prompt_counted(roles: list[str]) -> Forms:
    yield mask_of(roles, "action", "prompt")
    yield mask_of(roles, "action", "prompt", "tool")


@loss_mask.mistake(
    "Padding counts toward the loss.", hint="Should a record's loss depend on the length of the longest one beside it?"
)
def padding_counted(roles: list[str]) -> Forms:
    yield mask_of(roles, "action", "padding")
    yield mask_of(roles, "action", "padding", "tool")


@loss_mask.mistake(
    "The mask marks the positions that do not count.", hint='Libraries differ on this. Here, true means "keep".'
)
def mask_inverted(roles: list[str]) -> Any:
    return 1 - loss_mask(roles)


@loss_mask.mistake(
    "Actions after the first tool result do not count.", hint="The policy goes on choosing once the tool has answered."
)
def later_actions_lost(roles: list[str]) -> Any:
    return np.where(mask_of(roles, "tool").cumsum() > 0, 0.0, loss_mask(roles))


@exercise(stage=1, lesson=MASKS)
def masked_mean(values: list[float], mask: list[bool]) -> float:
    return float(np.mean(values, where=np.array(mask, bool))) if any(mask) else 0.0


@masked_mean.cases
def mean_is_over_what_counts(rng: Rng) -> Cases:
    """masked_mean is the mean of the values where the mask is 1 or true."""
    case = {"values": uniform(rng, 1, 4, 3), "mask": [True, False, True]}
    yield case
    yield {"values": [0.0, *uniform(rng, -4, -1, 4)], "mask": [1, 0, 0, 1, 1]}
    for edge in (edges.single, edges.first, edges.repeats):
        yield from edge(case, "values", "mask")
    for edge in (edges.zeros, edges.ties, edges.scaled):
        yield from edge(case, "values")


@masked_mean.cases
def mean_ignores_the_rest(rng: Rng) -> Cases:
    """Values that do not count may be anything, NaN too."""
    yield {"values": [nan, *uniform(rng, 1, 4, 2), inf], "mask": [False, True, True, False]}


@masked_mean.cases
def mean_of_nothing_is_zero(rng: Rng) -> Cases:
    """If no value counts, the result is 0."""
    case = {"values": uniform(rng, 1, 4, 2), "mask": [False, False]}
    yield case
    yield from edges.empty(case, "values", "mask")


@masked_mean.mistake(
    "The sum is divided by all positions, also those that do not count.",
    hint="Add some padding to a record. Should its mean change?",
)
def mean_over_all_positions(values: list[float], mask: list[bool]) -> Forms:
    yield np.compress(mask, values).sum() / len(values)
    yield np.multiply(values, mask).sum() / len(values)


@masked_mean.mistake(
    "Values are masked by multiplying, so a NaN that does not count spoils the mean.",
    hint="What is 0 times NaN? Select the values that count.",
)
def masked_by_multiplying(values: list[float], mask: list[bool]) -> Forms:
    yield np.multiply(values, mask).sum() / max(sum(mask), 1)
    yield np.multiply(values, mask).sum() / sum(mask)


@masked_mean.mistake("The mask has no effect.", hint="Change a value that does not count. Your result should stay.")
def mask_ignored(values: list[float]) -> Any:
    return sum(values) / len(values)


@masked_mean.mistake(
    "Terms are summed where the contract takes their mean.",
    hint="Repeat every element. A mean over all of them stays as it is.",
    lesson="rl-06#Which way is down",
)
def summed_not_averaged(values: list[float], mask: list[bool]) -> Any:
    return np.compress(mask, values).sum()


@masked_mean.mistake(
    "A mask in which nothing counts leads to a division by zero.",
    hint="A record can be all prompt and padding. The contract gives its mean.",
)
def nothing_to_average(values: list[float], mask: list[bool]) -> Any:
    return np.compress(mask, values).sum() / sum(mask)
