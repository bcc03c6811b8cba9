"""Stage 3: which episodes have to run."""

from collections.abc import Iterator
from math import nan
from typing import Any

from rlgrade.author import Cases, Rng, edges, exercise

from .stage2_failures import Outcome, ended, has_completed


@exercise(stage=3, lesson="rl-09#What a key has to hold")
def episodes_to_run(keys: list[str], cache: dict[str, Outcome]) -> list[int]:
    return sorted(keys.index(key) for key in set(keys) - set(cache))


def some_keys(rng: Rng, count: int) -> list[str]:
    return [f"{256 + number:x}" for number in rng.choice(3840, count, replace=False)]


@episodes_to_run.cases
def only_unknown_episodes_run(rng: Rng) -> Cases:
    """The result is the indices of the keys that are not in the cache, in rising order."""
    keys = some_keys(rng, 40)
    case = {"keys": keys[:3], "cache": {keys[1]: ended(1.5)}}
    yield case
    yield {"keys": keys[:1], "cache": {keys[0]: ended(2.0), keys[4]: ended(1.0)}}
    yield {"keys": keys, "cache": {key: ended(1.0) for key in keys[::3]}}
    yield from edges.empty(case, "cache")
    yield from edges.empty(case, "keys", "cache")
    yield from edges.first(case, "keys")


@episodes_to_run.cases
def a_cached_failure_stands(rng: Rng) -> Cases:
    """A key in the cache never runs again, even if its episode failed or paid 0."""
    a, b, c = some_keys(rng, 3)
    yield {"keys": [a, b, c], "cache": {a: ended(None, "crash"), c: ended(None, "timeout")}}
    yield {"keys": [a, b, c], "cache": {a: ended(0.0), b: ended(nan)}}
    yield {"keys": [a, b, c], "cache": {a: ended(None, "limit"), b: ended(None, "malformed")}}


@episodes_to_run.cases
def a_repeated_key_runs_once(rng: Rng) -> Cases:
    """A key that is repeated runs at its first index alone."""
    a, b, c, d, e = some_keys(rng, 5)
    yield {"keys": [a, b, a], "cache": {}}
    yield {"keys": [d, c, c, a, d, b, a, e], "cache": {c: ended(1.0)}}


@episodes_to_run.mistake(
    "Some cached episodes run again, because of how they ended.",
    hint="Retrying until an episode succeeds drops failures by another route. What alone decides whether it is known?",
)
def failures_retried(keys: list[str], cache: dict[str, Outcome]) -> Iterator[Any]:
    yield episodes_to_run(keys, {key: one for key, one in cache.items() if has_completed(one)})
    yield episodes_to_run(keys, {key: one for key, one in cache.items() if one["status"] == "ok"})
    yield episodes_to_run(keys, {key: one for key, one in cache.items() if one["status"] != "timeout"})
    yield episodes_to_run(keys, {key: one for key, one in cache.items() if one["reward"]})


@episodes_to_run.mistake(
    "A key that is listed twice runs twice.", hint="After its first index, a key is as good as cached."
)
def repeats_run_twice(keys: list[str], cache: dict[str, Outcome]) -> Any:
    return [place for place, key in enumerate(keys) if key not in cache]


@episodes_to_run.mistake(
    "The result lists keys, and the contract asks for their positions.",
    hint="The caller needs the index, to find the episode's seed.",
)
def keys_for_indices(keys: list[str], cache: dict[str, Outcome]) -> Any:
    return [keys[place] for place in episodes_to_run(keys, cache)]
