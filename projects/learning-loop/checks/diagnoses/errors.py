"""Mistakes that show as an exception, or as a result of another kind."""

from rlgrade.judge.check import Check
from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure

from ..subjects import LOAD


def diagnose(check: Check, failure: Failure) -> Failure | None:
    text = failure.summary
    return named(
        failure,
        torch_not_imported="NameError: name 'torch' is not defined" in text,
        arithmetic_on_flags="with a bool tensor is not supported" in text,
        python_branch_on_a_batch="Boolean value of Tensor with more than one value" in text,
        gradient_cut="on Tensor that requires grad" in text,
        checkpoint_holds_objects="Weights only load failed" in text and check.subject == LOAD,
        nothing_to_average="ZeroDivisionError" in text and check.name == "mean_of_nothing_is_zero",
        nothing_returned="returned None" in text or text.endswith("but is None."),
    )
