"""Holding a function against the oracle's table of cases for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlgrade.judge.check import Subject
from rlgrade.judge.failure import Failure, differs, first, show
from rlgrade.judge.probe_result import ProbeResult

from .inputs import Run

PROBES = dict.fromkeys(("gae", "double_dqn_targets"), "targets")
PROBES |= dict.fromkeys(("actor_loss", "value_loss", "pathwise_loss"), "loss")
TOLERANCE = 2e-5


@dataclass
class Case:
    """`expected` holds each part of the result, by the words that a finding uses for it."""

    function: str
    kind: str
    arguments: dict[str, Any]
    expected: dict[str, Any]

    def observe(self, run: Run, **options: bool) -> ProbeResult:
        shown = {"critic" if name == "aims" else name: value for name, value in self.arguments.items()}
        call = f"{self.function}({show(shown)})".replace("critic=", "critic=minus the squared distance from ")
        call += ", with NumPy arrays for lists" * bool(options)
        probe = PROBES.get(self.function, "call")
        return run.probe(probe, call, function=self.function, arguments=self.arguments, **options)


def cases(run: Run, subject: Subject) -> list[Case]:
    table = run.ask("cases", function=subject.function, seed=run.inputs.cases)
    return [Case(subject.function, row["kind"], dict(row["arguments"]), row["expected"]) for row in table]


def far(got: Any, expected: Any) -> np.ndarray:
    return differs(got, expected, TOLERANCE * (1 + np.abs(expected)))


def require(run: Run, subject: Subject, kind: str, *parts: str, **options: bool) -> None:
    """The function gives these parts of the result, or all, for each case of a kind, and changes no argument."""
    chosen = [case for case in cases(run, subject) if case.kind == kind]
    assert chosen, f"{subject.function} has no case of the kind {kind!r}"
    for case in chosen:
        seen = case.observe(run, **options)
        for part in parts or case.expected:
            what, expected = f"{part[0].upper()}{part[1:]} of {subject.function}", np.array(case.expected[part], float)
            what = f"In {subject.function}'s result, {part}" if part not in ("the result", "the loss") else what
            got = seen["parts"][part].array(what, expected.shape)
            if (index := first(far(got, expected))) is not None:
                place = f" at index {list(index)}" if got.size > 12 else ""
                got, expected = (got[index], expected[index]) if place else (got, expected)
                raise Failure(f"{what} is wrong{place}.", input=seen.call, got=show(got), expected=show(expected))
        if changed := seen["changed"].texts():
            summary = f"{subject.function} changed its argument {' and '.join(changed)}."
            raise Failure(summary, input=seen.call).named("argument_changed")
