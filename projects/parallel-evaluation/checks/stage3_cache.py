"""Stage 3: a key that misses when anything has changed, and only then."""

from typing import Any

from rlgrade.author import Subject, digests

from .inputs import Run

KEY = Subject("cache_key")
KEY_BITS = 48


def _base(run: Run) -> dict[str, Any]:
    return {
        "weights": b"\x00\xff" + str(run.inputs.root).encode(),
        "preprocessing": {"rule": "greedy", "normaliser": {"std": [2.0, 0.5], "mean": [0.25, 1.5], "clip": None}},
        "environment": {"name": "corridor", "horizon": 8, "wrappers": [{"name": "Clip", "at": 1.5}]},
        "script": b"print(1)",
        "seed": run.inputs.seed,
    }


def _require_apart(run: Run, mistake: str | None, name: str, *values: tuple[Any, Any]) -> None:
    digests.require_apart(
        run, KEY.function, _base(run), mistake, *(({name: one}, {name: other}) for one, other in values)
    )


@KEY.check
def equal_arguments_give_one_key(run: Run) -> None:
    """A key is a str. Equal arguments give the same one, in any process and in any order of a dict's keys."""
    digests.require_repeatable(run, KEY.function, _base(run), "differs_between_processes")
    digests.require_blind_to_order(run, KEY.function, _base(run), "key_follows_dict_order")


@KEY.check
def each_argument_is_in_the_key(run: Run) -> None:
    """Other weights, preprocessing, environment, script or seed give another key."""
    base, seed = _base(run), run.inputs.seed
    _require_apart(run, "weights_not_in_key", "weights", (b"abc", b"wxyz"))
    _require_apart(run, "preprocessing_not_in_key", "preprocessing", (base["preprocessing"], {"other": 1}))
    _require_apart(run, "environment_not_in_key", "environment", (base["environment"], {"name": "other"}))
    _require_apart(run, "script_not_in_key", "script", (b"abc", b"wxyz"))
    _require_apart(run, "seed_not_in_key", "seed", (seed, seed + 1))
    _require_apart(run, None, "seed", *((seed % 2**16, seed % 2**16 + 2**power) for power in (16, 24, 31)))


@KEY.check
def every_byte_is_in_the_key(run: Run) -> None:
    """Weights or scripts that differ in any byte give two keys."""
    for name in ("weights", "script"):
        pairs = [(b"\x00\xfe", b"\x00\xff"), (b"ab", b"ba"), (b"a", b"a\x00"), (b"a", b" a"), (b"a", b"A")]
        _require_apart(run, "bytes_partly_in_key", name, *pairs)
        place = 140_001 + 2 * (run.inputs.seed % 5000)
        digests.require_apart(run, KEY.function, _base(run), "bytes_partly_in_key", digests.long_bytes(name, place))


@KEY.check
def every_setting_is_in_the_key(run: Run) -> None:
    """Dicts that differ in any name or value, at any depth and by any amount, give two keys. A list's order counts."""
    for name in ("preprocessing", "environment"):
        long = [0.5] * 1500
        pairs = [
            ({"steps": 8}, {"steps": 9}),
            ({"steps": 8}, {"seconds": 8}),
            ({"version": 1}, {"version": "1"}),
            ({"clip": None}, {}),
            ({"a": {"b": {"mean": [1, 2]}}}, {"a": {"b": {"mean": [2, 1]}}}),
            ({"a": {"b": 1}, "c": {"b": 2}}, {"a": {"b": 2}, "c": {"b": 1}}),
            ({"std": 0.1}, {"std": 0.100000000001}),
            ({"mean": long}, {"mean": [*long[:700], 0.25, *long[701:]]}),
        ]
        _require_apart(run, "settings_partly_in_key", name, *pairs)


@KEY.check
def arguments_do_not_run_together(run: Run) -> None:
    """Moving something from one argument to another gives another key."""
    pairs: list[tuple[Any, Any]] = [
        ({"script": b"x = 1", "seed": 23}, {"script": b"x = 12", "seed": 3}),
        ({"weights": b"ab", "script": b"c"}, {"weights": b"a", "script": b"bc"}),
        ({"weights": b"a", "script": b"b"}, {"weights": b"b", "script": b"a"}),
        ({"preprocessing": {"clip": 1}, "environment": {}}, {"preprocessing": {}, "environment": {"clip": 1}}),
    ]
    digests.require_apart(run, KEY.function, _base(run), "parts_run_together", *pairs)


@KEY.check
def a_key_is_long_enough(run: Run) -> None:
    """A key that is a hash keeps at least 48 bits of it, and so does any hash of an argument inside a key."""
    for name in ("weights", "script"):
        digests.require_bits(run, KEY.function, _base(run), name, KEY_BITS, "key_too_short")
