"""Stage 4: train, and what the exercises on the clipped loss cannot judge."""

from itertools import combinations, product
from typing import Any

import numpy as np

from rlgrade.author import Failure, differs, first, require_value_error, show

from .calls import ordinary_loss_cases, require_defaults
from .inputs import HIGH_BIT, SINGLE, USUAL, ZERO, Run
from .runs import DEFAULTS, NOISE_LIMIT, SHORT_RUN, first_steps, noise_in, repeated_draws, train
from .subjects import PPO, TRAIN

OTHER_ALGORITHMS = (
    "If you added a baseline, normalised targets, Adam or gradient clipping: "
    "those are sound ideas, but not this exercise's definition."
)
UNKNOWN_METHODS = ("a2c", "ppo2")


@PPO.check
def records_get_no_gradient(run: Run) -> None:
    """Under either method, no gradient reaches old_logp or reward: they are data from the past."""
    logits, batches = _made_up(run, steps=3)
    for method, entry, records in product(("ppo", "reinforce"), ("old_logp", "reward"), batches):
        loss = f"policy_loss(theta={show(logits)}, records, method={method!r})"
        call = f"jax.grad by records[{entry!r}] of {loss}\nwith {show(records)}"
        seen = run.probe("leaks", call, logits=logits, records=records, method=method, entry=entry)
        got = seen.array("The gradient", np.shape(records[entry]))
        if differs(got, 0, 1e-7).any():
            failure = Failure(f"A gradient flows into records[{entry!r}].", input=call, got=show(got), expected="zeros")
            raise failure.named(f"gradient_into_{entry}")


@PPO.check
def unknown_losses_are_refused(run: Run) -> None:
    """A method other than 'reinforce' and 'ppo' raises ValueError."""
    logits, batches = _made_up(run, steps=3)
    for method in UNKNOWN_METHODS:
        call = f"policy_loss(theta, records, method={method!r})"
        given = {"logits": logits, "second": batches[0], "options": {"method": method}}
        require_value_error(run, "policy_loss", call, "an unknown method", "unknown_method_not_refused", **given)


@PPO.check
def policy_loss_has_its_defaults(run: Run) -> None:
    """The signature is policy_loss(theta, records, method='ppo', clip=0.2)."""
    logits, batches = _made_up(run, steps=1)
    defaults = {"method": "ppo", "clip": 0.2}
    require_defaults(run, "policy_loss", ["theta", "records"], defaults, logits=logits, batches=batches)


@TRAIN.check
def history_is_the_exact_return(run: Run) -> None:
    """train starts from zero logits and returns (theta, history). history is the exact return at this horizon, before
    training and after each update: updates + 1 values."""
    seed = run.inputs.seeds[0]
    for options in (SHORT_RUN | {"seed": seed}, {"seed": seed, "batch_size": 1, **run.inputs.single_episode_runs[0]}):
        call, _, history, exact = train(run, options)
        untrained = run.ask("exact", logits=ZERO, horizon=options["horizon"])["value"]
        for index, expected, what in ((0, untrained, "zero logits"), (-1, exact, "the theta returned")):
            if differs(history[index], expected, 1e-5):
                summary = f"history[{index}] is not the exact return of {what}."
                raise Failure(summary, input=call, got=show(history[index]), expected=show(expected))


@TRAIN.check
def the_seed_decides_the_run(run: Run) -> None:
    """The same seed repeats a run, and another seed gives another."""
    seeds = [*run.inputs.seeds[:4], run.inputs.seeds[0] + HIGH_BIT]
    thetas = {seed: train(run, SHORT_RUN | {"seed": seed}).theta for seed in seeds}
    for seed in (run.inputs.seeds[0], 0):
        call, again, _, _ = train(run, SHORT_RUN | {"seed": seed}, again=True)
        if differs(again, thetas[seed], 1e-6).any():
            got = f"theta = {show(thetas[seed])}, then {show(again)}"
            failure = Failure("One seed gave two runs.", input=f"{call}, twice", got=got, expected="the same theta")
            raise failure.named("randomness_outside_the_key")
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
            call, theta, history, _ = train(run, {"seed": seed, "batch_size": 1, **settings})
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
    if failure := repeated_draws(run):
        raise failure.named("updates_repeat_their_draws")


@TRAIN.check
def batches_come_from_the_current_policy(run: Run) -> None:
    """Each update averages over batch_size episodes of the current policy, so a run stays within sampling noise of
    where the definition leads."""
    large = [run.inputs.large | settings for settings in run.inputs.large_runs]
    usual = {key: value for key, value in DEFAULTS.items() if key != "seed"}
    for settings in (*large, usual):
        call, theta, history, _ = train(run, {"seed": run.inputs.seeds[0], **settings})
        # The band has theta first, and a finding should name the earliest update that strays.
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
    call, steps, mean = first_steps(run)
    noise = noise_in(run, steps - mean)
    if np.isnan(noise) or noise > NOISE_LIMIT:
        got, expected = f"{np.sqrt(noise / steps.size):.1f} times the noise of this batch size", "about 1"
        raise Failure("An update is noisier than its batch size explains.", input=call, got=got, expected=expected)


@TRAIN.check
def bad_settings_are_refused(run: Run) -> None:
    """train raises ValueError for 'reinforce' with epochs other than 1, for an unknown method, and unless updates,
    batch_size, horizon and epochs are all positive."""
    sizes = ("updates", "batch_size", "horizon", "epochs")
    bad: list[tuple[str, str, dict[str, Any]]] = [
        *(("an unknown method", "unknown_method", {"method": method}) for method in UNKNOWN_METHODS),
        *((f"'reinforce' with {n} epochs", "reinforce_epochs", {"method": "reinforce", "epochs": n}) for n in (2, 3)),
        *((f"a size of {value}", "empty_size", {size: value}) for value in (0, -1) for size in sizes),
        ("a size of 0", "empty_size", {"method": "reinforce", "epochs": 0}),
    ]
    for reason, kind, change in bad:
        options = {"updates": 1, **SINGLE, "epochs": 1} | change
        require_value_error(run, "train", f"train({show(options)})", reason, f"{kind}_not_refused", options=options)


@TRAIN.check
def train_has_its_defaults(run: Run) -> None:
    """The signature is train(seed=0, updates=40, batch_size=256, horizon=8, method='ppo', epochs=3,
    learning_rate=0.5)."""
    require_defaults(run, "train", [], DEFAULTS, horizon=USUAL["horizon"])


def _made_up(run: Run, steps: int) -> tuple[list[float], list[dict[str, Any]]]:
    """Return as lists the logits and the records of the clipped loss's cases with this many steps."""
    cases = ordinary_loss_cases(run, "ppo_loss", steps)
    batches = [{key: values.tolist() for key, values in case["records"].items()} for case in cases]
    return cases[0]["theta"].tolist(), batches
