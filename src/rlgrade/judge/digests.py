"""Checks of a function that turns its arguments into a text which stands for them. They fix no way of doing so."""

import re
from typing import Any

from rlgrade.judge.cases import Arguments, described, observe
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure, show

LONG_BYTES = 300_000


def require_repeatable(run: Run[Any], function: str, arguments: Arguments, mistake: str) -> None:
    """It is a text, and the same one in a second call and in another process."""
    seen = observe(run, function, arguments)
    if not isinstance(first := seen["result"].plain(), str) or re.fullmatch(r"<\w+>", first):
        raise Failure(f"{function} should return a str.", input=seen.call, got=show(first))
    if changed := seen["changed"].texts():
        summary = f"{function} changed its argument {' and '.join(changed)}."
        raise Failure(summary, input=seen.call).named("argument_changed")
    for probe, where in (("call_each", "in a second call"), ("call_elsewhere", "in a new process")):
        if (again := run.probe(probe, seen.call, function=function, calls=[arguments])[0].plain()) != first:
            summary = f"{function} gives another result {where}."
            raise Failure(summary, input=seen.call, first=show(first), then=show(again)).named(mistake)


def require_blind_to_order(run: Run[Any], function: str, arguments: Arguments, mistake: str) -> None:
    turned = {name: _backwards(value) for name, value in arguments.items()}
    one, other = _results(run, function, [arguments, turned])
    if one != other:
        calls = {"input": described(function, arguments), "and": described(function, turned)}
        raise Failure(f"{function} gives two results for equal dicts.", **calls).named(mistake)


def require_apart(
    run: Run[Any], function: str, base: Arguments, mistake: str | None, *pairs: tuple[Arguments, Arguments]
) -> None:
    """Each pair is two sets of changes to `base`, which must give two results."""
    for changes in pairs:
        one, other = _results(run, function, [base | change for change in changes])
        if one == other:
            shown = [described("", part) for part in _differing(*(base | change for change in changes))]
            shown = [text if len(text) < 2000 else f"{LONG_BYTES:,} bytes, of which one differs" for text in shown]
            details = {"input": described(function, base), "with": shown[0], "or with": shown[1], "got": show(one)}
            raise Failure(f"{function} gives one result for two different inputs.", **details).named(mistake)


def long_bytes(name: str, place: int) -> tuple[Arguments, Arguments]:
    """Two values of an argument that differ in one byte, far from either end."""
    return {name: repr(b"w" * LONG_BYTES)}, {name: repr(b"w" * place + b"x" + b"w" * (LONG_BYTES - place - 1))}


def _differing(one: Arguments, other: Arguments) -> list[Arguments]:
    """Without what the two share, in the arguments and in the dicts among them."""

    def own(ours: Arguments, theirs: Arguments) -> Arguments:
        return {key: value for key, value in ours.items() if theirs.get(key, ...) != value}

    return [
        {name: own(value, b[name]) if isinstance(value, dict) else value for name, value in own(a, b).items()}
        for a, b in ((one, other), (other, one))
    ]


def _results(run: Run[Any], function: str, calls: list[Arguments]) -> list[Any]:
    seen = run.probe_again("call_each", described(function, calls[0])[:2000], function=function, calls=calls)
    return [seen[index].plain() for index in range(len(calls))]


def _backwards(value: Any) -> Any:
    if isinstance(value, list):
        return [_backwards(item) for item in value]
    return {key: _backwards(value[key]) for key in reversed(value)} if isinstance(value, dict) else value
