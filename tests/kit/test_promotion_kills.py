"""`kill -9` at each step of freeze, promote and rollback. Run as a script, this file is what gets killed."""

import itertools
import os
import signal
import sqlite3
import sys
from pathlib import Path

import pytest
from promotion_support import BETTER, OLD, Team
from support import ROOT, run

from rlkit import load_policy

pytestmark = pytest.mark.xdist_group("promotion kills")
FILE_CALLS = {"mkdir", "open", "write", "fsync", "replace"}


def die_at(step):
    """The steps are the start of each statement, the end of each that writes, and each call towards a file."""
    steps, connect = itertools.count(), sqlite3.connect

    def count(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(frame, event, function):
        if event == "c_return" and function.__name__ == "execute":
            if frame.f_code.co_name in ("create", "swap", "database"):
                count()
        elif event == "c_return" and function.__name__ in FILE_CALLS:
            count()

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(count)
        return connection

    sqlite3.connect = traced
    sys.setprofile(watch)


def kill_at_each_step(team, folder, arguments):
    """Each step gets a copy of the registry. Forking saves a start of Python for each."""
    for step in itertools.count():
        copy = team.copy(folder / str(step))
        if not (child := os.fork()):
            die_at(step)
            os._exit(copy.run(*arguments).code)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            print(step)
            sys.exit(code)


def killed(team, folder, *arguments):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(ROOT / "tests")}
    steps = int(run(sys.executable, __file__, team.folder, folder, *arguments, env=environment))
    assert steps >= 10
    return [Team(folder / str(step)) for step in range(steps)]


def served(team):
    """What the registry points at, which has to be whole."""
    assert team.run("verify").code == 0
    return load_policy(team.history()["folder"]).manifest.normaliser.mean


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return Team.deployed(tmp_path_factory.mktemp("team"), new=BETTER)


@pytest.mark.long
def test_a_killed_first_freeze_can_be_repeated(tmp_path):
    team = Team.start(tmp_path / "team")
    command = "freeze", team.policy("first", OLD), team.rules, "--name", "first"
    for one in killed(team, tmp_path, *command):
        assert one.run("verify").code == (0 if (one.registry / "registry.sqlite").exists() else 2)
        assert one.run(*command).code == one.run("verify", "first", "--serving", command[1]).code == 0


@pytest.mark.long
def test_a_killed_freeze_records_a_whole_artifact_or_none(team, tmp_path):
    command, codes = ("freeze", team.policy("third", [1, 2, 3]), team.rules, "--name", "third"), []
    for one in killed(team, tmp_path, *command):
        assert served(one) == OLD
        codes.append(one.run("verify", "third").code)
        assert one.run(*command).code == one.run("verify", "third", "--serving", command[1]).code == 0
    assert [code for code, _ in itertools.groupby(codes)] == [2, 0]


@pytest.mark.long
def test_a_killed_promotion_has_happened_or_not(team, tmp_path):
    found = []
    for one in killed(team, tmp_path, "promote", "new"):
        found.append(served(one))
        assert one.run("promote", "new").code == (0 if found[-1] == OLD else 6)
        assert served(one) == BETTER and len(one.history()["moves"]) == 2
    assert [table for table, _ in itertools.groupby(found)] == [OLD, BETTER]


def test_a_killed_rollback_has_happened_or_not(team, tmp_path):
    team, found = team.copy(tmp_path / "team"), []
    team.run("promote", "new")
    for one in killed(team, tmp_path, "rollback"):
        found.append(served(one))
        assert one.run("rollback", "--from", "new").code == (0 if found[-1] == BETTER else 6)
        assert served(one) == OLD and len(one.history()["moves"]) == 3
    assert [table for table, _ in itertools.groupby(found)] == [BETTER, OLD]


if __name__ == "__main__":
    kill_at_each_step(Team(Path(sys.argv[1])), Path(sys.argv[2]), sys.argv[3:])
