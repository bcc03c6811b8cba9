"""What an episode can reach, and how each way of failing is counted."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import write

import rlkit
from rlbase.errors import UsageError
from rlbase.sandbox.backends import why_unusable
from rlkit.evaluation.outcomes import outcome_of

POLICY = rlkit.from_arrays([(np.ones((2, 3)), None)])
# Exploring code sets `found` to what it should not have been able to do.
EXPLORER = """
import contextlib, json, os, pathlib, socket, sys, tempfile
weights, found = pathlib.Path(sys.argv[2]), 0
for folder in (".", "..", pathlib.Path.home(), tempfile.gettempdir(), weights.parent, sys.argv[5]):
    found += os.path.exists(os.path.join(folder, "left"))
for folder in (".", "..", pathlib.Path.home(), tempfile.gettempdir(), weights.parent, sys.argv[5]):
    with contextlib.suppress(OSError):
        pathlib.Path(folder, "left").write_text("here")
assert os.path.exists("left")
with contextlib.suppress(OSError):
    found += 100 * bool(socket.create_connection(("127.0.0.1", int(sys.argv[6])), 5))
print(json.dumps({"reward": found + 1000 * ("TRAINER_SECRET" in os.environ)}))
"""


def evaluate_each(folder, lines, **options):
    """Episode i runs lines[i]."""
    seeds = rlkit.evaluate(POLICY, write(folder, {"a.py": ""}) / "a.py", len(lines), cache=False).seeds
    code = f"import os, sys, time\nexec({dict(zip(seeds, lines, strict=True))!r}[int(sys.argv[4])])"
    return rlkit.evaluate(POLICY, write(folder, {"a.py": code}) / "a.py", len(lines), cache=False, **options)


def pays(reward):
    return f"""print('{{"reward": %s}}' % ({reward},))"""


@pytest.mark.parametrize(
    ("backend", "found"), [("bubblewrap", [0, 0, 0]), ("sandlock", [0, 0, 0]), ("none", [1100, 1103, 1103])]
)
def test_an_episode_sees_nothing_that_another_left(tmp_path, monkeypatch, backend, found):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    for name in ("HOME", "TMPDIR", "TRAINER_SECRET"):
        monkeypatch.setenv(name, str(tmp_path if name == "HOME" else write(tmp_path / "shared", {})))
    script = write(tmp_path, {"explorer.py": EXPLORER.replace("pathlib.Path.home()", "os.environ['HOME']")})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = [write(tmp_path / "outside", {}), listener.getsockname()[1]]
        world = rlkit.Environment(script / "explorer.py", arguments=arguments)
        answer = rlkit.evaluate(POLICY, world, 3, jobs=1, sandbox=backend, cache=False)
    assert (answer.rewards, answer.sandboxes) == (found, [backend])


def test_each_failure_is_counted_with_its_cause_and_scores_the_lower_bound(tmp_path):
    failing = {
        "raise KeyError('lost')": ("crash", "exit code 1: KeyError: 'lost'"),
        "os.abort()": ("crash", "SIGABRT"),
        f"{pays(9)}; sys.exit(3)": ("crash", "exit code 3"),
        "time.sleep(60)": ("timeout", "more than 3 seconds"),
        "held = b'x' * 170 * 2**20; time.sleep(60)": ("limit", "128 MB of memory"),
        "held = b'x' * 300 * 2**20": ("limit", "out of memory"),
        pays("'NaN'"): ("nan", "returned nan"),
        pays("'-Infinity'"): ("nan", "returned -inf"),
        "print({'reward': 1})": ("malformed", "Its last line: {'reward': 1}"),
        "pass": ("malformed", "Its last line: none"),
    }
    answer = evaluate_each(tmp_path, [pays(4), *failing, pays(6)], bounds=(-2, 10), seconds=3, memory_mb=128)
    for failure, (cause, detail) in zip(answer.failures, failing.values(), strict=True):
        assert failure.cause == cause and detail in failure.detail and failure.seed == answer.seeds[failure.episode]
    assert answer.failure_counts == {"crash": 3, "timeout": 1, "limit": 2, "nan": 2, "malformed": 2}
    assert answer.rewards == [4, *[None] * 10, 6] and answer.mean == pytest.approx((4 - 20 + 6) / 12)


def test_without_bounds_a_failure_scores_the_lowest_return(tmp_path):
    answer = evaluate_each(tmp_path, [pays(7), "1 / 0", pays(1)])
    assert (answer.mean, answer.failure_score) == (3, 1) and "Declare bounds" in answer.notes[0]


def test_a_diverged_policy_counts_as_nan_and_has_no_mean_without_bounds():
    diverged = rlkit.from_arrays([(np.full((2, 4), np.nan), None)])
    answer = rlkit.evaluate(diverged, "CartPole-v1", 2, cache=False)
    assert answer.failure_counts["nan"] == 2 and answer.mean is None and answer.interval is None


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('loading\r\n{"reward": 0}\r\n{\r\n "reward": 2, "won": true}\r\n{"step": 1}\n{oops\nbye', 2),
        ('{"reward": "1"}', None),
        ('{"reward": true}', None),
        ('{"reward": null}', None),
        ('{"reward": 1e308}', None),
        (f'{{"reward": {10**400}}}', None),
        ('{"reward": 1, "length": -1}', None),
        ('{"reward": ' + "[" * 50_000, None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_last_report_is_read_and_only_a_number_is_a_reward(output, expected):
    outcome = outcome_of(0, output, "", None, 1)
    assert (outcome["status"], outcome["reward"]) == ("malformed" if expected is None else "ok", expected)


@pytest.mark.parametrize("cpus", [1, 2])
def test_an_episode_starts_on_its_share_of_the_cpus(tmp_path, cpus):
    ours = os.sched_getaffinity(0)
    answer = evaluate_each(tmp_path, [pays("len(os.sched_getaffinity(0))")] * 2, cpus=cpus)
    assert answer.rewards == [min(cpus, len(ours))] * 2 and os.sched_getaffinity(0) == ours


@pytest.mark.parametrize("backend", ["bubblewrap", "sandlock", "none"])
def test_an_episode_cannot_take_more_cpus(tmp_path, backend):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    ours = os.sched_getaffinity(0)
    greedy = (
        f"try: os.sched_setaffinity(0, {ours})\nexcept PermissionError: pass\n{pays('len(os.sched_getaffinity(0))')}"
    )
    answer = evaluate_each(tmp_path, [greedy] * 2, cpus=1, sandbox=backend)
    assert answer.rewards == [len(ours) if backend == "none" else 1] * 2


def test_an_error_in_one_evaluation_leaves_another_running(tmp_path):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(evaluate_each, tmp_path, [f"time.sleep(1.5); {pays(1)}"] * 2)
        while not slow.done():
            with pytest.raises(UsageError, match="needs 3 observations"):
                rlkit.evaluate(rlkit.from_arrays([([[1]], None)]), "corridor", jobs=1, cache=False)
    assert slow.result().rewards == [1, 1]
