"""Stage 4: the clipped loss and train."""

from itertools import combinations, product
from typing import Any

import numpy as np

from rlgrade.judge.failure import Failure, differs, first, show

from .calls import require_defaults, require_value_error
from .chance import REPEAT_SURPRISE, implausible
from .inputs import HIGH_BIT, SINGLE, USUAL, Run
from .losses import OTHER_ALGORITHMS, cases, describe, require_loss
from .subjects import PPO, TRAIN

OPTIONS = {"method": "ppo", "clip": 0.2}
DEFAULTS = {"seed": 0, "updates": 40, **USUAL, "method": "ppo", "epochs": 3, "learning_rate": 0.5}
SHORT_RUN = DEFAULTS | {"updates": 2}
# Steps so small that the policy stands still, and only the batch can change what an update gains.
CREEPING_RUN = DEFAULTS | {"updates": 48, "epochs": 1, "learning_rate": 0.001}
# A chi-squared value with 12 degrees of freedom passes this once in 3e10 times.
NOISE_LIMIT = 75
UNKNOWN_METHODS = ("a2c", "ppo2")


@PPO.check
def ppo_takes_the_smaller_term(run: Run) -> None:
    """With ratio = exp(log-probability - old_logp), each live step gives min(ratio x target, clipped ratio x target),
    clipped to [1 - clip, 1 + clip]. The loss is minus their sum, divided by the number of episodes."""
    for kind in ("single steps", "short episodes", "long episodes"):
        require_loss(run, kind, run.inputs.logits, OPTIONS)
    require_loss(run, "short episodes", [40.0, -40.0, 25.0], OPTIONS)


@PPO.check
def clip_sets_the_bounds(run: Run) -> None:
    """The ratio is clipped to [1 - clip, 1 + clip], for the clip that is passed."""
    for clip in (0.1, 0.5, 0.0):
        require_loss(run, "single steps", run.inputs.other_logits, OPTIONS | {"clip": clip})


@PPO.check
def ppo_ignores_padding(run: Run) -> None:
    """Steps that are not active add nothing. Whether their rewards count toward earlier targets is your choice."""
    require_loss(run, "rewards in padding", run.inputs.other_logits, OPTIONS)


@PPO.check
def ppo_is_differentiable(run: Run) -> None:
    """The gradient reaches theta through the ratio where the unclipped term is the smaller, and is zero where the
    clipped term is."""
    require_loss(run, "single steps", run.inputs.logits, OPTIONS, grad=True)
    require_loss(run, "short episodes", [0.0, 0.0, 0.0], OPTIONS, grad=True)
    require_loss(run, "rewards in padding", run.inputs.other_logits, OPTIONS, grad=True)


@PPO.check
def records_get_no_gradient(run: Run) -> None:
    """Under either method, no gradient reaches old_logp or reward: they are data from the past."""
    logits = run.inputs.logits
    batches = [case["records"] for case in cases(run, "short episodes", logits, "ppo")]
    for method, entry, records in product(("ppo", "reinforce"), ("old_logp", "reward"), batches):
        call = f"jax.grad by records[{entry!r}] of {describe(logits, records, {'method': method})}"
        seen = run.probe("leaks", call, logits=logits, records=records, method=method, entry=entry)
        got = seen.array("The gradient", np.shape(records[entry]))
        if differs(got, 0, 1e-7).any():
            raise Failure(f"A gradient flows into records[{entry!r}].", input=call, got=show(got), expected="zeros")


@PPO.check
def unknown_losses_are_refused(run: Run) -> None:
    """A method other than 'reinforce' and 'ppo' raises ValueError."""
    for method in UNKNOWN_METHODS:
        call, given = f"policy_loss(theta, records, method={method!r})", {"logits": run.inputs.logits}
        options = {"method": method}
        require_value_error(
            run, "policy_loss", call, "an unknown method", options=options, second=_records(run), **given
        )


@PPO.check
def policy_loss_has_its_defaults(run: Run) -> None:
    """The signature is policy_loss(theta, records, method='ppo', clip=0.2)."""
    batches = [case["records"] for case in cases(run, "single steps", run.inputs.logits, "ppo")]
    require_defaults(run, "policy_loss", ["theta", "records"], OPTIONS, logits=run.inputs.logits, batches=batches)


@TRAIN.check
def history_is_the_exact_return(run: Run) -> None:
    """train starts from zero logits and returns (theta, history). history is the exact return at this horizon, before
    training and after each update: updates + 1 values."""
    seed = run.inputs.seeds[0]
    for options in (SHORT_RUN | {"seed": seed}, {"seed": seed, "batch_size": 1, **run.inputs.single_episode_runs[0]}):
        call, _, history, exact = _train(run, options)
        untrained = run.ask("exact", logits=[0.0, 0.0, 0.0], horizon=options["horizon"])["value"]
        for index, expected, what in ((0, untrained, "zero logits"), (-1, exact, "the theta returned")):
            if differs(history[index], expected, 1e-5):
                summary = f"history[{index}] is not the exact return of {what}."
                raise Failure(summary, input=call, got=show(history[index]), expected=show(expected))


@TRAIN.check
def the_seed_decides_the_run(run: Run) -> None:
    """The same seed repeats a run, and another seed gives another."""
    seeds = [*run.inputs.seeds[:4], run.inputs.seeds[0] + HIGH_BIT]
    thetas = {seed: _train(run, SHORT_RUN | {"seed": seed})[1] for seed in seeds}
    for seed in (run.inputs.seeds[0], 0):
        call, again, _, _ = _train(run, SHORT_RUN | {"seed": seed}, again=True)
        if differs(again, thetas[seed], 1e-6).any():
            got = f"theta = {show(thetas[seed])}, then {show(again)}"
            raise Failure("One seed gave two runs.", input=f"{call}, twice", got=got, expected="the same theta")
    for one, other in combinations(thetas, 2):
        if not differs(thetas[one], thetas[other], 1e-7).any():
            call, got = f"train(seed={one}, updates=2) and train(seed={other}, updates=2)", show(thetas[one])
            raise Failure("Two seeds gave one run.", input=call, got=f"theta = {got} twice", expected="different runs")


@TRAIN.check
def updates_are_plain_gradient_steps(run: Run) -> None:
    """Each update draws one batch of batch_size episodes, then takes `epochs` steps of
    theta - learning_rate x gradient on that same batch, with its old_logp unchanged and a clip of 0.2."""
    for settings in run.inputs.single_episode_runs:
        outcomes = np.array(run.ask("single_episode_runs", **settings)["outcomes"])
        for seed in run.inputs.seeds[: 9 if settings["method"] == "reinforce" else 4]:
            call, theta, history, _ = _train(run, {"seed": seed, "batch_size": 1, **settings})
            distances = np.abs(outcomes - np.append(theta, history)).max(axis=1)
            if differs(distances.min(), 0, 2e-4):
                nearest = outcomes[np.nan_to_num(distances).argmin()]
                raise Failure(
                    "No sequence of episodes leads to this result, so an update is not what this exercise defines.",
                    input=call,
                    got=show({"theta": theta, "history": history}),
                    expected=f"one of {len(outcomes)} outcomes, the nearest being "
                    + show({"theta": nearest[:3], "history": nearest[3:]}),
                    note=OTHER_ALGORITHMS,
                )


@TRAIN.check
def each_update_draws_a_fresh_batch(run: Run) -> None:
    """Each update draws a fresh batch, with random draws of its own."""
    call, _, history, _ = _train(run, CREEPING_RUN | {"seed": run.inputs.seeds[0]})
    gains = np.diff(history)
    spread = run.ask("increment_spread", **USUAL, learning_rate=CREEPING_RUN["learning_rate"])
    # A rounded history makes equal gains likelier. Fresh gains have a density of at most 0.4 / spread.
    grain = next((10.0**-digits for digits in (4, 5, 6) if not differs(history.round(digits), history, 4e-8).any()), 0)
    chance = 0.8 * (0.1 + grain / spread)
    for lag in range(1, len(gains) // 2 + 1):
        repeats = np.abs(gains[lag:] - gains[:-lag]) < 0.1 * spread
        if repeats.mean() > chance and implausible(repeats.sum(), len(repeats), chance, REPEAT_SURPRISE):
            earlier = "the update before it" if lag == 1 else f"the update {lag} before it"
            got = f"{repeats.sum()} of {len(repeats)} updates gain almost exactly what {earlier} did"
            expected = f"gains that vary by about {spread:.1g}, as fresh batches do"
            raise Failure("Updates repeat the same batch or the same draws.", input=call, got=got, expected=expected)


@TRAIN.check
def batches_come_from_the_current_policy(run: Run) -> None:
    """Each update averages over batch_size episodes of the current policy, so a run stays within sampling noise of
    where the definition leads."""
    for settings in (*({**run.inputs.large, **settings} for settings in run.inputs.large_runs), DEFAULTS):
        settings = {key: value for key, value in settings.items() if key != "seed"}
        call, theta, history, _ = _train(run, {"seed": run.inputs.seeds[0], **settings})
        band = {side: np.roll(values, -3) for side, values in run.ask("training_band", **settings).items()}
        got = np.append(history, theta)
        if index := first(~((band["low"] - 1e-4 <= got) & (got <= band["high"] + 1e-4))):
            what = f"history[{index[0]}]" if index[0] < len(history) else f"theta[{index[0] - len(history)}]"
            raise Failure(
                "This run went further from the exercise's definition than sampling noise explains.",
                input=call,
                got=f"{what} = {show(got[index])}",
                expected=f"between {band['low'][index]:.4f} and {band['high'][index]:.4f}",
                note=OTHER_ALGORITHMS,
            )


@TRAIN.check
def an_update_uses_its_whole_batch(run: Run) -> None:
    """An update averages over all batch_size episodes, so a large batch leaves little noise in it."""
    size, settings = run.inputs.large, {"updates": 1, "method": "reinforce", "epochs": 1, "learning_rate": 1.0}
    one = run.ask("estimator", logits=[0.0, 0.0, 0.0], horizon=size["horizon"])
    runs = [_train(run, {"seed": seed, **size, **settings}) for seed in run.inputs.seeds[:4]]
    errors = np.array([theta for _, theta, _, _ in runs]) - one["mean"]
    noise = size["batch_size"] * (errors * np.linalg.solve(one["covariance"], errors.T).T).sum()
    if not noise <= NOISE_LIMIT:
        got, expected = f"{np.sqrt(noise / errors.size):.1f} times the noise of this batch size", "about 1"
        call = f"{runs[0][0]}, and with three other seeds"
        raise Failure("An update is noisier than its batch size explains.", input=call, got=got, expected=expected)


@TRAIN.check
def bad_settings_are_refused(run: Run) -> None:
    """train raises ValueError for 'reinforce' with epochs other than 1, for an unknown method, and unless updates,
    batch_size, horizon and epochs are all positive."""
    bad: list[tuple[str, dict[str, Any]]] = [("an unknown method", {"method": method}) for method in UNKNOWN_METHODS]
    bad += [(f"'reinforce' with {n} epochs", {"method": "reinforce", "epochs": n}) for n in (2, 3, 0)]
    sizes = ("updates", "batch_size", "horizon", "epochs")
    bad += [(f"a size of {value}", {size: value}) for value in (0, -1) for size in sizes]
    for reason, change in bad:
        options = {"updates": 1, **SINGLE, "epochs": 1} | change
        require_value_error(run, "train", f"train({show(options)})", reason, options=options)


@TRAIN.check
def train_has_its_defaults(run: Run) -> None:
    """The signature is train(seed=0, updates=40, batch_size=256, horizon=8, method='ppo', epochs=3,
    learning_rate=0.5)."""
    require_defaults(run, "train", [], DEFAULTS, horizon=USUAL["horizon"])


def _records(run: Run) -> dict[str, Any]:
    return dict(cases(run, "short episodes", run.inputs.logits, "ppo")[0]["records"])


def _train(run: Run, options: dict[str, Any], again: bool = False) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    """The call, theta, history, and the learner's own exact_return of theta, which stage 3 has verified."""
    probe = run.probe_again if again else run.probe
    seen = probe("train", f"train({show(options)})", options=options, horizon=options["horizon"])
    theta, history = seen["theta"].array("theta", (3,)), seen["history"].array("history", (options["updates"] + 1,))
    return seen.call, theta, history, seen["exact"].array("The result of exact_return")
