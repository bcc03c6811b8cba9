"""Mistakes in the two functions that draw random numbers."""

from statistics import NormalDist

import numpy as np

from rlgrade.judge.diagnosis import named
from rlgrade.judge.failure import Failure, WrongShape
from rlgrade.judge.signs import matching, near, sole

from ..inputs import Run
from ..pulls import not_normal, off_policy, pulls
from ..stage4_bandit import LONG, SHORT, path_of, short_runs, still
from ..stage6_comparing import both_settings


def diagnose_bandit(run: Run, check: str, failure: Failure) -> Failure | None:
    if isinstance(failure, WrongShape):
        return named(failure, history_lacks_an_entry=failure.what == "'logits'" and failure.got == (SHORT, 2))
    if check == "each_step_goes_up_the_gradient":
        return named(failure, **_mistaken_rule(run))
    if check == "arms_are_drawn_from_the_policy":
        steady, learning = still(run, 0), pulls(run, run.inputs.seed, LONG, 0.02)
        if np.ptp(steady.arms) == 0:
            stuck = len({one.arms[0] for one in short_runs(run, baseline=True)}) == 2
            return named(failure, draws_reused=stuck, greedy_arm=np.ptp(steady.noise) > 1e-3)
        fair = not off_policy(learning.arms, np.full(LONG, 0.5))
        return named(failure, arms_ignore_learning=fair and off_policy(learning.arms, learning.chances[:-1]))
    if check == "noise_is_normal_at_its_scale":
        drawn, noise = still(run, 0).noise, run.inputs.noise
        if near(drawn, drawn[0]):
            return named(failure, noise_ignored=near(drawn, 0), draws_reused=True)
        fits = {scale: not not_normal(drawn / scale) for scale in (1, noise**0.5, noise**2)}
        return named(failure, noise_ignored=fits[1], noise_as_a_variance=fits[noise**0.5] or fits[noise**2])
    return None


def _mistaken_rule(run: Run) -> dict[str, bool]:
    got, forms = [], dict[str, list[list[object]]]()
    for baseline in (True, False):
        paths = run.ask("bandit_paths", steps=SHORT, learning_rate=run.inputs.learning_rate, baseline=baseline)
        runs = short_runs(run, baseline)
        got += [one.logits for one in runs]
        for name, tables in paths["mistaken"].items():
            for form, table in zip(forms.setdefault(name, [[] for _ in tables]), tables, strict=True):
                form += [table[path_of(one)] for one in runs]
    return matching(got, forms, 1e-4)


def diagnose_bootstrap(run: Run, check: str, failure: Failure) -> Failure | None:
    usual, other = both_settings(run)
    if check == "runs_are_drawn_with_replacement":
        counts = [usual.counts(task, runs) for task, runs in run.inputs.scores.items()]
        return named(
            failure,
            drawn_without_replacement=all((one == 1).all() for one in counts),
            draws_reused=all((one == one[0]).all() for one in counts),
            last_run_never_drawn=not any(one[:, -1].any() for one in counts),
        )
    if check != "the_interval_has_equal_tails":
        return None
    tail, values, whole = (1 - other.confidence) / 2, usual.values, sum(map(np.mean, run.inputs.scores.values()))
    spread = NormalDist().inv_cdf(0.975) * values.std()
    signs = {
        "tails_not_halved": usual.holds_percentiles(0.05, 0.95) and other.holds_percentiles(2 * tail, 1 - 2 * tail),
        "confidence_ignored": all(one.holds_percentiles(0.025, 0.975) for one in (usual, other)),
        "fraction_for_a_percentage": usual.holds_percentiles(0.00025, 0.00975),
        "another_kind_of_interval": near(usual.interval, 2 * whole - np.quantile(values, [0.975, 0.025]), 0.1)
        or any(near(usual.interval, [centre - spread, centre + spread], 0.02) for centre in (whole, values.mean())),
    }
    return named(failure, **sole(signs))
