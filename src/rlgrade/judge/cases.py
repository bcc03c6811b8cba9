"""Tables of cases, for courses that were written against `rlgrade.judge.cases`.

Write a new project with `rlgrade.author`. Nothing in the engine or in the built-in course uses this module.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rlgrade.exercises.compare import TOLERANCE as TOLERANCE
from rlgrade.exercises.compare import Comparer
from rlgrade.judge.check import Check, Run, Subject
from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure, Raised, Unreadable, show
from rlgrade.judge.probe_result import ProbeResult
from rlgrade.judge.signs import sole

REFUSED, BROKEN = "raises ValueError", "raises another error"
Arguments = dict[str, Any]
Function = Callable[..., Any]


@dataclass
class Tables:
    """The oracle's side. `examples(seed)` has a method for each function, which yields (kind, arguments).

    `right` has the functions, and `forms` gives for each the mistakes and what they compute instead.
    """

    examples: Callable[[int], Any]
    right: Mapping[str, Function]
    forms: Mapping[str, Mapping[str, list[Function]]]

    def cases(self, function: str, seed: int) -> list[list[Any]]:
        """Return [kind, arguments, result] for each case. Arguments are pairs, which keep their order."""
        found = self._examples(function, seed)
        return [[kind, list(given.items()), _outcome(self.right[function], given)] for kind, given in found]

    def mistaken(self, function: str, seed: int) -> dict[str, list[list[Any]]]:
        """Return, for each form of each mistake, its result in every case."""

        def result(form: Function, given: Arguments) -> Any:
            with suppress(ArithmeticError, LookupError, TypeError), np.errstate(all="ignore"):
                return _outcome(form, given)
            return BROKEN

        forms, found = self.forms.get(function, {}), self._examples(function, seed)
        return {name: [[result(form, given) for _, given in found] for form in forms[name]] for name in forms}

    def _examples(self, function: str, seed: int) -> list[tuple[str, Arguments]]:
        return list(getattr(self.examples(seed), function)())


def slips(function: Function, **mistakes: tuple[str, ...] | str) -> dict[str, list[Function]]:
    """Return the forms of each mistake, from a function whose first argument says which slip to make."""
    listed = {name: (some,) if isinstance(some, str) else some for name, some in mistakes.items()}
    return {name: [partial(function, slip) for slip in some] for name, some in listed.items()}


def _outcome(function: Function, arguments: Arguments) -> Any:
    try:
        return function(*arguments.values())
    except ValueError:
        return REFUSED


def described(function: str, arguments: Arguments) -> str:
    """Return a call as a learner would type it."""
    return re.sub(r'"(b\'[^"]*)"', r"\1", f"{function}({show(arguments)})")


def observe(run: Run[Any], function: str, arguments: Arguments) -> ProbeResult:
    """Call the learner's function through the probe `call`."""
    return run.probe("call", described(function, arguments), function=function, arguments=arguments)


def trusted(run: Run[Any], function: str, **arguments: Any) -> Any:
    """Return what a function should give for a learner's own data, given in the contract's order.

    Grading asks the oracle. No recording can hold that, so the preview asks their own, checked function.
    """
    if run.answers.live:
        return run.ask(function, **arguments)
    return observe(run, function, arguments)["result"].plain()


def require(run: Run[Any], subject: Subject, kind: str, *keys: str) -> None:
    """Require the right result, or these of its keys, for each case of a kind, and that no argument changes."""
    function = subject.function
    chosen = [(dict(given), expected) for one, given, expected in cases_of(run, function) if one == kind]
    assert chosen, f"{function} has no case of the kind {kind!r}"
    for arguments, expected in chosen:
        if expected == REFUSED:
            _require_refusal(run, function, arguments)
            continue
        seen = observe(run, function, arguments)
        if found := mismatch(seen["result"].plain(), {key: expected[key] for key in keys} or expected):
            place, got, wanted = found
            where = f" at {place}" if place else ""
            raise Failure(f"The result of {function} is wrong{where}.", input=seen.call, got=got, expected=wanted)
        if changed := seen["changed"].texts():
            summary = f"{function} changed its argument {' and '.join(changed)}."
            raise Failure(summary, input=seen.call).named("argument_changed")


def mismatch(got: Any, expected: Any, place: str = "") -> tuple[str, str, str] | None:
    """Return the first place at which a result is not the expected one, and what each has there."""
    found = Comparer().difference(got, expected)
    if found is None:
        return None
    return place + "".join(f"[{key!r}]" for key in found.keys), _shown(found.got), _shown(found.expected)


def diagnose(run: Run[Any], check: Check, failure: Failure) -> Failure | None:
    """Name the one mistake that gives what the function gives, in every case where neither of them breaks."""
    function = check.subject.function
    table = cases_of(run, function)
    results = [result_of(run, function, dict(given)) for _, given, _ in table]
    wrong = [bool(mismatch(got, expected)) for got, (_, _, expected) in zip(results, table, strict=True)]

    def fits(form: list[Any]) -> bool:
        rows = [row for row in zip(results, form, wrong, strict=True) if not _is_broken(row[0]) or not row[2]]
        compared = [(got, one, is_wrong) for got, one, is_wrong in rows if not _is_broken(one)]
        return any(is_wrong for *_, is_wrong in compared) and not any(mismatch(got, one) for got, one, _ in compared)

    mistaken = run.ask("mistaken", function=function, seed=run.inputs.cases)
    return named(failure, **sole({name: any(map(fits, forms)) for name, forms in mistaken.items()}))


def cases_of(run: Run[Any], function: str) -> list[list[Any]]:
    """Return the oracle's table for a function."""
    return list(run.ask("cases", function=function, seed=run.inputs.cases))


def _require_refusal(run: Run[Any], function: str, arguments: Arguments) -> None:
    try:
        seen = observe(run, function, arguments)
    except Raised as error:
        if error.is_refusal:
            return
        error.details["expected"] = "ValueError"
        raise error.named("refused_by_assert" if error.kind == "AssertionError" else None) from None
    got = _shown(seen["result"].plain())
    raise Failure(f"{function} accepted what it should refuse.", input=seen.call, got=got, expected="ValueError")


def result_of(run: Run[Any], function: str, arguments: Arguments) -> Any:
    """Return what the function gives, or how it fails to."""
    try:
        return observe(run, function, arguments)["result"].plain()
    except (Raised, Unreadable) as error:
        return REFUSED if isinstance(error, Raised) and error.is_refusal else BROKEN


def _is_broken(value: Any) -> bool:
    """Return whether a result is an error or holds NaN. A division by zero is one or the other, by the style."""
    if isinstance(value, dict | list):
        return any(map(_is_broken, value.values() if isinstance(value, dict) else value))
    return bool(value == BROKEN) or (isinstance(value, float) and not math.isfinite(value))


def _shown(value: Any) -> str:
    return show([value])[1:-1][:500]
