"""Calling train, and measuring the noise in its updates."""

from typing import Any, NamedTuple

import numpy as np

from rlgrade.author import Failure, differs, implausible, show
from rlgrade.judge.chance import REPEAT_SURPRISE

from .inputs import USUAL, ZERO, Run

DEFAULTS = {"seed": 0, "updates": 40, **USUAL, "method": "ppo", "epochs": 3, "learning_rate": 0.5}
SHORT_RUN = DEFAULTS | {"updates": 2}
# Steps so small that the policy stands still, and only the batch can change what an update gains.
CREEPING_RUN = DEFAULTS | {"updates": 48, "epochs": 1, "learning_rate": 0.001}
# A chi-squared value with 12 degrees of freedom passes this once in 3e10 times.
NOISE_LIMIT = 75


class Trained(NamedTuple):
    """A run of train. `exact` is the learner's own exact_return of theta, which stage 3 has verified."""

    call: str
    theta: np.ndarray
    history: np.ndarray
    exact: np.ndarray


def train(run: Run, options: dict[str, Any], again: bool = False) -> Trained:
    probe = run.probe_again if again else run.probe
    seen = probe("train", f"train({show(options)})", options=options, horizon=options["horizon"])
    theta, history = seen["theta"].array("theta", (3,)), seen["history"].array("history", (options["updates"] + 1,))
    return Trained(seen.call, theta, history, seen["exact"].array("The result of exact_return"))


def first_steps(run: Run) -> tuple[str, np.ndarray, np.ndarray]:
    """Return the call, one large batch's step of REINFORCE for each of four seeds, and the step's exact mean."""
    settings = {"updates": 1, **run.inputs.large, "method": "reinforce", "epochs": 1, "learning_rate": 1.0}
    runs = [train(run, {"seed": seed, **settings}) for seed in run.inputs.seeds[:4]]
    call = f"{runs[0].call}, and with three other seeds"
    return call, np.array([one.theta for one in runs]), np.array(_estimator(run)["mean"])


def noise_in(run: Run, errors: np.ndarray) -> float:
    """Return the squared size of errors in those steps, in units of an honest batch's."""
    scaled = np.linalg.solve(_estimator(run)["covariance"], errors.T).T
    return float(run.inputs.large["batch_size"] * (errors * scaled).sum())


def _estimator(run: Run) -> Any:
    return run.ask("estimator", logits=ZERO, horizon=run.inputs.large["horizon"])


def repeated_draws(run: Run) -> Failure | None:
    """Return a failure if the gains of a barely moving policy repeat, as they do when updates share their draws."""
    call, _, history, _ = train(run, CREEPING_RUN | {"seed": run.inputs.seeds[0]})
    gains = np.diff(history)
    slope = np.array(run.ask("exact", logits=ZERO, horizon=USUAL["horizon"])["gradient"])
    if abs(gains.mean()) < CREEPING_RUN["learning_rate"] * slope @ slope / 4:
        return None  # Steps that are too short gain alike on any batch. Other checks fail them for their size.
    spread = run.ask("increment_spread", **USUAL, learning_rate=CREEPING_RUN["learning_rate"])
    # A rounded history makes equal gains likelier. Fresh gains have a density of at most 0.4 / spread.
    grains = [10.0**-digits for digits in (4, 5, 6) if not differs(history.round(digits), history, 4e-8).any()]
    grain = max(grains, default=0)
    chance = 0.8 * (0.1 + grain / spread)
    for lag in range(1, len(gains) // 2 + 1):
        repeats = np.abs(gains[lag:] - gains[:-lag]) < 0.1 * spread
        if repeats.mean() > chance and implausible(repeats.sum(), len(repeats), chance, REPEAT_SURPRISE):
            earlier = "the update before it" if lag == 1 else f"the update {lag} before it"
            got = f"{repeats.sum()} of {len(repeats)} updates gain almost exactly what {earlier} did"
            expected = f"gains that vary by about {spread:.1g}, as fresh batches do"
            return Failure("Updates repeat the same batch or the same draws.", input=call, got=got, expected=expected)
    return None
