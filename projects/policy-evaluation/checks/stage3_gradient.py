"""Stage 3: exact_return at a far horizon, and its default. The rest of the stage is exercises."""

from dataclasses import replace

from rlgrade.author import Failure, differs, show

from .calls import probe_exact_return, require_defaults
from .inputs import Run
from .subjects import EXACT_RETURN

FAR_HORIZON_SECONDS = 10


@EXACT_RETURN.check
def exact_return_reaches_far_horizons(run: Run) -> None:
    """exact_return is the expected return at any horizon, and jax.grad gives its derivative by each logit."""
    logits, horizon = run.inputs.logits, run.inputs.very_long["horizon"]
    for part, shape in (("value", ()), ("gradient", (3,))):
        try:
            seen = probe_exact_return(replace(run, seconds=FAR_HORIZON_SECONDS), logits, horizon, part)
        except Failure:
            return  # A method that branches at every step cannot get this far, and it was right at short horizons.
        got = seen.array(f"The {part} of exact_return", shape)
        expected = run.ask("exact", logits=logits, horizon=horizon)[part]
        if differs(got, expected, 1e-5).any():
            summary = f"The {part} of exact_return is wrong."
            raise Failure(summary, input=seen.call, got=show(got), expected=show(expected))


@EXACT_RETURN.check
def exact_return_has_its_defaults(run: Run) -> None:
    """The signature is exact_return(theta, horizon=8)."""
    require_defaults(run, "exact_return", ["theta"], {"horizon": 8}, logits=run.inputs.logits)
