"""A killed episode or a damaged cache is never a reward or evidence."""

import json
import sqlite3
from contextlib import closing

import pytest
from accident_support import PAUSE, kill_the_pausing_worker, start
from promotion_support import OLD, SCRIPT, Team
from support import write

import rlkit

POLICY = rlkit.from_arrays([([[0, 0, 0], [0, 0, 1]], None)])


def test_killing_an_episode_of_the_incumbent_promotes_nobody(tmp_path):
    team = Team.start(tmp_path, ("improvement = 1", 'improvement = 1\nrule = "point"'))
    write(tmp_path, {"table.py": PAUSE + SCRIPT})
    team.judge("old", OLD)
    assert team.run("promote", "old").code == 0
    with closing(sqlite3.connect(team.registry / "episodes.sqlite", isolation_level=None)) as cache:
        incumbents = [key for (key,) in cache.execute("SELECT key FROM outcomes")]
        team.judge("equal", [*OLD, 10])
        cache.executemany("DELETE FROM outcomes WHERE key = ?", [(key,) for key in incumbents])
    with start(team.command("evaluate", "equal", team.rules), tmp_path) as evaluation:
        kill_the_pausing_worker(evaluation)
        said = evaluation.stdout.read()
    record = team.evaluate("equal")
    assert evaluation.returncode in (4, 5) and record["differences"] == [0, 0, 0], said


@pytest.mark.parametrize(
    "row",
    [
        "{",
        "[]",
        b"\xff",
        '{"status": "ok"}',
        json.dumps(
            {
                "status": "crash",
                "reward": None,
                "length": None,
                "violations": 0,
                "detail": "ended by SIGKILL",
                "sandbox": "none",
            }
        ),
    ],
    ids=["cut", "list", "bytes", "keys", "killed once"],
)
def test_a_cached_row_that_cannot_be_trusted_is_played_again(tmp_path, row):
    def evaluate():
        return rlkit.evaluate(POLICY, "corridor", 2, cache=tmp_path / "cache", implementation="solution")

    first = evaluate()
    with closing(sqlite3.connect(tmp_path / "cache", isolation_level=None)) as cache:
        cache.execute("UPDATE outcomes SET outcome = ? WHERE key = (SELECT min(key) FROM outcomes)", [row])
    assert [(answer.ran, answer.rewards) for answer in (evaluate(), evaluate())] == [
        (1, first.rewards),
        (0, first.rewards),
    ]
