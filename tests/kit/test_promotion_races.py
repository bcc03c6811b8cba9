"""Real processes that all want to write at the same moment."""

import subprocess
from contextlib import ExitStack

import psutil
import pytest
from promotion_support import BETTER, Team
from support import until

RIVALS = {f"rival{place}": [reward + place for reward in BETTER] for place in range(4)}
pytestmark = pytest.mark.xdist_group("promotion races")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    return Team.deployed(tmp_path_factory.mktemp("team"), **RIVALS)


def race(team, commands):
    """We hold the write lock until each has read all that it will, and sleeps on that lock."""

    def is_waiting(process):
        is_open = any(file.path.endswith("registry.sqlite") for file in process.open_files())
        return is_open and process.status() == psutil.STATUS_SLEEPING

    with ExitStack() as stack:
        with team.connect() as lock:
            lock.execute("BEGIN IMMEDIATE")
            options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
            processes = [stack.enter_context(psutil.Popen(team.command(*words), **options)) for words in commands]
            for process in processes:
                until(lambda process=process: is_waiting(process), process)
        said = [process.communicate()[1] for process in processes]
    codes = [process.returncode for process in processes]
    assert sorted(codes) == [0] + [6] * (len(commands) - 1), said
    return codes.index(0), [words for words, code in zip(said, codes, strict=True) if code]


def test_of_rivals_that_beat_one_incumbent_exactly_one_is_promoted(started, tmp_path):
    team = started.copy(tmp_path)
    winner, refusals = race(team, [["promote", name] for name in RIVALS])
    assert all("is stale" in words for words in refusals)
    assert [move["artifact"] for move in team.history()["moves"]] == [team.digest("old"), team.digest(f"rival{winner}")]


def test_two_rollbacks_and_a_promotion_make_one_move(started, tmp_path):
    team = started.copy(tmp_path)
    team.run("promote", "rival0")
    team.judge("best", [30, 31, 32])
    winner, _ = race(team, [["rollback"], ["rollback"], ["promote", "best"]])
    history = team.history()
    assert len(history["moves"]) == 3 and history["deployed"] == team.digest("best" if winner == 2 else "old")


def test_one_name_goes_to_one_of_those_who_start_a_registry_together(tmp_path):
    team = Team.start(tmp_path)
    team.registry.mkdir()
    policies = [team.policy(name, rewards) for name, rewards in list(RIVALS.items())[:3]]
    winner, _ = race(team, [["freeze", policy, team.rules, "--name", "nightly"] for policy in policies])
    assert team.run("verify").code == team.run("verify", "nightly", "--serving", policies[winner]).code == 0
