"""Mistakes in train, found by changing one argument at a time and by runs small enough to list."""

from typing import Any

import numpy as np

from rlgrade.author import Failure, named, near, show, sole

from ..inputs import SINGLE, ZERO, Run
from ..runs import DEFAULTS, NOISE_LIMIT, SHORT_RUN, first_steps, noise_in, repeated_draws, train

SEEDS = range(16)
TOLERANCE = 2e-4
ONE_STEP = {"updates": 1, **SINGLE, "method": "reinforce", "epochs": 1, "learning_rate": 1.5}
TWO_STEPS = ONE_STEP | {"updates": 2}
SEVERAL_EPOCHS = ONE_STEP | {"method": "ppo", "epochs": 3, "learning_rate": 0.37}
# Steps so short that where they stop tells one clip from another.
MANY_EPOCHS = SEVERAL_EPOCHS | {"epochs": 24, "learning_rate": 0.071}
TWO_CLIPPED_STEPS = TWO_STEPS | {"method": "ppo"}


def diagnose(run: Run, check: str, failure: Failure) -> Failure | None:
    if check == "history_is_the_exact_return":
        return named(failure, **_history(run))
    if check == "the_seed_decides_the_run":
        thetas = np.array([train(run, SHORT_RUN | {"seed": seed}).theta for seed in run.inputs.seeds[:4]])
        gradient = run.ask("exact", logits=ZERO, horizon=SINGLE["horizon"])["gradient"]
        step = ONE_STEP["learning_rate"] * np.array(gradient)
        return named(
            failure,
            theta_never_moves=not thetas.any(),
            exact_gradient_followed=near(_thetas(run, ONE_STEP), step, TOLERANCE),
            seed_ignored=near(thetas, thetas[0], 1e-7),
            seeds_collide=failure.summary == "Two seeds gave one run.",
        )
    if check in ("bad_settings_are_refused", "train_has_its_defaults", "each_update_draws_a_fresh_batch"):
        return None
    # In this order, each step can rely on what those before it found to be right.
    for signs in (_ignored_arguments, _first_step, _epochs, _second_update, _long_run, _large_batch):
        if found := named(failure, **signs(run)):
            return found
    return None


def _thetas(run: Run, settings: dict[str, Any]) -> np.ndarray:
    return np.array([train(run, {"seed": seed, **settings}).theta for seed in SEEDS])


def _among(thetas: np.ndarray, outcomes: Any) -> bool:
    """Return whether each of `thetas` is near the logits of one of the outcomes."""
    distances = np.abs(thetas[:, None] - np.array(outcomes)[:, :3]).max(axis=2)
    return bool((distances.min(axis=1) < TOLERANCE).all())


def _outcomes(run: Run, settings: dict[str, Any]) -> np.ndarray:
    asked = {key: value for key, value in settings.items() if key != "batch_size"}
    return np.array(run.ask("single_episode_runs", **asked)["outcomes"])


def _history(run: Run) -> dict[str, object]:
    runs = [train(run, {"seed": seed, **ONE_STEP}) for seed in SEEDS]
    first, last = np.array([one.history for one in runs]).T
    untrained, by_default = (run.ask("exact", logits=ZERO, horizon=h)["value"] for h in (SINGLE["horizon"], 8))
    usual = train(run, SHORT_RUN)
    returns = [[value] * 3 for value, _ in run.ask("return_chances", logits=ZERO, horizon=SINGLE["horizon"])]
    losses = [[value] * 3 for value in run.ask("first_losses", horizon=SINGLE["horizon"])]
    still = train(run, SHORT_RUN | {"learning_rate": 1e-9})
    moved = not near(last, [one.exact for one in runs])
    summary, call = "Steps of almost nothing should leave the logits at zero.", still.call
    return {
        "starts_from_other_logits": not near(still.theta, 0, 1e-6)
        and Failure(summary, input=call, got=f"theta = {show(still.theta)}", expected="about [0, 0, 0]"),
        "horizon_not_passed_on": near(first, by_default) or (moved and near(usual.history[-1], usual.exact)),
        "history_lags": moved and near(last, untrained),
        "history_is_sampled": moved and _among(last[:, None], returns),
        "history_is_the_loss": moved and _among(np.abs(last[:, None]), np.abs(losses)),
    }


def _ignored_arguments(run: Run) -> dict[str, object]:
    def unchanged(name: str, one: float, other: float, **size: int) -> Failure | None:
        settings = DEFAULTS | {"updates": 1, "learning_rate": 0.125} | size
        first, second = (train(run, settings | {name: value}) for value in (one, other))
        if not (first.theta.any() and near(first.theta, second.theta, 1e-7)):
            return None
        call, got = f"{first.call}, and with {name}={other}", f"theta = {show(first.theta)} twice"
        return Failure(f"Changing {name} changes nothing.", input=call, got=got, expected="two different runs")

    return {
        "learning_rate_ignored": unchanged("learning_rate", 0.125, 0.25),
        "epochs_ignored": unchanged("epochs", 1, 2) or unchanged("epochs", 2, 3),
        "batch_size_ignored": unchanged("batch_size", 256, 1) or unchanged("batch_size", 8192, 16384),
        "horizon_not_passed_on": unchanged("horizon", 8, 3),
    }


def _first_step(run: Run) -> dict[str, object]:
    thetas, outcomes = _thetas(run, ONE_STEP), _outcomes(run, ONE_STEP)[:, :3]
    if _among(thetas, outcomes):
        return {}
    sizes, norms = np.abs(thetas), np.linalg.norm(outcomes, axis=1, keepdims=True)
    longest = np.linalg.norm(thetas, axis=1).max()
    scales = [scale for scale in np.unique(longest / norms) if scale > 0 and abs(scale - 1) > 1e-3]
    return {
        "baseline_subtracted": not thetas.any(),
        "steps_go_uphill": _among(-thetas, outcomes),
        "adaptive_optimiser": near(sizes[sizes > 1e-3], ONE_STEP["learning_rate"], 1e-2) and thetas.any(),
        "step_size_scaled": any(_among(thetas / scale, outcomes) for scale in scales),
        "gradient_clipped": _among(thetas, outcomes.clip(-sizes.max(), sizes.max()))
        or _among(thetas, outcomes * np.minimum(longest / norms, 1))
        or _among(thetas, outcomes * longest / norms),
    }


def _epochs(run: Run) -> dict[str, object]:
    few, many = (_fitting(run, settings) for settings in (SEVERAL_EPOCHS, MANY_EPOCHS))
    # Fresh batches may all be one episode, so their outcomes include those of refreshed log-probabilities.
    fresh = few.pop("fresh_batch_each_epoch") and not few["old_logp_refreshed"]
    if few.pop("right") and many["right"]:
        return {}
    return {**sole({name: few[name] and many[name] for name in few}), "fresh_batch_each_epoch": fresh}


def _second_update(run: Run) -> dict[str, object]:
    thetas, fitting = _thetas(run, TWO_STEPS), _fitting(run, TWO_CLIPPED_STEPS)
    first, second = np.array(run.ask("two_steps", horizon=3, learning_rate=TWO_STEPS["learning_rate"])).swapaxes(0, 1)
    signs: dict[str, object] = {"updates_repeat_their_draws": repeated_draws(run)}
    if not fitting.pop("right"):
        signs |= sole(fitting)
    if _among(thetas, first + second) or not _among(_thetas(run, ONE_STEP), first):
        return signs

    def factors(scaled: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Return the factors on one of the two steps that explain every run."""
        rest = thetas[:, None] - kept
        fitted = (rest * scaled).sum(axis=2) / (scaled**2).sum(axis=1)
        exact = np.abs(rest - fitted[..., None] * scaled).max(axis=2) < 1e-5
        return np.array([factor for factor in fitted[exact] if _among(thetas, factor * scaled + kept)])

    of_first = factors(first, second)
    return signs | {
        "learning_rate_changes": factors(second, first).size > 0,
        "momentum_added": (of_first > 1).any(),
        "logits_decay": (of_first < 1).any(),
    }


def _long_run(run: Run) -> dict[str, object]:
    history = train(run, DEFAULTS).history
    late = [train(run, {"seed": seed, **TWO_STEPS}).history for seed in SEEDS]
    return {
        "worse_updates_undone": all((np.diff(one) >= 0).all() for one in late)
        and any((np.diff(one) == 0).any() for one in late),
        "training_stops_early": np.ptp(history[-3:]) == 0 and history[-1] > history[0],
    }


def _large_batch(run: Run) -> dict[str, object]:
    _, steps, mean = first_steps(run)
    centre = steps.mean(axis=0)
    scale = centre @ mean / (mean @ mean)
    return {
        "step_size_scaled": scale > 0 and abs(scale - 1) > 0.3 and near(centre / scale, mean, 0.02),
        "batch_partly_used": near(centre, mean, 0.05) and noise_in(run, steps - centre) > NOISE_LIMIT,
    }


def _fitting(run: Run, settings: dict[str, Any]) -> dict[str, bool]:
    """Return for the definition and for each mistake whether it explains the run of every seed."""
    asked = {key: value for key, value in settings.items() if key not in ("batch_size", "method")}
    thetas, forms = _thetas(run, settings), run.ask("mistaken_runs", **asked) | {"right": [_outcomes(run, settings)]}
    return {name: any(_among(thetas, outcomes) for outcomes in forms[name]) for name in forms}
