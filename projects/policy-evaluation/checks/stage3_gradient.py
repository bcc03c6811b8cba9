"""Stage 3: exact_return and the REINFORCE loss."""

from dataclasses import replace

from rlgrade.judge.failure import Failure, differs, show
from rlgrade.judge.probe_result import ProbeResult

from .calls import require_defaults
from .inputs import Run
from .losses import require_loss
from .subjects import EXACT_RETURN, REINFORCE

ZERO = [0.0, 0.0, 0.0]
SATURATED = [[100.0, 100.0, 100.0], [-100.0, -100.0, -100.0], [100.0, 100.0, -100.0], [-12.0, 7.0, 9.0]]
FAR_HORIZON_SECONDS = 10
OPTIONS = {"method": "reinforce"}


@EXACT_RETURN.check
def exact_return_is_the_expectation(run: Run) -> None:
    """exact_return is the expected plain sum of rewards within the horizon, over both starts: no discount, no
    bootstrap, no sampling."""
    policies = [ZERO, run.inputs.logits, run.inputs.other_logits, *SATURATED]
    for horizon in (1, 2, 3, run.inputs.large["horizon"], 8, run.inputs.long["horizon"]):
        _require_exact(run, policies, horizon, "value")
    _require_far_horizon(run, "value")


@EXACT_RETURN.check
def exact_return_is_differentiable(run: Run) -> None:
    """exact_return works under jax.grad, and gives the derivative by each logit."""
    _require_exact(run, [run.inputs.logits, run.inputs.other_logits, ZERO], run.inputs.large["horizon"], "gradient")
    _require_far_horizon(run, "gradient")


@EXACT_RETURN.check
def exact_return_has_its_defaults(run: Run) -> None:
    """The signature is exact_return(theta, horizon=8)."""
    require_defaults(run, "exact_return", ["theta"], {"horizon": 8}, policies=[run.inputs.logits])


@REINFORCE.check
def reinforce_weighs_log_probabilities_by_returns(run: Run) -> None:
    """The loss is minus the sum over live steps of log-probability x reward-to-go, divided by the number of episodes.
    It reads neither terminated nor truncated."""
    for kind in ("single steps", "short episodes", "long episodes"):
        require_loss(run, kind, run.inputs.logits, OPTIONS)
    require_loss(run, "short episodes", SATURATED[2], OPTIONS)


@REINFORCE.check
def reinforce_ignores_padding(run: Run) -> None:
    """Steps that are not active add nothing. Whether their rewards count toward earlier targets is your choice."""
    require_loss(run, "rewards in padding", run.inputs.other_logits, OPTIONS)


@REINFORCE.check
def reinforce_is_differentiable(run: Run) -> None:
    """policy_loss works under jax.grad, and the gradient reaches theta through the log-probabilities, at any logits."""
    for logits in (run.inputs.logits, ZERO, SATURATED[2]):
        require_loss(run, "short episodes", logits, OPTIONS, grad=True)
    require_loss(run, "rewards in padding", run.inputs.other_logits, OPTIONS, grad=True)


def _exact(run: Run, logits: list[float], horizon: int, part: str) -> ProbeResult:
    function = "jax.grad(exact_return)" if part == "gradient" else "exact_return"
    call = f"{function}(theta={show(logits)}, horizon={horizon})"
    return run.probe("exact_return", call, policies=[logits], options={"horizon": horizon}, grad=part == "gradient")[0]


def _require_far_horizon(run: Run, part: str) -> None:
    logits, horizon = run.inputs.logits, run.inputs.very_long["horizon"]
    try:
        # A method that branches at every step cannot get this far, and its answers at short horizons were right.
        for attempt in dict.fromkeys(("value", part)):
            _exact(replace(run, seconds=FAR_HORIZON_SECONDS), logits, horizon, attempt)
    except Failure:
        return
    _require_exact(run, [logits], horizon, part)


def _require_exact(run: Run, policies: list[list[float]], horizon: int, part: str) -> None:
    for logits in policies:
        seen = _exact(run, logits, horizon, part)
        got = seen.array(f"The {part} of exact_return", (3,) if part == "gradient" else ())
        expected = run.ask("exact", logits=logits, horizon=horizon)[part]
        if differs(got, expected, 1e-5).any():
            summary = f"The {part} of exact_return is wrong."
            raise Failure(summary, input=seen.call, got=show(got), expected=show(expected))
