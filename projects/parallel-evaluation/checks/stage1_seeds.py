"""Stage 1: a seed for each episode. Any way of making them passes, so they are judged by what they share."""

import random
from collections import defaultdict
from itertools import combinations

import numpy as np

from rlgrade.author import Failure, Subject, first, show

from .inputs import Run

SEED = Subject("episode_seed", if_slow="A seed is made from the pair directly, without making those before it.")
# Around the strides by which a root is commonly multiplied.
STRIDES = (*(10**power for power in range(2, 6)), *(2**power for power in range(7, 20)))
# A stride that is wider than any index still comes round: so many roots on, at this index.
WRAPS = [(-(-(2**32) // stride), -(2**32) % stride) for stride in (10**6, 10**6 + 3, 2**20)]
INDICES = sorted({*range(40), *(stride + step for stride in STRIDES for step in range(4)), 999_999})
INDICES += [index for _, index in WRAPS if index not in INDICES]
# Random 31-bit seeds make about 0.008 pairs of roots meet, and more than this with a chance under 1e-12.
MEETINGS_ALLOWED = 4
# Of so many random 31-bit seeds about 0.24 repeat, and more than 8 with a chance under 1e-11. With 24 bits, 30 do.
SCATTERED, REPEATS_ALLOWED = 32_000, 8


def _roots(run: Run) -> list[int]:
    starts = (*dict(WRAPS), run.inputs.root)
    return [*range(25), *(start + step for start in starts for step in range(8)), 2**31 - 1]


def _seeds(run: Run, pairs: list[list[int]]) -> np.ndarray:
    seen = run.probe("seeds", "episode_seed(root, index) for many pairs", pairs=pairs)
    return seen["seeds"].array("The seeds", (len(pairs),))


def _grid(run: Run) -> tuple[list[list[int]], np.ndarray]:
    pairs = [[root, index] for root in _roots(run) for index in INDICES]
    return pairs, _seeds(run, pairs)


def _meetings(run: Run) -> dict[tuple[int, int], tuple[list[int], list[int], float]]:
    """For two roots, or one root twice, the first two episodes that share a seed."""
    sharing = defaultdict(list)
    for pair, seed in zip(*_grid(run), strict=True):
        sharing[seed].append(pair)
    found: dict[tuple[int, int], tuple[list[int], list[int], float]] = {}
    for seed, pairs in sharing.items():
        for one, other in combinations(pairs[:50], 2):
            found.setdefault((one[0], other[0]), (one, other, seed))
    return found


def _call(pair: list[int]) -> str:
    return f"episode_seed({pair[0]}, {pair[1]})"


def _require_few(summary: str, meetings: list[tuple[list[int], list[int], float]], mistake: str) -> None:
    if len(meetings) > MEETINGS_ALLOWED:
        one, other, seed = meetings[0]
        raise Failure(summary, input=f"{_call(one)} and {_call(other)}", got=f"{seed:.0f} from both").named(mistake)


@SEED.check
def a_seed_fits_in_32_bits(run: Run) -> None:
    """A seed is an int from 0 to 2**32 - 1, for every root and index."""
    pairs, seeds = _grid(run)
    if (place := first((seeds < 0) | (seeds >= 2**32))) is not None:
        failure = Failure("A seed is out of range.", input=_call(pairs[place[0]]), got=f"{seeds[place]:.0f}")
        raise failure.named("seed_out_of_range")


@SEED.check
def a_seed_depends_on_the_pair_alone(run: Run) -> None:
    """The same root and index give the same seed, in any order of calls and in any process."""
    pairs, seeds = (part[:1000:37][::-1] for part in _grid(run))
    calls = [{"root": root, "index": index} for root, index in pairs]
    for probe, where, mistake in (
        ("call_each", "when it is asked again", "seed_from_hidden_state"),
        ("call_elsewhere", "in a new process", "differs_between_processes"),
    ):
        seen = run.probe(probe, _call(pairs[0]), function="episode_seed", calls=calls)
        for place, (pair, seed) in enumerate(zip(pairs, seeds, strict=True)):
            if (again := seen[place].plain()) != seed:
                summary = f"An episode gets another seed {where}."
                raise Failure(summary, input=_call(pair), first=f"{seed:.0f}", then=show(again)).named(mistake)


@SEED.check
def episodes_have_their_own_seeds(run: Run) -> None:
    """Two episodes of one evaluation share a seed no more often than random 31-bit numbers would."""
    within = [meeting for roots, meeting in _meetings(run).items() if roots[0] == roots[1]]
    _require_few("Episodes of one evaluation share a seed.", within, "episodes_repeat")


@SEED.check
def evaluations_share_no_episodes(run: Run) -> None:
    """Episodes of two evaluations share a seed no more often than random 31-bit numbers would."""
    between = [meeting for roots, meeting in _meetings(run).items() if roots[0] != roots[1]]
    aligned = all(one[1] == other[1] for one, other, _ in between)
    _require_few("Two evaluations share a seed.", between, "root_ignored" if aligned else "evaluations_overlap")


@SEED.check
def seeds_take_enough_values(run: Run) -> None:
    """Episodes that are picked at random share a seed no more often than random 31-bit numbers would."""
    numbers = random.Random(run.inputs.root).sample(range(2**31 * 10**6), SCATTERED)
    seeds = _seeds(run, [list(divmod(number, 10**6)) for number in numbers])
    if (repeats := SCATTERED - len(np.unique(seeds))) > REPEATS_ALLOWED:
        raise Failure(
            "Too many episodes share a seed.",
            input=f"episode_seed for {SCATTERED:,} different pairs",
            got=f"{repeats} repeats, among seeds from {seeds.min():.0f} to {seeds.max():.0f}",
            expected=f"at most {REPEATS_ALLOWED} repeats",
        ).named("too_few_seeds")


@SEED.check
def global_generators_are_left_alone(run: Run) -> None:
    """The global generators of random and numpy.random are as they were before the call."""
    pair = [run.inputs.root, 3]
    if run.probe("seeds", _call(pair), pairs=[pair])["moved"].flag():
        raise Failure("episode_seed changed a global generator.", input=_call(pair)).named("global_generator_reseeded")
