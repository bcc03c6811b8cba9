"""What the registry stores, and when it refuses to move."""

import json
import shutil
import sqlite3
import subprocess

import pytest
from promotion_support import BETTER, OLD, Team
from support import edit, write

from rlkit import load_policy
from rlkit.promotion.ledger import Ledger

SECOND = "version = 1", "version = 2"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    return Team.deployed(tmp_path_factory.mktemp("team"), new=BETTER)


@pytest.fixture
def team(started, tmp_path):
    return started.copy(tmp_path)


def flip(file, place):
    content = bytearray(file.read_bytes())
    content[place] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("name", ["weights.safetensors", "policy.json", "artifact.json"])
def test_a_changed_byte_is_caught_and_blocks_promotion_until_it_is_restored(team, name):
    file = team.stored("new") / name
    size = file.stat().st_size
    for place in (0, size // 3, size // 2, size - 1):
        flip(file, place)
        for command in (["verify"], ["verify", "new"], ["promote", "new"], ["evaluate", "new", team.rules]):
            assert f"not listed: {name})" in team.refusal(*command)
        assert team.run("verify", "old").code == 0 and team.history()["deployed"] == team.digest("old")
        team.freeze("new", BETTER)
    assert team.run("verify").code == team.run("promote", "new").code == 0


def test_missing_and_added_files_are_damage_and_the_advice_mends_it(team):
    (team.stored("new") / "policy.json").rename(team.stored("new") / "notes.txt")
    assert "notes.txt, policy.json). Next: delete that folder" in team.refusal("promote", "new")
    shutil.rmtree(team.stored("new"))
    team.freeze("new", BETTER)
    assert team.run("promote", "new").code == 0


def test_a_rollback_does_not_deploy_a_damaged_artifact(team):
    team.run("promote", "new")
    flip(team.stored("old") / "weights.safetensors", -1)
    assert "damaged" in team.refusal("rollback") and team.history()["deployed"] == team.digest("new")


@pytest.mark.parametrize("words", [b'"mean": 5.5', b'\n "improvement": 1.0'], ids=["decision", "protocol"])
def test_a_changed_byte_in_the_database_is_caught_and_blocks_promotion(team, words):
    file = team.registry / "registry.sqlite"
    assert file.read_bytes().count(words) == 1
    flip(file, file.read_bytes().index(words) + len(words) - 1)
    assert "not what was recorded" in team.refusal("verify")
    assert "not what was recorded" in team.refusal("promote", "new")


def test_an_edited_copy_of_a_decision_is_caught_and_written_anew(team):
    edit(team.registry / "decisions" / "2.json", '"mean": 5.5', '"mean": 9.5')
    assert "`history 2` writes it anew" in team.refusal("verify", "new")
    assert team.run("history", 2).code == team.run("verify").code == 0


@pytest.mark.parametrize("table", ["records", "uses", "decisions", "moves"])
def test_rows_are_written_once(team, table):
    for statement in (f"DELETE FROM {table}", f"UPDATE {table} SET rowid = rowid + 100"):
        with pytest.raises(sqlite3.IntegrityError, match="written once"):
            team.sql(statement)


def test_each_stored_format_has_a_version_and_a_later_registry_is_left_alone(team):
    files = [team.stored("new") / "artifact.json", team.stored("new") / "policy.json"]
    files.append(team.registry / "decisions" / "1.json")
    assert [json.loads(file.read_bytes())["schema"] for file in files] == [1, 1, 1] and team.history()["schema"] == 1
    assert team.sql("PRAGMA user_version") == [(1,)]
    team.sql("PRAGMA user_version = 2")
    before = (team.registry / "registry.sqlite").read_bytes()
    done = subprocess.run(team.command("promote", "new"), capture_output=True, text=True)
    assert done.returncode == 2 and "version 2 of its format" in done.stderr
    assert (team.registry / "registry.sqlite").read_bytes() == before


@pytest.mark.parametrize(("content", "words"), [(b"", "missing or empty"), (b"text" * 99, "not a database")])
def test_a_lost_database_is_not_taken_for_a_new_one(team, content, words):
    write(team.registry, {"registry.sqlite": content})
    assert words in team.refusal("verify", code=2)
    assert words in team.refusal("freeze", team.folder / "new", team.rules, code=2)


def test_a_trainer_that_goes_on_cannot_alter_the_candidate(team):
    frozen = load_policy(team.folder / "new")
    served = team.policy("new", [1, 2, 3])
    assert team.run("promote", "new").code == 0 and load_policy(team.history()["folder"]) == frozen
    assert team.refusal("verify", "--serving", served).endswith("differ in: normaliser.\n")
    assert team.run("verify", "--serving", team.history()["folder"], "--protocol", team.rules).code == 0
    edit(team.folder / "table.py", "else 10", "else 9")
    assert team.refusal("verify", "--protocol", team.rules).endswith("differ in: simulator.\n")


def test_any_change_to_the_policy_or_its_world_gives_another_digest(tmp_path):
    team, digests = Team.start(tmp_path), []
    actions = [{}, {"rule": "sampled"}, {"mask": [True, False]}, {"distribution": "gaussian"}]
    policies = [team.policy(f"p{place}", OLD, **action) for place, action in enumerate(actions)]
    policies += [team.policy("rescaled", BETTER), team.policy("checkpoint", OLD), team.policy("deeper", OLD)]
    edit(tmp_path / "checkpoint" / "policy.json", '"inference"', '"checkpoint"')
    edit(tmp_path / "deeper" / "policy.json", '"layers": [', '"layers": [{"type": "tanh"},')
    digests += [team.run("freeze", policy, team.rules).out for policy in policies]
    assert "checkpoint to resume" in team.refusal("evaluate", digests[5][:8].upper(), team.rules)
    worlds = ['"table.py"\narguments = ["--wet"]', '"table.py"\nversion = "2"', '"corridor"', '"corridor"\nhorizon = 9']
    worlds += ['"CartPole-v1"', '"CartPole-v1"\nwrappers = ["ClipReward"]']
    changes = [('"table.py"', world) for world in worlds] + [("improvement", 'reward = "discounted"\nimprovement')]
    for version, change in enumerate(changes, 2):
        team.with_rules(("version = 1", f"version = {version}"), change)
        digests.append(team.run("freeze", policies[0], team.rules).out)
    assert len(set(digests)) == len(digests) == 14 and {len(digest) for digest in digests} == {65}
    assert "differ in: reward" in team.refusal("evaluate", digests[0].strip(), team.rules)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ([("improvement = 1", "improvement = 0")], "Raise its version"),
        ([SECOND, ("[30, 31]", "[30, 0]")], "both tuning and acceptance"),
        ([SECOND, ("[0, 1, 2]", "[0, 1, 1]")], "listed twice"),
        ([SECOND, ('name = "table"', 'name = "scratch"')], "in force is table, version 1"),
    ],
)
def test_an_unsound_protocol_is_refused_and_changes_nothing(team, change, words):
    team.with_rules(*change)
    assert words in team.refusal("freeze", team.folder / "new", team.rules)
    assert words in team.refusal("evaluate", "new", team.rules)
    assert team.run("promote", "new").code == 0


def test_an_edited_script_is_a_changed_protocol(team):
    edit(team.folder / "table.py", "else 10", "else 9")
    assert "Raise its version" in team.refusal("evaluate", "new", team.rules)


def test_a_higher_version_replaces_the_protocol_for_good(team):
    team.with_rules(("version = 1", "version = 3"))
    assert "not been frozen" in team.refusal("evaluate", "new", team.rules)
    team.freeze("new", BETTER)
    assert "has been replaced" in team.refusal("promote", "new")
    assert "in force is table, version 3" in team.with_rules(SECOND).refusal("freeze", team.folder / "new", team.rules)
    assert "in force is table, version 3" in team.with_rules().run("freeze", team.folder / "new", team.rules).errors
    assert "in force is table, version 3" in team.refusal("evaluate", "new", team.rules)
    assert len(team.sql("SELECT * FROM uses")) == 2


def test_rollbacks_undo_promotions_one_by_one_and_a_retry_undoes_no_more(team):
    team.run("promote", "new")
    assert "deployed already" in team.refusal("promote", "new")
    team.judge("best", [30, 31, 32])
    team.run("promote", "best")
    assert team.run("rollback", "--from", "best", "--reason", "two\nlines\x1b").code == 0
    assert "What is deployed is new" in team.refusal("rollback", "--from", "best")
    assert team.run("rollback").code == 0 and "no earlier artifact" in team.refusal("rollback")
    moves = team.history()["moves"]
    assert [move["artifact"] for move in moves] == list(map(team.digest, ["old", "new", "best", "new", "old"]))
    assert moves[3]["reason"] == "two lines\ufffd" and "stale" in team.refusal("promote", "new")


def test_a_name_means_one_artifact(team):
    assert "never reused" in team.refusal("freeze", team.policy("other", [1, 2, 3]), team.rules, "--name", "new")
    digest = team.digest("new")
    for name in (digest[:8], digest):
        assert team.run("freeze", team.folder / "other", team.rules, "--name", name).code == 0
    assert "fits several artifacts" in team.refusal("promote", digest[:8], code=2)
    assert team.run("promote", digest).code == 0 and team.history()["deployed"] == digest


@pytest.mark.parametrize("words", ["nobody", "", "%", "\udcff" * 6, "' OR 1 --"], ids=ascii)
def test_an_unknown_artifact_is_a_wrong_call(team, words):
    for command in (["promote"], ["verify"], ["rollback", "--from"]):
        assert "not the name of an artifact" in team.refusal(*command, words, code=2)


def test_only_freeze_starts_a_registry(tmp_path):
    team = Team.start(tmp_path)
    assert "`freeze` starts one" in team.refusal("history", code=2)
    assert "not a policy" in team.refusal("freeze", tmp_path / "absent", team.rules, code=2)
    assert not team.registry.exists()


def test_promote_and_verify_do_no_more_work_among_ten_thousand_decisions(started, tmp_path, monkeypatch):
    """In instructions of SQLite, which no busy machine changes."""
    few, many, steps, connect = started.copy(tmp_path / "few"), started.copy(tmp_path / "many"), [], sqlite3.connect
    with many.connect() as connection:
        ledger = Ledger(connection)
        connection.execute("BEGIN")
        for number in range(10_000):
            ledger.add_decision({"candidate": number, "seeds": "acceptance", "decision": "", "decided_at": ""}, b"")
            ledger.create(f"artifact/{number}", b"")
            ledger.create(f"name/{number}", b"")
        connection.execute("COMMIT")

    def counting(*arguments, **options):
        (connection := connect(*arguments, **options)).set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def work(team, command):
        steps.clear()
        assert team.run(command, "new").code == 0
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    for command in ("verify", "promote"):
        assert 0 < work(many, command) < 1.2 * work(few, command)
