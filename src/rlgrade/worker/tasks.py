"""Running the functions of a learner's assessment.py: with the model, with a planted fault, or without the model."""

import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from rlgrade.worker.learner import Learner, Malformed

FILE = "assessment.py"


class Withheld(BaseException):
    """Not an Exception, so that `except Exception` around a call to the model does not hide it."""


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """The probe for a project that has none of this name, and so plants no faults."""
    return run_task(learner, name, conditions)


def environment(learner: Learner, **more: str) -> dict[str, Any]:
    """What evidence records of where it was made. A project's probe of this name adds its libraries."""
    values = {"python": platform.python_version(), "numpy": np.__version__, **more}
    return values | {"names": list(values)}


def run_task(learner: Learner, name: str, conditions: dict[str, Any], *given: Any, **replaced: Any) -> dict[str, Any]:
    """A task's evidence as plain JSON, and the files that it was made with. `given` are further arguments for it."""
    with learner.with_model(**replaced) as model:
        evidence = _function(learner, name)(model, conditions, *given)
        files = [learner.relative(module.__file__ or "") for module in learner.modules().values()]
    return {"evidence": plain(evidence), "files": files}


def run_alone(learner: Learner, function: str, calls: list[list[Any]], libraries: list[str]) -> dict[str, Any]:
    """Call a function once for each argument list, with the model and the named libraries out of its reach."""
    used: list[str] = []

    def refuse(what: str) -> NoReturn:
        used.append(what)
        raise Withheld(f"{function} must work without {what}")

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if event == "call" and package in libraries:
            refuse(package)
        if event == "call" and frame.f_code.co_filename == learner.model.__file__:
            refuse("the model")

    def withheld(*args: Any, **kwargs: Any) -> NoReturn:
        refuse("the model")

    names = [name for name, value in vars(learner.model).items() if callable(value) and not name.startswith("__")]
    with learner.with_model(**dict.fromkeys(names, withheld)):
        alone = _function(learner, function)
        sys.setprofile(watch)
        try:
            results = [alone(*arguments) for arguments in calls]
        finally:
            sys.setprofile(None)
    if used:
        refuse(used[0])
    return {"results": plain(results)}


def _function(learner: Learner, name: str) -> Any:
    function = getattr(learner.load(FILE, "assessment"), name, None)
    if not callable(function):
        raise Malformed(f"{FILE} has no function named {name}")
    return function


def plain(value: Any) -> Any:
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, Fraction | Decimal):
        return float(value)
    with suppress(TypeError, ValueError):
        if (array := np.asarray(value)).dtype.kind in "biufU":
            return array.tolist()
        if array.dtype.kind == "O" and array.ndim:  # Such as numbers with None among them.
            return plain(array.tolist())
    # Harmless under an extra key. Under a required one, the judge names the key.
    return f"<{type(value).__name__}>"
