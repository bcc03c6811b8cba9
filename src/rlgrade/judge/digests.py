"""Checks of a function that returns a digest or a key for its arguments. They leave the method to the learner.

Arguments are JSON data or bytes. Bytes may also be given as their literal, which is what `repr` returns.
"""

import math
import random
import re
from itertools import zip_longest
from typing import Any

from rlgrade.exercises.edges import with_keys_reversed
from rlgrade.judge.check import Run
from rlgrade.judge.failure import Failure, show

Arguments = dict[str, Any]
LONG_BYTES = 300_000
SHOWN_LENGTH = 2000
# Enough to see nearly every character of base 64 in each place.
SAMPLES = 400


def require_repeatable(run: Run[Any], function: str, arguments: Arguments, mistake: str) -> None:
    """Require a text, and the same one in a second call and in another process."""
    call = _described(function, arguments)
    sent = _sendable(arguments)
    seen = run.probe("call", call, function=function, arguments=sent)
    first = seen["result"].plain()
    if not isinstance(first, str) or re.fullmatch(r"<\w+>", first):
        raise Failure(f"{function} should return a str.", input=call, got=show(first))
    changed = seen["changed"].texts()
    if changed:
        summary = f"{function} changed its argument {' and '.join(changed)}."
        raise Failure(summary, input=call).named("argument_changed" if "argument_changed" in run.mistakes else None)
    for probe, where in (("call_each", "in a second call"), ("call_elsewhere", "in a new process")):
        again = run.probe(probe, call, function=function, calls=[sent])[0].plain()
        if again != first:
            summary = f"{function} gives another result {where}."
            raise Failure(summary, input=call, first=show(first), then=show(again)).named(mistake)


def require_blind_to_order(run: Run[Any], function: str, arguments: Arguments, mistake: str) -> None:
    """Require the same text when every dict among the arguments lists its keys backwards."""
    turned = {name: with_keys_reversed(value) for name, value in arguments.items()}
    one, other = _results(run, function, [arguments, turned])
    if one != other:
        calls = {"input": _described(function, arguments), "and": _described(function, turned)}
        raise Failure(f"{function} gives two results for equal dicts.", **calls).named(mistake)


def require_apart(
    run: Run[Any], function: str, base: Arguments, mistake: str | None, *pairs: tuple[Arguments, Arguments]
) -> None:
    """Require two different texts for each pair. A pair is two dicts of arguments that replace those in `base`."""
    for changes, other_changes in pairs:
        first, second = base | changes, base | other_changes
        one, other = _results(run, function, [first, second])
        if one == other:
            details = _differences(first, second) | {"got": show(one)}
            summary = f"{function} gives one result for two different inputs."
            raise Failure(summary, input=_described(function, base), **details).named(mistake)


def require_bits(run: Run[Any], function: str, base: Arguments, name: str, bits: int, mistake: str | None) -> None:
    """Require the text to be able to hold `bits` bits of the argument `name`, which is bytes.

    Over many random values, each place in the text adds log2 of the number of characters that are seen there.
    """
    draws = random.Random(0)
    calls = [base | {name: draws.randbytes(32)} for _ in range(SAMPLES)]
    texts = [str(text) for text in _results(run, function, calls)]
    room = sum(math.log2(len(set(place))) for place in zip_longest(*texts))
    # A sample misses some characters of a large alphabet, so leave a margin.
    if room < bits * 0.9:
        raise Failure(
            f"The result of {function} keeps too little of {name} to tell all inputs apart.",
            input=f"{_described(function, base)}, with {SAMPLES} random values of {name}",
            got=f"about {room:.0f} bits that change, as in {texts[0][:100]!r}",
            expected=f"at least {bits} bits",
        ).named(mistake)


def long_bytes(name: str, place: int) -> tuple[Arguments, Arguments]:
    """Return a pair for `require_apart`: two long values of an argument that differ in the byte at `place` alone."""
    return {name: b"w" * LONG_BYTES}, {name: b"w" * place + b"x" + b"w" * (LONG_BYTES - place - 1)}


def _differences(first: Arguments, second: Arguments) -> dict[str, str]:
    """Return the lines of a finding that say how two sets of arguments differ."""
    ours, theirs = _only_in(first, second), _only_in(second, first)
    if max(len(_shown(ours)), len(_shown(theirs))) < SHOWN_LENGTH:
        return {"with": _shown(ours), "or with": _shown(theirs)}
    return {"with": f"two values of {' and '.join(ours)} that have {LONG_BYTES:,} bytes, of which one differs"}


def _only_in(ours: Arguments, theirs: Arguments) -> Arguments:
    """Return what `ours` does not share with `theirs`, in the arguments and in the dicts among them."""
    return {
        name: _unshared(value, theirs[name]) if isinstance(value, dict) else value
        for name, value in _unshared(ours, theirs).items()
    }


def _unshared(ours: Arguments, theirs: Arguments) -> Arguments:
    return {key: value for key, value in ours.items() if key not in theirs or theirs[key] != value}


def _results(run: Run[Any], function: str, calls: list[Arguments]) -> list[Any]:
    call = _described(function, calls[0])[:SHOWN_LENGTH]
    seen = run.probe_again("call_each", call, function=function, calls=[_sendable(one) for one in calls])
    return [seen[index].plain() for index in range(len(calls))]


def _sendable(arguments: Arguments) -> Arguments:
    """Replace bytes by their literal, which is how the probes `call` and `call_each` take them."""
    return {name: _literal(value) if isinstance(value, bytes) else value for name, value in arguments.items()}


def _literal(content: bytes) -> str:
    # The probes look for b', and repr changes to double quotes for bytes that hold only single ones.
    return repr(b'"' + content).replace('"', "", 1)


def _described(function: str, arguments: Arguments) -> str:
    return f"{function}({_shown(arguments)})"


def _shown(arguments: Arguments) -> str:
    """Return the arguments as a learner would type them, with no quotes around a literal of bytes."""
    return re.sub(r'"(b\'[^"]*)"', r"\1", show(arguments))
