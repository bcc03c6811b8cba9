"""Calls into my_model.py. `options` are a function's optional arguments: a dict by name, or a list in order."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import jax
import numpy as np

from rlgrade.worker.learner import Learner, Malformed, brief, declares, entries, numbers, raises, unpack

Options = dict[str, Any] | list[Any]
Entries = dict[str, Any]
FIELDS = ("position", "elapsed", "done")
RECORDS = ("observation", "action", "reward", "active", "terminated", "truncated", "old_logp")
EVALUATION = ("seeds", "episode_returns", "stream_means", "mean", "exact")
# Kept from the probe of reset, so that a reset which hangs is not blamed on step.
_STARTS: WeakKeyDictionary[Any, Entries] = WeakKeyDictionary()


def state_fields(learner: Learner) -> Entries:
    state = learner.model.State
    is_named_tuple = isinstance(state, type) and issubclass(state, tuple)
    return {"fields": list(getattr(state, "_fields", ())) if is_named_tuple else []}


def reset(learner: Learner, seeds: list[int]) -> list[Entries]:
    starts = [_state(learner.model.reset(jax.random.key(seed)), "The result of reset") for seed in seeds]
    _STARTS[learner.model] = starts[0]
    return starts


def reset_batched(learner: Learner, seed: int, count: int) -> Entries:
    def starts() -> Any:
        return jax.vmap(learner.model.reset)(jax.random.split(jax.random.key(seed), count))

    return _state(jax.jit(starts)(), "The result of reset")


def step(learner: Learner, rows: list[list[int]], options: Options) -> list[Entries]:
    """Call step on each row of (position, elapsed, done, action)."""
    seen, dtypes = [], _dtypes(learner)
    for row in rows:
        learner.last_call = f"step(State({row[0]}, {row[1]}, {bool(row[2])}), {row[3]}) with {options}"
        *fields, action = (_array(value, dtype) for value, dtype in zip(row, dtypes, strict=True))
        seen.append(_stepped(_call(learner.model.step, learner.model.State(*fields), action, options=options)))
    return seen


def step_batched(learner: Learner, tables: list[list[list[int]]], horizons: list[int]) -> list[Entries]:
    """Call step under vmap on the rows of each horizon's table, all in one compiled program."""

    def one(row: list[jax.Array], horizon: int) -> Any:
        learner.last_call = f"step(state, action, horizon={horizon}) under jax.jit and jax.vmap"
        return learner.model.step(learner.model.State(*row[:3]), row[3], horizon=horizon)

    def every(columns: list[Any]) -> list[Any]:
        return [jax.vmap(lambda row, h=h: one(row, h))(table) for table, h in zip(columns, horizons, strict=True)]

    dtypes = _dtypes(learner)
    columns = [[np.array(table)[:, index].astype(dtype) for index, dtype in enumerate(dtypes)] for table in tables]
    return [_stepped(result) for result in jax.jit(every)(columns)]


def rollout(learner: Learner, logits: list[float], seed: int, options: Options, then: int | None = None) -> Entries:
    """Call rollout. With `then`, the result is read only after another call with that seed."""
    result = _call(learner.model.rollout, _floats(logits), jax.random.key(seed), options=options)
    if then is not None:
        _call(learner.model.rollout, _floats(logits), jax.random.key(then), options=options)
    final, records = unpack(result, "rollout", "final state", "records")
    return {
        "final": _state(final, "The first result of rollout"),
        "records": entries(records, "records", RECORDS, ("next_observation", "next_elapsed")),
    }


def returns_to_go(learner: Learner, rewards: jax.Array) -> Any:
    """Call it. A vector that it refuses is passed as a column, since the contract promises only the records' shape."""
    try:
        return learner.model.returns_to_go(rewards)
    except Exception:
        if rewards.ndim > 1:
            raise
    return np.ravel(learner.model.returns_to_go(rewards[:, None]))


def exact_return(learner: Learner, logits: list[float], options: Options, grad: bool = False) -> np.ndarray:
    def value(theta: jax.Array) -> Any:
        return _call(learner.model.exact_return, theta, options=options)

    function = jax.grad(value) if grad else value
    return numbers(function(_floats(logits)), "The result of exact_return")


def loss_of_a_copy(learner: Learner, theta: jax.Array, records: Entries, **options: Any) -> Any:
    """Call policy_loss with a dict of its own, since the contract does not forbid it to change that."""
    return learner.model.policy_loss(theta, dict(records), **options)


def policy_loss(learner: Learner, logits: list[float], batches: list[Entries], options: Options) -> list[np.ndarray]:
    losses = [_call(learner.model.policy_loss, _floats(logits), _records(batch), options=options) for batch in batches]
    return [numbers(loss, "The result of policy_loss") for loss in losses]


def leaks(learner: Learner, logits: list[float], records: Entries, method: str, entry: str) -> np.ndarray:
    """Return the gradient of the loss with respect to one entry of the records."""

    def value(values: jax.Array) -> Any:
        return learner.model.policy_loss(_floats(logits), _records(records) | {entry: values}, method=method)

    try:
        return numbers(jax.grad(value)(_floats(records[entry])), "The gradient")
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError):
        # The entry is read with NumPy, and no gradient passes through that.
        return np.zeros(np.shape(records[entry]))


def train(learner: Learner, options: Options, horizon: int) -> Entries:
    theta, history = unpack(_call(learner.model.train, options=options), "train", "theta", "history")
    seen = {"theta": numbers(theta, "theta from train"), "history": numbers(history, "history from train")}
    if seen["theta"].shape == (3,):
        seen["exact"] = exact_return(learner, seen["theta"].tolist(), {"horizon": horizon})
    return seen


def evaluate(learner: Learner, logits: list[float], seeds: list[int], options: Options) -> Entries:
    theta = _floats(logits)
    seen = entries(_call(learner.model.evaluate, theta, seeds, options=options), "The result of evaluate", EVALUATION)
    if theta.is_deleted():
        raise Malformed("evaluate must leave theta untouched, and it deleted or donated the caller's array")
    return seen


def evaluate_numpy(learner: Learner, logits: list[float], seeds: list[int], options: Options) -> np.ndarray:
    """Return a NumPy theta after evaluate had it, since a JAX array cannot be changed. Refusing it is allowed."""
    theta = np.array(logits, dtype=jax.dtypes.canonicalize_dtype(float))
    with suppress(Exception):
        _call(learner.model.evaluate, theta, seeds, options=options)
    return theta


def rejects(learner: Learner, name: str, options: Options, logits: Any = None, second: Any = None) -> Entries:
    """Return whether a call raises ValueError. `second` is the records or the seeds."""
    required = [] if logits is None else [_floats(logits), _records(second) if isinstance(second, dict) else second]
    return raises(ValueError, lambda: _call(getattr(learner.model, name), *required, options=options))


def declared(learner: Learner, name: str, required: int, defaults: dict[str, Any]) -> bool:
    return declares(getattr(learner.model, name), required, defaults)


def _call(function: Callable[..., Any], *required: Any, options: Options) -> Any:
    return function(*required, **options) if isinstance(options, dict) else function(*required, *options)


def _array(values: Any, dtype: Any = None) -> jax.Array:
    """Return what `jnp.asarray` would, without compiling a program for the shape."""
    array: jax.Array = jax.device_put(np.array(values, dtype))
    return array


def _floats(values: Any) -> jax.Array:
    return _array(values, float)


def _records(records: Entries) -> dict[str, jax.Array]:
    return {key: (_floats if key in ("reward", "old_logp") else _array)(values) for key, values in records.items()}


def _state(value: Any, what: str) -> Entries:
    if not all(hasattr(value, field) for field in FIELDS):
        raise Malformed(f"{what} should be a State, but is {brief(value)}")
    return {field: numbers(getattr(value, field), f"State.{field}") for field in FIELDS}


def _stepped(result: Any) -> Entries:
    names = ("state", "reward", "terminated", "truncated")
    state, *others = unpack(result, "step", *names)
    seen = _state(state, "The first result of step")
    return seen | {name: numbers(value, name) for name, value in zip(names[1:], others, strict=True)}


def _dtypes(learner: Learner) -> list[Any]:
    """Return the dtypes for a state's fields and an action: `lax.cond` needs those that the learner's reset chose."""
    start = _STARTS.get(learner.model, {})
    own = [start[name].dtype if name in start and start[name].dtype.kind in "iu" else int for name in FIELDS[:2]]
    return [jax.dtypes.canonicalize_dtype(dtype) for dtype in (*own, bool, int)]
