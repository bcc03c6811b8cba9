"""Mistakes in a function that has a table of cases: it gives what a mistaken formula gives, in every case."""

from typing import Any

import numpy as np

from rlgrade.judge.check import Check
from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure, Raised, Unreadable
from rlgrade.judge.signs import sole

from ..inputs import Run
from ..tables import Case, cases, far

Parts = dict[str, np.ndarray]


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    table = cases(run, check.subject)
    results = [_result(run, case) for case in table]
    mistaken = run.ask("mistaken", function=check.subject.function, seed=run.inputs.cases)

    def fits(form: list[dict[str, Any]]) -> bool:
        return all(_same(got[part], one[part]) for got, one in zip(results, form, strict=True) if got for part in one)

    values = [{part: value for part, value in case.expected.items() if "gradient" not in part} for case in table]
    if fits(values):
        return _diagnose_gradients(failure, table, results)
    signs = sole({name: any(map(fits, forms)) for name, forms in mistaken.items()})
    shapes = [
        (got["the result"].shape, np.shape(case.expected["the result"]))
        for got, case in zip(results, table, strict=True)
        if "the result" in got
    ]
    column = check.subject.function == "double_dqn_targets" and any(got == want * 2 for got, want in shapes)
    return named(failure, **signs) or named(failure, every_pair_combined=column)


def _result(run: Run, case: Case) -> Parts:
    """Nothing, where the code breaks. Many a mistaken formula divides by zero in some case."""
    try:
        return {part: case.observe(run)["parts"][part].array(part, None) for part in case.expected}
    except (Raised, Unreadable):
        return {}


def _same(got: np.ndarray, other: Any) -> bool:
    other = np.array(other, float)
    return got.shape == other.shape and not (far(got, other) & (np.isfinite(got) | np.isfinite(other))).any()


def _diagnose_gradients(failure: Failure, table: list[Case], results: list[Parts]) -> Failure | None:
    """For a loss whose values are right."""
    pairs = [(got, case.expected) for got, case in zip(results, table, strict=True) if got]
    wrong = {part for got, expected in pairs for part in expected if not _same(got[part], expected[part])}
    cut = {part.split()[-1] for part in wrong if not any(got[part].any() for got, _ in pairs)}
    leaks = {part.split()[-1] for part in wrong if not any(np.any(expected[part]) for _, expected in pairs)}
    return named(
        failure,
        wrong_side_detached=bool(cut and leaks),
        action_detached=cut == {"mean", "log_std"},
        gradient_cut=bool(cut),
        advantages_not_detached=leaks == {"advantages"} and len(wrong) == 1,
        targets_not_detached=leaks == {"targets"} and len(wrong) == 1,
    )
