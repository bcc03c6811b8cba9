"""For each function that takes plain numbers: its cases, with what it should give and what known mistakes give."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import arithmetic, bandit, comparing, mistaken_comparing, mistaken_targets, targets
from . import mistaken_arithmetic as mistaken_sums
from .examples import Examples

# The arguments of each loss that get a gradient, and those that must not.
GRADIENTS = {
    "actor_loss": (["log_probs"], ["advantages"]),
    "value_loss": (["values"], ["targets"]),
    "pathwise_loss": (["mean", "log_std"], []),
}
FORMS = mistaken_sums.FORMS | mistaken_targets.FORMS | mistaken_comparing.FORMS


def cases(function: str, seed: int) -> list[dict[str, Any]]:
    """Arguments are pairs, which keep their order in a recording."""
    right = next(getattr(m, function) for m in (arithmetic, targets, bandit, comparing) if hasattr(m, function))
    found = []
    for kind, arguments in getattr(Examples(seed), function)():
        expected = _parts(function, right, arguments)
        followed, held = GRADIENTS.get(function, ([], []))
        expected |= {f"the gradient into {name}": targets.gradient(right, arguments, name) for name in followed}
        expected |= {f"the gradient into {name}": np.zeros(np.shape(arguments[name])) for name in held}
        found.append({"kind": kind, "arguments": list(arguments.items()), "expected": expected})
    return found


def mistaken(function: str, seed: int) -> dict[str, list[list[dict[str, Any]]]]:
    """For each mistake and each of its forms, a result for each case."""
    examples = [arguments for _, arguments in getattr(Examples(seed), function)()]
    return {
        name: [[_parts(function, form, arguments) for arguments in examples] for form in forms]
        for name, forms in FORMS[function].items()
    }


def _parts(function: str, compute: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        result = compute(**arguments)
    if function == "summarise":
        return {f"the {name}": value for name, value in result.items()}
    if function == "normalise":
        return {f"task {task!r}": runs for task, runs in result.items()}
    if function == "collect_runs":
        scores = {f"the sorted scores of {task!r}": np.sort(runs) for task, runs in result[0].items()}
        return scores | {"the number of failed runs": result[1]}
    return {"the loss" if function in GRADIENTS else "the result": result}
