"""Calling a learner's function on an exercise's case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlgrade.exercises.tables import ExerciseSpec, Outcome
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure, Raised, Unreadable
from rlgrade.judge.probe_result import ProbeResult
from rlgrade.worker.values import decode

DRAWS = 8000
SHOWN_ITEMS = 12
SHOWN_CHARACTERS = 200
# The options that a worker needs to make the call.
HOW = {"positional", "library", "jit", "static", "draws", "through"}


@dataclass(frozen=True)
class Observation:
    """How a call ended. `error` is the finding for an exception that was not expected, or an unreadable result."""

    call: str
    outcome: Outcome
    changed: tuple[str, ...] = ()
    error: Failure | None = None

    @property
    def result(self) -> Any:
        """The result as JSON data, or for a random function an array with a row for each draw."""
        return self.outcome.result


def observe(
    run: Run[Any],
    spec: ExerciseSpec,
    arguments: dict[str, Any],
    gradients: Iterable[str] = (),
    expected_error: str | None = None,
) -> Observation:
    """Call the function with encoded arguments. For a random one, the result is an array with a row for each draw."""
    if spec.through:
        run.require_probe(spec.through)
    call = describe_call(spec, arguments)
    request = {"how": spec.model_dump(include=HOW) | {"function": spec.function}, "arguments": arguments}
    try:
        if spec.draws:
            seen = run.probe("draw_exercise", call, **request, seed=run.inputs.cases % 2**30, count=DRAWS)
            return Observation(call, Outcome(result=_draws(seen)))
        # PyTorch tracks gradients during the call itself, so every call is made as a training loop would make it.
        names = list(spec.gradients if spec.library == "torch" else gradients)
        seen = run.probe("call_exercise", call, **request, gradients=names, expected_error=expected_error)
    except Raised as error:
        kind = "ValueError" if error.is_refusal else error.kind or "an exception"
        return Observation(call, Outcome(raises=kind, is_accident=not error.is_refusal), error=error)
    except Unreadable as error:
        return Observation(call, Outcome(raises="Malformed", is_accident=True), error=error)
    if expected_error and "raises" in seen:
        return Observation(call, Outcome(raises=expected_error))
    arrived = {name: seen["gradients"][name].plain() for name in names}
    changed = tuple(name for name in seen["changed"].texts() if name not in spec.may_change)
    return Observation(call, Outcome(result=seen["result"].plain(), gradients=arrived), changed)


def describe_call(spec: ExerciseSpec, encoded: dict[str, Any]) -> str:
    """Return a call as a learner would type it."""
    arguments = decode(encoded)
    parts = [f"{name}={literal(value)}" for name, value in arguments.items()]
    if spec.draws:
        return f"{spec.function}({', '.join([spec.draws, *parts])}) for {DRAWS} draws"
    call = f"{spec.function}({', '.join(parts)})"
    arrays = [name for name, data in encoded.items() if "'$numbers'" in repr(data)]
    return f"{call}, with NumPy arrays in {' and '.join(arrays)}" if arrays and spec.library == "numpy" else call


def literal(value: Any, digits: int = 12) -> str:
    """Return a value as Python source, with lists for arrays, and cut short if it is long."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {literal(item, digits)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = [literal(item, digits) for item in value[:SHOWN_ITEMS]]
        text = ", ".join([*items, "..."] if len(value) > SHOWN_ITEMS else items)
        return f"({text})" if isinstance(value, tuple) else f"[{text}]"
    text = repr(float(f"{value:.{digits}g}") + 0.0 if isinstance(value, float) else value)
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."


def _draws(seen: ProbeResult) -> np.ndarray:
    """Return the draws in their own type, after checking that there is a row for each."""
    seen.array("The results", (DRAWS, *seen.array("The results", None).shape[1:]))
    return np.asarray(seen.value)
