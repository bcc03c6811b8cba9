"""What `evaluate` decides and records."""

import json
import subprocess

import pytest
from promotion_support import (
    BETTER,
    CLEAN,
    CRASHES,
    GIVES_NAN,
    IS_LATE,
    OLD,
    PROMOTION,
    SCRIPT,
    VIOLATES,
    Team,
    caveats,
    unmet,
)
from support import edit, install, until, write

from rlkit import from_arrays
from rlkit.promotion import page

POINT, SECOND = ("improvement = 1", 'improvement = 1\nrule = "point"'), ("version = 1", "version = 2")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    return Team.deployed(tmp_path_factory.mktemp("team"))


@pytest.fixture
def team(started, tmp_path):
    return started.copy(tmp_path)


def test_a_better_mean_with_one_violation_is_rejected_and_both_facts_are_kept(tmp_path):
    edits = POINT, ("improvement = 1", "improvement = 0.5"), ("[0, 1, 2]", "[0, 1, 2, 3, 4]")
    team = Team.deployed(tmp_path, *edits, rewards=[10, 11, 8, 9, 12])
    record = team.judge("new", [12, 10, 11, 9, 13], [CLEAN, CLEAN, VIOLATES, CLEAN, CLEAN])
    assert (record["decision"], record["mean"], unmet(record)) == ("reject", 1, {"violations": "fail"})
    assert "the incumbent stays" in team.refusal("promote", "new")


def test_the_point_rule_accepts_what_the_interval_cannot_tell(team):
    record = team.judge("new", [12, 8, 13])
    assert (record["decision"], record["differences"]) == ("inconclusive", [2, -2, 3])
    assert [round(end, 1) for end in record["interval"]] == [-5.6, 7.6]
    assert "the incumbent stays" in team.refusal("promote", "new") and "cannot tell" in caveats(record)
    record = team.with_rules(POINT, SECOND).judge("new", [12, 8, 13])
    assert (record["decision"], record["mean"], record["acceptance_uses"]) == ("accept", 1, 3)
    assert "no allowance for chance" in caveats(record) and team.run("promote", "new").code == 0


def test_failures_and_lateness_are_scored_named_and_shown_as_text(team):
    record = team.judge("<i>new</i>", BETTER, [CRASHES, GIVES_NAN, IS_LATE])
    assert [run["score"] for run in record["runs"]["candidate"]] == [-100, -100, 16]
    assert unmet(record) == {"failures": "fail", "late": "fail", "improvement": "inconclusive"}
    assert [one["status"] for one in record["episodes"]["candidate"]] == ["crash", "nan", "ok"]
    assert "seed 0: crash, exit code 1: <b>fell</b> over" in team.run("history", 2).out
    html = (team.registry / "decisions" / "2.html").read_text("utf-8")
    assert "&lt;b&gt;fell" in html and "&lt;i&gt;new" in html and "<i>new" not in html
    stored = json.loads((team.registry / "decisions" / "2.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert stored | {"number": 2} == record and stored["schema"] == 1


def test_the_chart_and_the_table_number_the_runs_alike(team):
    section = page._paired(team.judge("new", BETTER))
    in_table = [int(row.cells[1]) for row in section.tables[1].rows]
    assert section.charts[0].series[0].x == in_table == [0, 1, 2]


def test_a_tasks_name_stays_text(tmp_path):
    name = "[/b] <i>$^$"
    team = Team.deployed(tmp_path, ("tasks.main", f"tasks.'{name}'"))
    assert f"floor {name}: 10" in team.run("history", 1).out
    assert "[/b] &lt;i&gt;$^$" in (team.registry / "decisions" / "1.html").read_text("utf-8")


def test_a_large_count_is_shown_whole(team):
    edit(team.folder / "table.py", "violations=int(", "violations=12345 * int(")
    team.with_rules(SECOND).judge("new", BETTER, [VIOLATES, CLEAN, CLEAN])
    assert "12345 / 0" in (team.registry / "decisions" / "2.html").read_text("utf-8")


def test_a_gain_that_may_mislead_says_so(tmp_path):
    team = Team.start(tmp_path, ("improvement = 1", "improvement = -1"), ("[tasks", "[limits]\nfailures = 3\n[tasks"))
    assert "nothing was deployed" in caveats(team.judge("old", [1, 1, 1], [CRASHES] * 3))
    team.run("promote", "old")
    team.freeze("new", [1, 1, 1])
    said = caveats(team.evaluate("new", "--no-sandbox"))
    for words in ("episodes of the incumbent failed", "has no width", "margin is negative", "without a sandbox"):
        assert words in said


def test_an_artifact_that_was_rolled_back_says_so(team):
    assert "rollback" not in caveats(team.judge("new", BETTER))
    assert [team.run(*words).code for words in (["promote", "new"], ["rollback"])] == [0, 0]
    assert "deployed once, and withdrawn" in caveats(team.evaluate("new"))


def test_tuning_uses_no_acceptance_seed_and_cannot_promote(team):
    team.freeze("new", BETTER)
    record = team.evaluate("new", "--tuning")
    assert ([run["run"] for run in record["runs"]["candidate"]], record["acceptance_uses"]) == ([30, 31], 1)
    assert "no evidence" in team.refusal("promote", "new")
    assert "tuning seeds" in team.refusal("promote", "new", "--decision", 2)


def test_asking_again_is_counted_and_brings_no_better_luck(tmp_path):
    team = Team.start(tmp_path)
    edit(team.folder / "table.py", "reward=reward", "reward=__import__('random').random()")
    first, second = team.judge("lucky", BETTER), team.evaluate("lucky")
    assert first["episodes"] == second["episodes"] and second["acceptance_uses"] == 2


def test_a_killed_evaluation_counts_as_a_use_and_decides_nothing(tmp_path):
    team = Team.start(tmp_path)
    edit(team.folder / "table.py", "if event == 3", "__import__('time').sleep(600 * (run == 2))\nif event == 3")
    team.freeze("slow", BETTER)
    with subprocess.Popen(team.command("evaluate", "slow", team.rules), stderr=subprocess.DEVNULL) as process:
        until(lambda: team.sql("SELECT * FROM uses"), process)
        process.kill()
    assert team.history()["decisions"] == [] and team.judge("quick", [1, 2])["acceptance_uses"] == 2


def test_a_protocol_that_is_replaced_during_an_evaluation_fails_it(tmp_path):
    team, go = Team.start(tmp_path), tmp_path / "go"
    pause = f"while run == 2 and not os.path.exists({str(go)!r}): __import__('time').sleep(0.02)\n"
    edit(team.folder / "table.py", "if event == 3", f"{pause}if event == 3")
    team.freeze("new", BETTER)
    command = team.command("evaluate", "new", team.rules, "--no-sandbox", "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        until(lambda: team.sql("SELECT * FROM uses"), process)
        team.with_rules(SECOND).freeze("new", BETTER)
        go.touch()
        assert unmet(json.load(process.stdout)) == {"protocol": "fail"} and process.wait() == 4


def test_a_cluster_plays_the_same_episodes(team, cluster):
    cluster.add_workers(1)
    team.freeze("new", [12, 8, 13])
    assert team.evaluate("new", "--scheduler", cluster.address)["differences"] == [2, -2, 3]


def test_a_policy_that_does_not_fit_uses_nothing_up(tmp_path):
    team = Team.start(tmp_path, ('"table.py"', '"corridor"'))
    team.freeze("misfit", [1, 2])
    assert "corridor needs" in team.refusal("evaluate", "misfit", team.rules, code=2)
    assert team.sql("SELECT * FROM uses") == []


def test_a_gymnasium_task_has_its_horizon_and_reports_no_violations(tmp_path):
    team = Team.start(tmp_path, ('"table.py"', '"CartPole-v1"\nhorizon = 7'), ("[0, 1, 2]", "[0, 1]"))
    from_arrays([([[0, 0, -1, -1], [0, 0, 1, 1]], None)]).save(tmp_path / "balancing")
    team.run("freeze", tmp_path / "balancing", team.rules, "--name", "balancing")
    record = team.evaluate("balancing")
    assert [run["score"] for run in record["runs"]["candidate"]] == [7, 7]
    assert "gymnasium" in record["candidate_fields"]["dependencies"] and "only a script reports" in caveats(record)


def test_evidence_does_not_outlast_an_upgrade_of_what_the_script_imports(tmp_path, monkeypatch):
    team = Team.start(tmp_path / "team")
    write(team.folder, {"table.py": f"{SCRIPT}\ndef unused():\n    import tides"})
    install(tmp_path / "packages", "ocean", 1, "tides")
    monkeypatch.syspath_prepend(tmp_path / "packages")
    assert team.judge("old", OLD)["candidate_fields"]["dependencies"]["ocean"] == "1"
    install(tmp_path / "packages", "ocean", 2, "tides")
    assert "differ in: dependencies" in team.refusal("evaluate", "old", team.rules)
    assert "differ in: dependencies" in team.refusal("verify", "old", "--protocol", team.rules)


def test_a_learners_file_gives_the_same_decision_and_the_template_none(team):
    arrays = "--implementation", PROMOTION.reference / "right" / "arrays.py"
    ours, theirs = team.judge("new", BETTER), team.evaluate("new", *arrays)
    assert theirs["interval"] == pytest.approx(ours["interval"]) and theirs["runs"] == ours["runs"]
    assert [team.run(*words, *arrays).code for words in (["promote", "new"], ["verify"], ["rollback"])] == [0, 0, 0]
    done = subprocess.run(team.command("rollback", "--implementation", "starter"), capture_output=True, text=True)
    assert done.returncode == 1 and "needs stage 1" in done.stdout
