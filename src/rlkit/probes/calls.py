"""Faults that the calls themselves show, whatever the trainer learns."""

from collections.abc import Iterator

import numpy as np

from rlkit.probes.trace import ACTION_NAN, ACTION_OUTSIDE, NO_SEED, RESET, STEP_AFTER_END, Trace

# Seeds are judged once a run is this long, so that a short evaluation before training is not taken for training.
STEPS_FOR_SEEDS = 1000


def faults_in_calls(trace: Trace) -> Iterator[tuple[str, str]]:
    """Yield each fault's id, and the evidence for it."""
    if len(trace.of_kind(ACTION_NAN)):
        yield "action_is_nan", "An action held NaN."
    if len(outside := trace.of_kind(ACTION_OUTSIDE)):
        numbers = outside["action"][0][: trace.labelled.dimensions or 1]
        sent = ", ".join(f"{number:.3g}" for number in numbers)
        yield "action_outside_space", f"It sent the action [{sent}] to a probe with {trace.labelled.spaces()}."
    if len(trace.of_kind(STEP_AFTER_END)):
        yield "step_after_end", "It called step() on an environment whose episode had ended, with no reset() between."
    if len(trace.steps) >= STEPS_FOR_SEEDS:
        yield from _faults_in_seeds(trace)


def _faults_in_seeds(trace: Trace) -> Iterator[tuple[str, str]]:
    resets = trace.of_kind(RESET)
    seeds_by_copy = [resets["seed"][resets["copy"] == copy] for copy in trace.training_copies]
    given = [seeds[seeds != NO_SEED] for seeds in seeds_by_copy]
    if not all(len(seeds) for seeds in given):
        return
    if all(_repeats_one_seed(seeds) for seeds in seeds_by_copy):
        yield "one_seed_for_every_episode", f"Nearly every reset() was given the seed {given[0][-1]}."
    elif len(given) > 1 and len({int(seeds[-1]) for seeds in given}) == 1:
        yield "one_seed_for_every_copy", f"All {len(given)} copies of the environment got the seed {given[0][-1]}."


def _repeats_one_seed(seeds: np.ndarray) -> bool:
    given = seeds[seeds != NO_SEED]
    return len(seeds) >= 20 and int(np.count_nonzero(given == given[-1])) >= 0.9 * len(seeds)
