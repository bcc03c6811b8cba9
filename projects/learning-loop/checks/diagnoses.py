"""Naming the mistake behind an exception, or behind a failure of the two functions that draw random numbers.

A sign has to explain all that was seen of the part that failed, since a wrong name is worse than none.
"""

from collections import defaultdict
from statistics import NormalDist

import numpy as np

from rlgrade.author import Check, Failure, Raised, Unreadable, WrongShape, matching, named, near, sole

from .inputs import Run
from .pulls import not_normal, off_policy, pulls
from .stage4_bandit import LONG, SHORT, SLOW, bandit_paths, short_runs, without_learning
from .stage6_comparing import other_resamples, usual_resamples


def diagnose(run: Run, check: Check, failure: Failure) -> Failure | None:
    """Return the failure under the name of its mistake, or None to leave it to the exercise's known mistakes."""
    if isinstance(failure, Raised | Unreadable):
        return _diagnose_error(check, failure)
    if check.subject.function == "train_bandit":
        return _diagnose_bandit(run, check.name, failure)
    if check.name == "runs_are_drawn_with_replacement":
        return _diagnose_draws(run, failure)
    if check.name == "the_interval_has_equal_tails":
        return _diagnose_tails(run, failure)
    is_about_the_whole_result = failure.summary == f"The result of {check.subject.function} is wrong."
    return named(failure, nothing_returned=is_about_the_whole_result and failure.details["got"] == "None")


def _diagnose_error(check: Check, failure: Failure) -> Failure | None:
    text = failure.summary
    return named(
        failure,
        torch_not_imported="NameError: name 'torch' is not defined" in text,
        arithmetic_on_flags="with a bool tensor is not supported" in text,
        python_branch_on_a_batch="Boolean value of Tensor with more than one value" in text,
        gradient_cut="on Tensor that requires grad" in text,
        checkpoint_holds_objects="Weights only load failed" in text and check.subject.function == "load_checkpoint",
        nothing_to_average="ZeroDivisionError" in text and check.name == "mean_of_nothing_is_zero",
        nothing_returned=text.endswith("but is None."),
    )


def _diagnose_bandit(run: Run, check: str, failure: Failure) -> Failure | None:
    if isinstance(failure, WrongShape):
        return named(failure, history_lacks_an_entry=failure.what == "'logits'" and failure.got == (SHORT, 2))
    if check == "each_step_goes_up_the_gradient":
        return named(failure, **_mistaken_rule(run))
    if check == "arms_are_drawn_from_the_policy":
        steady, learning = without_learning(run), pulls(run, run.inputs.seed, LONG, SLOW)
        if np.ptp(steady.arms) == 0:
            seed_picks_the_arm = len({one.arms[0] for one in short_runs(run, baseline=True)}) == 2
            return named(failure, draws_reused=seed_picks_the_arm, greedy_arm=np.ptp(steady.noise) > 1e-3)
        is_even = not off_policy(learning.arms, np.full(LONG, 0.5))
        return named(failure, arms_ignore_learning=is_even and off_policy(learning.arms, learning.chances[:-1]))
    if check == "noise_is_normal_at_its_scale":
        drawn, noise = without_learning(run).noise, run.inputs.noise
        if near(drawn, drawn[0]):
            return named(failure, noise_ignored=near(drawn, 0), draws_reused=True)
        fits = {scale: not not_normal(drawn / scale) for scale in (1, noise**0.5, noise**2)}
        return named(failure, noise_ignored=fits[1], noise_as_a_variance=fits[noise**0.5] or fits[noise**2])
    return None


def _mistaken_rule(run: Run) -> dict[str, bool]:
    """Return for each mistaken update whether it gives the learner's logits, with the baseline and without."""
    got, by_run = [], defaultdict(list)
    for baseline in (True, False):
        mistaken = bandit_paths(run, baseline)["mistaken"]
        for one in short_runs(run, baseline):
            got.append(one.logits)
            for name, forms in mistaken.items():
                by_run[name].append([paths[one.path] for paths in forms])
    by_form = {name: list(zip(*runs, strict=True)) for name, runs in by_run.items()}
    return matching(got, by_form, 1e-4)


def _diagnose_draws(run: Run, failure: Failure) -> Failure | None:
    counts = [usual_resamples(run).counts(task, runs) for task, runs in run.inputs.scores.items()]
    return named(
        failure,
        drawn_without_replacement=all((one == 1).all() for one in counts),
        draws_reused=all((one == one[0]).all() for one in counts),
        last_run_never_drawn=not any(one[:, -1].any() for one in counts),
    )


def _diagnose_tails(run: Run, failure: Failure) -> Failure | None:
    usual, other = usual_resamples(run), other_resamples(run)
    estimate = sum(map(np.mean, run.inputs.scores.values()))
    reach = NormalDist().inv_cdf(0.975) * usual.values.std()
    normal_intervals = [[centre - reach, centre + reach] for centre in (estimate, usual.values.mean())]
    is_normal = any(near(usual.interval, interval, 0.02) for interval in normal_intervals)
    is_reflected = near(usual.interval, 2 * estimate - np.quantile(usual.values, [0.975, 0.025]), 0.1)
    signs = {
        "tails_not_halved": all(one.has_percentiles(1 - one.confidence, one.confidence) for one in (usual, other)),
        "confidence_ignored": all(one.has_percentiles(0.025, 0.975) for one in (usual, other)),
        "fraction_for_a_percentage": usual.has_percentiles(0.00025, 0.00975),
        "another_kind_of_interval": is_normal or is_reflected,
    }
    return named(failure, **sole(signs))
