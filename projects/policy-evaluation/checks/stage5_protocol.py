"""Stage 5: evaluate."""

import numpy as np

from rlgrade.author import Failure, differs, echo, first, implausible, require_value_error, show

from .calls import require_defaults
from .evaluations import evaluate, large_evaluation, small_evaluations
from .inputs import HIGH_BIT, SINGLE, USUAL, Run
from .subjects import EVALUATE


@EVALUATE.check
def evaluate_reports_every_stream(run: Run) -> None:
    """The result is a dict: seeds as given, episode_returns of shape (streams, episodes), stream_means, mean and
    exact."""
    for call, _, seeds, _, result in small_evaluations(run):
        if differs(result["seeds"], seeds, 0).any():
            got = show(result["seeds"])
            failure = Failure("'seeds' is not the list that was given.", input=call, got=got, expected=show(seeds))
            raise failure.named("seeds_reordered" if sorted(result["seeds"]) == sorted(seeds) else None)


@EVALUATE.check
def summaries_match_the_returns(run: Run) -> None:
    """stream_means holds each row's mean of episode_returns, mean is the mean of them all, and exact is the exact
    return at this horizon."""
    for call, logits, _, horizon, result in small_evaluations(run):
        returns = result["episode_returns"]
        exact = run.ask("exact", logits=logits, horizon=horizon)["value"]
        for name, expected in (("stream_means", returns.mean(axis=1)), ("mean", returns.mean()), ("exact", exact)):
            if differs(result[name], expected, 5e-5).any():
                raise Failure(f"{name!r} is wrong.", input=call, got=show(result[name]), expected=show(expected))


@EVALUATE.check
def returns_are_sampled_from_the_policy(run: Run) -> None:
    """An episode return is the plain sum of rewards of one episode at this horizon, from a fair start, with actions
    sampled from the stochastic policy."""
    for call, logits, _, horizon, result in (*small_evaluations(run), large_evaluation(run)):
        returns = result["episode_returns"].ravel()
        values, chances = np.array(run.ask("return_chances", logits=logits, horizon=horizon)).T
        matches = ~differs(returns[:, None], values, 1e-5)
        if index := first(~matches.any(axis=1)):
            got, expected = show(returns[index]), f"one of {show(values)}"
            raise Failure("No episode has this return.", input=call, got=got, expected=expected)
        for value, chance, count in zip(values, chances, matches.sum(axis=0), strict=True):
            if implausible(count, len(returns), chance):
                got = f"a return of {show(value)} in {count / len(returns):.1%} of {len(returns)} episodes"
                summary = "The returns do not have the policy's frequencies."
                raise Failure(summary, input=call, got=got, expected=f"about {chance:.1%}")


@EVALUATE.check
def a_stream_depends_on_its_seed_alone(run: Run) -> None:
    """A stream depends on its own seed alone: not on its place in the list, the other seeds or earlier calls."""
    a, b, c, d = run.inputs.seeds[:4]
    streams: dict[int, tuple[list[int], np.ndarray]] = {}
    for seeds in ([b, c, a], [c, d], [a, b], [d, a], [a + HIGH_BIT, a]):
        call, *_, result = evaluate(run, run.inputs.logits, seeds, USUAL)
        for seed, returns in zip(seeds, result["episode_returns"], strict=True):
            earlier, known = streams.setdefault(seed, (seeds, returns))
            if differs(returns, known, 1e-6).any():
                got = f"a mean of {show(returns.mean())}, and of {show(known.mean())} with seeds={earlier}"
                summary = f"The stream of seed {seed} changed from one call to another."
                raise Failure(summary, input=call, got=got, expected="the same returns")
            twins = [other for other in streams if other != seed and not differs(streams[other][1], returns, 0).any()]
            if twins:
                summary = f"Seeds {twins[0]} and {seed} gave the same stream."
                raise Failure(summary, input=call, got="equal returns", expected="a stream of its own for each seed")


@EVALUATE.check
def episodes_are_independent(run: Run) -> None:
    """Episodes are independent of each other, within a stream and between streams."""
    call, logits, seeds, horizon, result = large_evaluation(run)
    success = sum(chance for value, chance in run.ask("return_chances", logits=logits, horizon=horizon) if value > 0)
    if found := echo((result["episode_returns"] > 0) - success):
        one, other, shift, correlation = found
        pair = f"episode i of seed {seeds[one]} and episode i{f'{shift:+}' if shift else ''} of seed {seeds[other]}"
        got = f"a correlation of {correlation:.2f} between {pair}"
        failure = Failure("Episodes depend on each other.", input=call, got=got, expected="about 0")
        raise failure.named("episodes_share_their_draws")


@EVALUATE.check
def theta_is_left_untouched(run: Run) -> None:
    """evaluate leaves theta untouched."""
    logits, seeds = run.inputs.logits, run.inputs.seeds[:2]
    call = f"evaluate(theta=numpy.array({show(logits)}), seeds={seeds}, {show(USUAL)})"
    after = run.probe("evaluate_numpy", call, logits=logits, seeds=seeds, options=USUAL).array("theta", (3,))
    if differs(after, logits, 1e-6).any():
        failure = Failure("evaluate changed the caller's theta.", input=call, got=show(after), expected=show(logits))
        raise failure.named("evaluation_changes_the_policy")


@EVALUATE.check
def bad_arguments_are_refused(run: Run) -> None:
    """evaluate raises ValueError unless there are three finite logits and at least two seeds, all distinct."""
    a, b, c = run.inputs.seeds[:3]
    good = run.inputs.logits
    misshapen = (good[:2], [*good, 0.5], [good, good], [good[:2]] * 3)
    infinite = ([0.5, np.nan, 0.5], [np.inf, 0.5, 0.5], [0.5, 0.5, -np.inf])
    bad: list[tuple[str, str, object, list[int]]] = [
        *(("a theta that is not three logits", "misshapen_logits", logits, [a, b]) for logits in misshapen),
        *(("a logit that is not finite", "infinite_logits", logits, [a, b]) for logits in infinite),
        *(("fewer than two seeds", "too_few_seeds", good, seeds) for seeds in ([a], [])),
        *(("a repeated seed", "repeated_seeds", good, seeds) for seeds in ([a, a], [a, b, a], [c, a, b, b])),
    ]
    for reason, kind, logits, seeds in bad:
        call = f"evaluate(theta={show(logits)}, seeds={seeds}, {show(SINGLE)})"
        given = {"options": SINGLE, "logits": logits, "second": seeds}
        require_value_error(run, "evaluate", call, reason, f"{kind}_not_refused", **given)


@EVALUATE.check
def evaluate_has_its_defaults(run: Run) -> None:
    """The signature is evaluate(theta, seeds, batch_size=512, horizon=8)."""
    defaults, inputs = {"batch_size": 512, "horizon": 8}, run.inputs
    require_defaults(run, "evaluate", ["theta", "seeds"], defaults, logits=inputs.logits, seeds=inputs.seeds[:2])
