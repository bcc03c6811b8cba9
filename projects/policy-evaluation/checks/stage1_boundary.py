"""Stage 1: State, reset and step."""

import numpy as np

from rlgrade.judge.failure import Failure, differs, first, show
from rlgrade.judge.seen import Seen

from .calls import require_defaults, same
from .chance import implausible
from .inputs import Run
from .subjects import RESET, STATE, STEP

KINDS = {"position": "int", "elapsed": "int", "done": "bool"}
OUTPUTS = (*KINDS, "reward", "terminated", "truncated")
START_DRAWS = 2**17


@STATE.check
def state_is_a_named_tuple(run: Run) -> None:
    """State is a NamedTuple with the fields position, elapsed and done, in that order."""
    fields = run.probe("state_fields", "State._fields")["fields"].texts()
    if fields != list(KINDS):
        got = show(fields) if fields else "no NamedTuple fields"
        raise Failure("State does not have the contract's fields.", got=got, expected=show(list(KINDS)))


@RESET.check
def reset_starts_an_episode(run: Run) -> None:
    """reset returns a State of int, int and bool scalars: cell 0 or 1, no moves made, not done."""
    for index, seed in enumerate(run.inputs.seeds):
        seen = _resets(run)[index].about(f"reset(jax.random.key({seed}))")
        _require_start(seen, ())


@RESET.check
def reset_depends_on_its_key_alone(run: Run) -> None:
    """All randomness comes from the key, so the same key gives the same start."""
    seeds, first_time = run.inputs.seeds, _resets(run)
    for index in range(len(seeds), 4 * len(seeds)):
        if not same(first_time[index % len(seeds)].value, first_time[index].value):
            call = f"reset(jax.random.key({seeds[index % len(seeds)]})), called more than once"
            raise Failure("reset gave two results for one key.", input=call, got="both cells", expected="one cell")


@RESET.check
def starts_are_equally_likely(run: Run) -> None:
    """An episode starts in cell 0 or 1 with equal chance, and reset works under jit and vmap."""
    call = f"jax.jit(jax.vmap(reset)) on {START_DRAWS} keys"
    seen = run.probe("reset_batched", call, seed=run.inputs.seeds[0], count=START_DRAWS)
    ones = _require_start(seen, (START_DRAWS,)).sum()
    if implausible(ones, START_DRAWS, 0.5):
        got = f"{ones / START_DRAWS:.1%} in cell 1"
        raise Failure("The two starts are not equally likely.", input=call, got=got, expected="about 50%")


@STEP.check
def step_returns_scalars(run: Run) -> None:
    """step returns (State, reward, terminated, truncated), all scalars, and the State holds int, int and bool."""
    _plain_steps(run)


@STEP.check
def step_works_under_jit_and_vmap(run: Run) -> None:
    """step works under jit and vmap with a static horizon, so it cannot branch in Python on a state or an action."""
    _all_steps(run)


@STEP.check
def moves_go_one_cell(run: Run) -> None:
    """Action 0 goes one cell left, where a wall keeps the agent in 0. Action 1 goes one cell right."""
    _require_steps(run, "step put the agent in the wrong cell.", ("position",))


@STEP.check
def moves_are_counted(run: Run) -> None:
    """elapsed counts every move of a live episode, the last one and those into the wall too."""
    _require_steps(run, "step counted the moves wrongly.", ("elapsed",))


@STEP.check
def episodes_end_in_one_way(run: Run) -> None:
    """Reaching the goal is termination, even on the last allowed move. Otherwise the move that makes elapsed equal
    to the horizon is truncation. Either one sets done."""
    _require_steps(run, "step reported the wrong ending.", ("terminated", "truncated", "done"))


@STEP.check
def moves_are_paid(run: Run) -> None:
    """The move into the goal pays 1, and any other live move pays -0.01."""
    _require_steps(run, "step paid the wrong reward.", ("reward",))


@STEP.check
def finished_states_stay(run: Run) -> None:
    """A finished state, however it finished, stays as it is: same cell and elapsed, reward 0, both events false."""
    _require_steps(run, "A finished episode did not stay as it was.", OUTPUTS, done=True)


@STEP.check
def step_has_its_defaults(run: Run) -> None:
    """The signature is step(state, action, horizon=8)."""
    require_defaults(run, "step", ["state", "action"], {"horizon": 8}, rows=[[0, 6, 0, 0], [0, 7, 0, 0]])


def _resets(run: Run) -> Seen:
    return run.probe("reset", "reset(jax.random.key(seed))", seeds=run.inputs.seeds * 4)


def _require_start(seen: Seen, shape: tuple[int, ...]) -> np.ndarray:
    position, elapsed, done = (seen[name].array(f"State.{name}", shape, kind) for name, kind in KINDS.items())
    if (index := first(~np.isin(position, (0, 1)) | (elapsed != 0) | (done != 0))) is not None:
        got = _values(tuple(KINDS), np.array([position[index], elapsed[index], done[index]]))
        expected = "position=0 or 1, elapsed=0, done=False"
        raise Failure("reset did not return a starting state.", input=seen.call, got=got, expected=expected)
    return position


def _table(run: Run, horizon: int) -> np.ndarray:
    """Every reachable state, or for a far horizon those near its deadline."""
    return np.array(run.ask("transitions", horizon=horizon, since=horizon - 3 if horizon > 100 else 0), dtype=float)


def _outputs(seen: Seen, shape: tuple[int, ...]) -> np.ndarray:
    return np.stack([seen[name].array(f"{name} from step", shape, KINDS.get(name)) for name in OUTPUTS], axis=-1)


def _plain_steps(run: Run) -> list[tuple[int, str, np.ndarray]]:
    """(horizon, how step was called, a row of outputs for each row of the table)."""
    results = []
    for horizon in (2, 3):
        rows = _table(run, horizon)[:, :4].astype(int).tolist()
        seen = run.probe("step", f"step(state, action, horizon={horizon})", rows=rows, options={"horizon": horizon})
        results.append((horizon, "", np.array([_outputs(seen[index], ()) for index in range(len(rows))])))
    return results


def _all_steps(run: Run) -> list[tuple[int, str, np.ndarray]]:
    horizons, how = run.inputs.step_horizons, " under jax.jit and jax.vmap"
    tables = [_table(run, horizon)[:, :4].astype(int).tolist() for horizon in horizons]
    seen = run.probe("step_batched", f"step(state, action, horizon){how}", tables=tables, horizons=horizons)
    return _plain_steps(run) + [(h, how, _outputs(seen[i], (len(tables[i]),))) for i, h in enumerate(horizons)]


def _require_steps(run: Run, summary: str, names: tuple[str, ...], done: bool = False) -> None:
    columns = [OUTPUTS.index(name) for name in names]
    for horizon, how, outputs in _all_steps(run):
        table = _table(run, horizon)
        got, expected = outputs[:, columns], table[:, 4:][:, columns]
        if row := first(differs(got, expected, 1e-6).any(axis=1) & (table[:, 2] == done)):
            state, action = _values(tuple(KINDS), table[row][:3]), show(table[row][3])
            call = f"step(State({state}), action={action}, horizon={horizon}){how}"
            raise Failure(summary, input=call, got=_values(names, got[row]), expected=_values(names, expected[row]))


def _values(names: tuple[str, ...], values: np.ndarray) -> str:
    flags = ("done", "terminated", "truncated")
    return show({n: bool(v) if n in flags and v in (0, 1) else v for n, v in zip(names, values, strict=True)})
