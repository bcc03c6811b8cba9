"""The probes themselves: their right answers, their Gymnasium interface, and how their traces are read."""

import json
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import ROOT

from rlbase.sandbox.backends import Sandbox, why_unusable
from rlbase.sandbox.limits import Limits
from rlbase.sandbox.once import run_once
from rlkit.probes import environment, trace
from rlkit.probes.calls import faults_in_calls
from rlkit.probes.catalogue import CRITIC, OBSERVATION_ORDER, PROBES, REWARD_ORDER, Draw
from rlkit.probes.faults import FAULTS
from rlkit.probes.readings import all_right, clearly_right, preference
from rlkit.probes.runs import is_long_enough
from rlkit.probes.task import LabelledTask
from rlkit.probes.trace import Trace

BY_ID = {probe.id: probe for probe in (*PROBES, REWARD_ORDER, OBSERVATION_ORDER, CRITIC)}
# The critic probe is built so that a critic misleads, and the continuous ones have no table of two moves.
SOLVABLE = [name for name, probe in BY_ID.items() if not probe.continuous_only and probe is not CRITIC]


def labelled(name, seed=0, gamma=None, **spaces):
    return LabelledTask(BY_ID[name].build(Draw.from_seed(seed, gamma)), seed, **spaces)


def action_values(table, gamma):
    """By value iteration on the table that the environment plays."""
    values = np.zeros((len(table["states"]), 2))
    for _ in range(30):
        for state, row in enumerate(table["states"]):
            for action, move in enumerate(row["moves"]):
                later = 0 if move["ending"] == "terminated" else values[move["to"]].max()
                values[state, action] = move["reward"] + gamma * later
    return values


def played(task, policy, steps, copies=1, first_seed=lambda copy: copy, later_seed=None):
    """Return the trace of `policy(step, state)` in some copies of a task."""
    records = []
    envs = [environment.ProbeEnvironment(task.table(), records.append) for _ in range(copies)]
    for copy, env in enumerate(envs):
        env.reset(seed=first_seed(copy))
    for step in range(steps):
        env = envs[step % copies]
        if any(env.step(policy(step, task.names[env.state]))[2:4]):
            env.reset(seed=later_seed)
    return Trace.parse(task, steps, b"".join(records))


@pytest.mark.parametrize("gamma", [0.9, 0.95, 0.97, 0.99, 0.999])
@pytest.mark.parametrize("name", SOLVABLE)
def test_the_move_that_is_called_right_is_the_optimal_one_for_any_seed_and_discount(name, gamma):
    for seed in range(12):
        task = labelled(name, seed, gamma, mirrored=seed % 3 == 0)
        values = action_values(task.table(), gamma)
        for choice in task.task.choices:
            row, right = values[task.names.index(choice.state)], task.right_action(choice)
            assert row[right] - row[1 - right] > 0.05, (seed, choice)


def test_seeds_vary_the_rewards_the_delays_and_the_labels():
    tasks = [labelled("credit", seed) for seed in range(12)]
    assert len({task.task.states["good"].first.reward for task in tasks}) > 4
    assert len({len(task.names) for task in tasks}) == 2
    assert len({task.table()["states"][0]["shows"] for task in tasks}) > 2
    assert {task.right_action(task.task.choices[0]) for task in tasks} == {0, 1}
    assert labelled("credit", 3).table() == tasks[3].table()


@pytest.mark.parametrize("seed", [0, 1])
def test_each_dimension_pays_on_the_side_that_is_called_right(seed):
    task = labelled("dimensions", seed, actions="continuous")
    env = environment.ProbeEnvironment(task.table(), lambda record: None)
    for choice in task.task.choices:
        env.next_start = task.names.index(choice.state)
        env.reset()
        action = np.zeros(2)
        action[choice.dimension] = 1 if task.right_action(choice) else -1
        assert env.step(action)[1] > 0.3


@pytest.mark.filterwarnings("ignore:.*not having a spec")
@pytest.mark.parametrize("spaces", [{}, {"actions": "continuous"}, {"observations": "index"}], ids=str)
def test_a_probe_passes_gymnasiums_own_checker(spaces):
    check_env(environment.ProbeEnvironment(labelled("reward", **spaces).table(), lambda record: None))


def test_the_reader_and_the_environment_agree_on_the_logs_layout():
    for name in ("MADE", "RESET", "STEP", "STEP_AFTER_END", "ACTION_OUTSIDE", "ACTION_NAN", "NO_SEED"):
        assert getattr(trace, name) == getattr(environment, name)
    log = environment.RECORD.pack(2**63 + 5, environment.STEP, 300, 7, 0.5, -1)
    (record,) = Trace.parse(labelled("reward"), 1, log + log[:9]).records
    assert (*record.tolist()[:4], *record["action"]) == (2**63 + 5, environment.STEP, 300, 7, 0.5, -1)


@pytest.mark.parametrize(
    ("share_at", "expected", "stops_early"),
    [
        (lambda progress: 0.9, "right", True),
        (lambda progress: 0.58, "right", False),  # Exploration that never ends.
        (lambda progress: 0.5, "undecided", False),
        (lambda progress: 0.1, "wrong", False),
        (lambda progress: 0.45 * progress**2, "undecided", False),  # Wrong so far, and recovering.
        (lambda progress: 1 if progress < 0.75 else 0.7, "undecided", False),  # Right so far, and slipping.
    ],
)
def test_a_preference_is_read_from_its_level_and_its_trend(share_at, expected, stops_early):
    task, rng = labelled("reward"), np.random.default_rng(0)
    (choice,) = task.task.choices
    right = task.right_action(choice)
    run = played(task, lambda step, state: right if rng.random() < share_at(step / 8000) else 1 - right, 8000)
    assert (preference(run, choice), clearly_right(run)) == (expected, stops_early)


@pytest.mark.parametrize("name", [name for name in SOLVABLE if name != "reward"])
@pytest.mark.parametrize("action", [0, 1])
def test_no_fixed_action_passes_a_probe(name, action):
    assert not all_right(played(labelled(name, gamma=0.99), lambda step, state: action, 2000))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"copies": 4}, []),
        ({"copies": 4, "first_seed": lambda copy: None}, []),
        ({"copies": 4, "first_seed": lambda copy: 7}, ["one_seed_for_every_copy"]),
        ({"later_seed": 0}, ["one_seed_for_every_episode"]),
    ],
)
def test_seeds_are_judged(options, expected):
    run = played(labelled("reward"), lambda step, state: 0, 1000, **options)
    assert list(dict(faults_in_calls(run))) == expected


def test_a_long_run_counts_the_steps_that_only_reset_a_copy():
    run = played(labelled("reward"), lambda step, state: 0, 12_000)
    assert is_long_enough(replace(run, told_steps=24_000)) and not is_long_enough(run)


def test_an_evaluation_environment_may_repeat_the_training_seed():
    task = labelled("reward")
    training = played(task, lambda step, state: 0, 2000)
    evaluation = played(task, lambda step, state: 0, 300, later_seed=0)
    assert not list(faults_in_calls(Trace(task, 2000, np.concatenate([evaluation.records, training.records]))))


@pytest.mark.parametrize(
    ("actions", "action", "expected"),
    [
        ("discrete", np.array([1]), []),
        ("discrete", 2, ["action_outside_space"]),
        ("discrete", 0.4, ["action_outside_space"]),
        ("continuous", [1.0000001], []),
        ("continuous", [-1.5], ["action_outside_space"]),
        ("continuous", [np.inf], ["action_outside_space"]),
        ("continuous", [np.nan], ["action_is_nan"]),
    ],
)
def test_actions_are_judged(actions, action, expected):
    run = played(labelled("reward", actions=actions), lambda step, state: action, 3)
    assert list(dict(faults_in_calls(run))) == expected


def test_every_fault_has_words_and_a_section_in_the_lesson_and_a_line_in_the_manual():
    named = {choice.fault for name in BY_ID for choice in labelled(name, gamma=0.95).task.choices}
    assert named - {None} <= FAULTS.keys()
    manual = (ROOT / "docs" / "doctor.md").read_text("utf-8")
    for name, fault in FAULTS.items():
        cells = nbformat.read(ROOT / fault.lesson.partition("#")[0], 4).cells
        assert f"## {fault.section}\n" in "\n".join(cell.source for cell in cells)
        assert f"`{name}`" in manual


@pytest.mark.parametrize("backend", ["bubblewrap", "sandlock"])
def test_a_probe_runs_in_the_sandbox(backend):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    task = labelled("time_limit", seed=5)
    files = task.files(Path("calls.bin")) | {"tabular.py": (ROOT / "benchmarks/trainers/tabular.py").read_bytes()}
    code = """
sys.path.insert(0, job)
import json, tabular
tabular.train("rlgrade_probe:Probe-v0", 1500, 0)
print(json.dumps(open("calls.bin", "rb").read()[-27 * 1100:].hex()))
"""
    finished = run_once(Sandbox(backend), code, files, Limits(), 60, 1)
    assert finished.code == 0, finished.errors
    run = Trace.parse(task, 1500, bytes.fromhex(json.loads(finished.output.splitlines()[-1])))
    assert all(run.tally(choice, 0, 1).share > 0.7 for choice in task.task.choices)
