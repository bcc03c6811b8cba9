"""What JAX's exceptions say about code that was written as if it ran on ordinary values."""

from rlgrade.judge.failure import Raised

CONVERSIONS = ("ConcretizationTypeError", "TracerArrayConversionError", "TracerIntegerConversionError")


def tracing_signs(failure: Raised) -> dict[str, bool]:
    """Return for each of three mistakes with JAX's tracing whether this exception shows it.

    A project that calls this needs the three ids in its mistakes.toml.
    """
    kind, text = failure.kind, failure.summary
    return {
        "python_branch_on_traced_value": kind == "TracerBoolConversionError",
        "traced_value_made_concrete": kind in CONVERSIONS or "sequences of concrete values" in text,
        "array_changed_in_place": kind == "TypeError" and "JAX arrays are immutable" in text,
    }
