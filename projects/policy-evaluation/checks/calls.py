"""A clause that every function has: its defaults."""

from typing import Any

from rlgrade.judge.calls import same
from rlgrade.judge.failure import Failure, show

from .inputs import Run


def require_defaults(run: Run, name: str, required: list[str], defaults: dict[str, Any], **arguments: Any) -> None:
    """A decorator can hide a signature, so one that reads otherwise is judged by what calls do."""
    if run.probe("declared", f"the signature of {name}", name=name, required=len(required), defaults=defaults).flag():
        return
    named = f"{name}({', '.join([*required, show(defaults)])})"
    expected = run.probe(name, named, options=defaults, **arguments)
    for fault, values in (("default", []), ("order", list(defaults.values()))):
        call = f"{name}({', '.join([*required, *map(show, values)])})"
        if not same(run.probe(name, call, options=values, **arguments).value, expected.value):
            summary = f"The {fault} of an optional argument of {name} is not the contract's."
            failure = Failure(summary, input=call, got="another result", expected=f"the result of {named}")
            raise failure.named("other_default" if fault == "default" else "other_argument_order")
