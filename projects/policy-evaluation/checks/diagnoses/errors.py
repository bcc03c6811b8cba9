"""Mistakes that show as an exception, or as a result of the wrong shape or type."""

import re

from rlgrade.author import Failure, Raised, Unreadable, WrongShape, WrongType, named, tracing_signs

NOT_STATIC = re.compile(r"(?s)as an abstract array.*<class 'str'>|was not hashable.*Tracer")


def diagnose_exception(failure: Raised) -> Failure | None:
    not_static = failure.kind == "TypeError" and bool(NOT_STATIC.search(failure.summary))
    return named(failure, **tracing_signs(failure), setting_not_static=not_static)


def diagnose_unreadable(failure: Unreadable) -> Failure | None:
    return named(
        failure,
        other_results_returned=" should return (" in failure.summary and "returned None" not in failure.summary,
        nothing_returned="returned None" in failure.summary or failure.summary.endswith("but is None."),
        key_missing=" lacks '" in failure.summary,
    )


def diagnose_result(function: str, failure: WrongShape | WrongType) -> Failure | None:
    if not isinstance(failure, WrongShape):
        return named(failure, state_has_other_types=function in ("reset", "step"))
    got, expected = failure.got, failure.expected
    grids = len(got) == len(expected) == 2
    is_history = function == "train" and failure.what == "history"
    return named(
        failure,
        array_for_a_scalar=function in ("reset", "step") and got == (*expected, 1),
        log_probabilities_reduced=function == "log_probability" and len(got) < len(expected),
        records_transposed=function == "rollout" and grids and got == expected[::-1],
        other_number_of_steps=function == "rollout" and grids and got[1] == expected[1],
        history_lacks_an_entry=is_history and got == (expected[0] - 1,),
        history_has_extra_entries=is_history and len(got) == 1 and got > expected,
        streams_on_the_wrong_axis=function == "evaluate" and grids and got == expected[::-1],
        batch_size_ignored=function in ("rollout", "evaluate")
        and grids
        and got[1] in (256, 512)
        and got[0] == expected[0],
    )
