"""The probes behind every exercise: call a learner's function on one case, once or for many random draws."""

from importlib import import_module
from types import ModuleType
from typing import Any

from rlgrade.worker.exercises.target import Target
from rlgrade.worker.learner import Learner


def call_exercise(
    learner: Learner, how: dict[str, Any], arguments: dict[str, Any], gradients: list[str], expected_error: str | None
) -> dict[str, Any]:
    """Return the result, its gradients into the named arguments, and the arguments that the call changed.

    Any exception but the expected one passes through, so that it is reported with the learner's line.
    """
    target = Target.of(learner, how, arguments)
    try:
        return dict(_caller_for(how["library"]).call(target, arguments, gradients))
    except NotImplementedError:
        raise
    except Exception as error:
        if expected_error in [kind.__name__ for kind in type(error).__mro__]:
            return {"raises": expected_error}
        raise


def draw_exercise(learner: Learner, how: dict[str, Any], arguments: dict[str, Any], seed: int, count: int) -> Any:
    """Return an array with a row for each of `count` calls, which differ in their source of randomness alone."""
    target = Target.of(learner, how, arguments)
    return _caller_for(how["library"]).draw(target, arguments, seed, count)


def _caller_for(library: str) -> ModuleType:
    # Imported on first use, so that an exercise without tensors starts neither JAX nor PyTorch.
    return import_module(f"{__name__}.with_{library}")
