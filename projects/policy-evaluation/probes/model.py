"""Calls into my_model.py. `options` are a function's optional arguments: a dict by name, or a list in order."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import jax
import numpy as np

from rlgrade.worker.learner import Learner, Malformed, brief, declares, entries, numbers, raises, unpack

Options = dict[str, Any] | list[Any]
Seen = dict[str, Any]
FIELDS = ("position", "elapsed", "done")
RECORDS = ("observation", "action", "reward", "active", "terminated", "truncated", "old_logp")
EVALUATION = ("seeds", "episode_returns", "stream_means", "mean", "exact")
# Kept from the probe of reset, so that a reset which hangs is not blamed on step.
_STARTS: WeakKeyDictionary[Any, Seen] = WeakKeyDictionary()


def state_fields(learner: Learner) -> Seen:
    state = learner.model.State
    is_named_tuple = isinstance(state, type) and issubclass(state, tuple)
    return {"fields": list(getattr(state, "_fields", ())) if is_named_tuple else []}


def reset(learner: Learner, seeds: list[int]) -> list[Seen]:
    starts = [_state(learner.model.reset(jax.random.key(seed)), "The result of reset") for seed in seeds]
    _STARTS[learner.model] = starts[0]
    return starts


def reset_batched(learner: Learner, seed: int, count: int) -> Seen:
    def starts() -> Any:
        return jax.vmap(learner.model.reset)(jax.random.split(jax.random.key(seed), count))

    return _state(jax.jit(starts)(), "The result of reset")


def step(learner: Learner, rows: list[list[int]], options: Options) -> list[Seen]:
    """Rows are (position, elapsed, done, action)."""
    seen, dtypes = [], _dtypes(learner)
    for row in rows:
        learner.last_call = f"step(State({row[0]}, {row[1]}, {bool(row[2])}), {row[3]}) with {options}"
        *fields, action = (_array(value, dtype) for value, dtype in zip(row, dtypes, strict=True))
        seen.append(_stepped(_call(learner.model.step, learner.model.State(*fields), action, options=options)))
    return seen


def step_batched(learner: Learner, tables: list[list[list[int]]], horizons: list[int]) -> list[Seen]:
    """One compiled program for all horizons."""

    def one(row: list[jax.Array], horizon: int) -> Any:
        learner.last_call = f"step(state, action, horizon={horizon}) under jax.jit and jax.vmap"
        return learner.model.step(learner.model.State(*row[:3]), row[3], horizon=horizon)

    def every(columns: list[Any]) -> list[Any]:
        return [jax.vmap(lambda row, h=h: one(row, h))(table) for table, h in zip(columns, horizons, strict=True)]

    dtypes = _dtypes(learner)
    columns = [[np.array(table)[:, index].astype(dtype) for index, dtype in enumerate(dtypes)] for table in tables]
    return [_stepped(result) for result in jax.jit(every)(columns)]


def log_probability(learner: Learner, cases: list[list[Any]]) -> list[np.ndarray]:
    results = [learner.model.log_probability(_floats(t), _array(o), _array(a)) for t, o, a in cases]
    return [numbers(result, "The result of log_probability") for result in results]


def rollout(learner: Learner, logits: list[float], seed: int, options: Options, then: int | None = None) -> Seen:
    """With `then`, the result is read only after another call with that seed."""
    result = _call(learner.model.rollout, _floats(logits), jax.random.key(seed), options=options)
    if then is not None:
        _call(learner.model.rollout, _floats(logits), jax.random.key(then), options=options)
    final, records = unpack(result, "rollout", "final state", "records")
    return {
        "final": _state(final, "The first result of rollout"),
        "records": entries(records, "records", RECORDS, ("next_observation", "next_elapsed")),
    }


def returns_to_go(learner: Learner, rewards: list[Any]) -> np.ndarray:
    return numbers(learner.model.returns_to_go(_floats(rewards)), "The result of returns_to_go")


def exact_return(learner: Learner, policies: list[list[float]], options: Options, grad: bool = False) -> list[Any]:
    def value(theta: jax.Array) -> Any:
        return _call(learner.model.exact_return, theta, options=options)

    function = jax.grad(value) if grad else value
    return [numbers(function(_floats(logits)), "The result of exact_return") for logits in policies]


def policy_loss(
    learner: Learner, logits: list[float], batches: list[Seen], options: Options, grad: bool = False
) -> list[np.ndarray]:
    def value(theta: jax.Array, records: Seen) -> Any:
        return _call(learner.model.policy_loss, theta, _records(records), options=options)

    function = jax.grad(value) if grad else value
    return [numbers(function(_floats(logits), records), "The result of policy_loss") for records in batches]


def leaks(learner: Learner, logits: list[float], records: Seen, method: str, entry: str) -> np.ndarray:
    """The gradient of the loss with respect to one entry of the records."""

    def value(values: jax.Array) -> Any:
        return learner.model.policy_loss(_floats(logits), _records(records) | {entry: values}, method=method)

    try:
        return numbers(jax.grad(value)(_floats(records[entry])), "The gradient")
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError):
        # The entry is read with NumPy, and no gradient passes through that.
        return np.zeros(np.shape(records[entry]))


def train(learner: Learner, options: Options, horizon: int) -> Seen:
    theta, history = unpack(_call(learner.model.train, options=options), "train", "theta", "history")
    seen = {"theta": numbers(theta, "theta from train"), "history": numbers(history, "history from train")}
    if seen["theta"].shape == (3,):
        seen["exact"] = exact_return(learner, [seen["theta"].tolist()], {"horizon": horizon})[0]
    return seen


def evaluate(learner: Learner, logits: list[float], seeds: list[int], options: Options) -> Seen:
    theta = _floats(logits)
    seen = entries(_call(learner.model.evaluate, theta, seeds, options=options), "The result of evaluate", EVALUATION)
    if theta.is_deleted():
        raise Malformed("evaluate must leave theta untouched, and it deleted or donated the caller's array")
    return seen


def evaluate_numpy(learner: Learner, logits: list[float], seeds: list[int], options: Options) -> np.ndarray:
    """JAX arrays cannot be changed in place, so only a NumPy one shows the attempt. Refusing it is allowed."""
    theta = np.array(logits, dtype=jax.dtypes.canonicalize_dtype(float))
    with suppress(Exception):
        _call(learner.model.evaluate, theta, seeds, options=options)
    return theta


def rejects(learner: Learner, name: str, options: Options, logits: Any = None, second: Any = None) -> Seen:
    """Whether a call raises ValueError. `second` is the records or the seeds."""
    required = [] if logits is None else [_floats(logits), _records(second) if isinstance(second, dict) else second]
    return raises(ValueError, lambda: _call(getattr(learner.model, name), *required, options=options))


def declared(learner: Learner, name: str, required: int, defaults: dict[str, Any]) -> bool:
    return declares(getattr(learner.model, name), required, defaults)


def _call(function: Callable[..., Any], *required: Any, options: Options) -> Any:
    return function(*required, **options) if isinstance(options, dict) else function(*required, *options)


def _array(values: Any, dtype: Any = None) -> jax.Array:
    """`jnp.asarray` would give the same array, after compiling a program for its shape."""
    array: jax.Array = jax.device_put(np.array(values, dtype))
    return array


def _floats(values: Any) -> jax.Array:
    return _array(values, float)


def _records(records: Seen) -> dict[str, jax.Array]:
    return {key: (_floats if key in ("reward", "old_logp") else _array)(values) for key, values in records.items()}


def _state(value: Any, what: str) -> Seen:
    if not all(hasattr(value, field) for field in FIELDS):
        raise Malformed(f"{what} should be a State, but is {brief(value)}")
    return {field: numbers(getattr(value, field), f"State.{field}") for field in FIELDS}


def _stepped(result: Any) -> Seen:
    names = ("state", "reward", "terminated", "truncated")
    state, *others = unpack(result, "step", *names)
    seen = _state(state, "The first result of step")
    return seen | {name: numbers(value, name) for name, value in zip(names[1:], others, strict=True)}


def _dtypes(learner: Learner) -> list[Any]:
    """Of a state's fields and an action. `lax.cond` insists on the widths that the learner's `reset` chose."""
    start = _STARTS.get(learner.model, {})
    own = [start[name].dtype if name in start and start[name].dtype.kind in "iu" else int for name in FIELDS[:2]]
    return [jax.dtypes.canonicalize_dtype(dtype) for dtype in (*own, bool, int)]
