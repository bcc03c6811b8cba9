"""What users have stored still opens whole.

Each archive in `stored` is synthetic work, as the first release of its format's version wrote it. Never make one again:
a new version of a format gets a new archive.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from promotion_support import Team
from support import AGENTS, PROJECT, ROOT, edit, grade, rlgrade, rows, write

import rlkit
from rlgrade.gradebook import store
from rlkit.evaluation import environments
from rlkit.evaluation.answer import Answer
from rlkit.evaluation.cache import open_cache

COMPLETE, STUCK = "synthetic-complete", "synthetic-late-mask"


def unpacked(name, folder):
    shutil.unpack_archive(ROOT / "tests" / "stored" / f"{name}.zip", folder)
    return folder


def read(file):
    return json.loads(file.read_bytes())


def points(out):
    return [(row["points"], row["limits"]) for row in rows(out / "export/points.csv")]


def holds(new, old):
    """A later release may add keys, and loses none."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_results_their_history_and_reviews_open_and_export(tmp_path):
    out = unpacked("graded-1", tmp_path)
    opened = {
        "batch.json": store.load_batch(out),
        f"results/{COMPLETE}.json": store.load_result(out, COMPLETE),
        f"results/{STUCK}.json": store.load_result(out, STUCK),
        f"history/{STUCK}/1.json": store.last_retired(out, STUCK),
        f"reviews/{COMPLETE}.json": store.load_review(out, COMPLETE),
    }
    assert [name for name, one in opened.items() if not holds(one.model_dump(mode="json"), read(out / name))] == []
    for _ in range(2):
        assert "export with --itemised" in rlgrade("export", out).stdout
        assert points(out) == [("11", "1"), ("8", "2")]
    for flags in (["--itemised"], []):
        assert "Warning" not in rlgrade("export", out, *flags).stdout
        assert points(out) == [("92.5", "0"), ("43.33", "7.5")]


def test_itemised_results_reviews_and_weights_open_and_export(tmp_path):
    out = unpacked("graded-2", tmp_path)
    opened = {
        "batch.json": store.load_batch(out),
        "reviews/two-wrong-ticks.json": store.load_review(out, "two-wrong-ticks"),
    }
    opened |= {f"results/{result.learner}.json": result for result in store.load_results(out)}
    assert [name for name, one in opened.items() if not holds(one.model_dump(mode="json"), read(out / name))] == []
    assert rlgrade("export", out).returncode == 0 and points(out) == [("50", "0"), ("98", "9")]


@pytest.mark.long
def test_stored_submissions_get_their_verdicts_again_and_keep_their_reviews(tmp_path):
    out = unpacked("graded-1", tmp_path / "out")
    for result in store.load_results(out):
        write(tmp_path / "class" / result.learner, store.load_files(out, result))
    before = rows(out / "grades.csv")
    assert grade(tmp_path / "class", out, "--seed", "another").returncode == 0
    assert holds(rows(out / "grades.csv"), before)
    assert rlgrade("export", out).returncode == 0 and points(out) == [("11", "1"), ("8", "2")]
    criteria = store.class_row(out, COMPLETE).criteria
    assert [name for name in PROJECT.settings.criteria if criteria[name].reviewed] == ["gradient", "limits"]


def test_a_policy_its_answer_and_its_cache_open(tmp_path):
    folder = unpacked("evaluation-1", tmp_path)
    actor = rlkit.load_policy(folder / "policy").actor(0)
    assert actor.outputs([1, 2, 3]) == pytest.approx(np.tanh([3.5, 7]))
    answer = Answer.model_validate_json((folder / "answer.json").read_bytes())
    assert holds(answer.model_dump(mode="json"), read(folder / "answer.json"))
    with closing(sqlite3.connect(folder / "episodes.sqlite")) as connection:
        keys = [key for (key,) in connection.execute("SELECT key FROM outcomes")]
    with open_cache(folder / "episodes.sqlite") as cache:
        assert [outcome["reward"] for outcome in cache.known(keys).values()] == [-0.08] * 3


def test_a_registry_verifies_shows_its_decisions_and_rolls_back(tmp_path):
    team = Team(tmp_path)
    decision = read(unpacked("registry-1", team.registry) / "decisions/2.json")
    assert "Artifacts checked: 2. Decisions checked: 2." in team.run("verify").out
    assert holds(json.loads(team.run("history", 2, "--json").out), decision)
    assert team.run("rollback", "--from", "new").code == 0
    assert team.history()["deployed"] == decision["incumbent"]


@pytest.fixture
def pending(tmp_path, monkeypatch):
    """The first release's registry and cache, with the versions of Python and NumPy that they were made under.

    `old` is deployed, `accepted` has a decision and `frozen` has none. The runner's version is left as it is.
    """
    software = read(unpacked("pending-1", tmp_path) / "answers/corridor/answer.json")["environment"]["software"]
    monkeypatch.setattr(environments, "PYTHON_VERSION", software["python"])
    monkeypatch.setattr(environments, "metadata", SimpleNamespace(version=software.__getitem__))
    return tmp_path


def test_a_released_registry_still_promotes_evaluates_and_rolls_back(pending):
    team = Team(pending)
    assert team.run("verify", "--protocol", pending / "protocol.toml").code == 0
    assert team.run("promote", "accepted").code == 0
    done = team.run("evaluate", "frozen", pending / "protocol.toml", "--json")
    decision = json.loads(done.out)
    assert (decision["decision"], decision["acceptance_uses"]) == ("accept", 3)
    assert decision["episodes"]["incumbent"] == read(team.registry / "decisions/2.json")["episodes"]["candidate"]
    # Each side that had to be played has a progress bar.
    assert team.digest("frozen")[:8] in done.errors and team.digest("accepted")[:8] not in done.errors
    assert team.run("promote", "frozen").code == 0
    for restored in ("accepted", "old"):
        assert team.run("rollback").code == 0 and team.history()["deployed"] == team.digest(restored)
    assert "Artifacts checked: 3. Decisions checked: 3." in team.run("verify").out


@pytest.mark.parametrize("name", ["corridor", "world.py"])
def test_a_released_cache_still_hits_and_playing_again_agrees_with_it(pending, monkeypatch, name):
    monkeypatch.chdir(pending)
    stored = read(pending / "answers" / name.removesuffix(".py") / "answer.json")
    cached = rlkit.evaluate("policy", name, 4, seed=5, cache="episodes.sqlite")
    assert (cached.ran, cached.cached) == (0, 4)
    # The stored interval was not clipped to the bounds.
    low, high = np.clip(
        [stored["interval"]["low"], stored["interval"]["high"]], *(stored["bounds"] or [-np.inf, np.inf])
    )
    clipped = stored["interval"] | {"low": low, "high": high, "width": high - low}
    assert cached.model_dump(mode="json")["interval"] == pytest.approx(clipped)
    assert rlkit.evaluate("policy", name, 4, seed=5, cache=False).rewards == stored["rewards"]


def test_an_ablations_runs_and_summary_open(tmp_path):
    folder = unpacked("ablation-1", tmp_path)
    with np.load(folder / "runs.npz", allow_pickle=False) as runs:
        assert runs["schema"] == 1 and len([name for name in runs if name.endswith("/value_losses")]) == 8
        assert all(runs[name].dtype.kind in "biuf" for name in runs)
    flags = ["--ranges", "ranges.csv", "--out", "again", "--implementation", "solution"]
    done = rlgrade("run", "learning-loop", "compare", "scores.csv", *flags, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    stored = read(folder / "summary.json")["algorithms"]
    by_own_rules = rlkit.compare_scores(folder / "scores.csv", ranges=folder / "ranges.csv")
    for again in (read(folder / "again/summary.json"), by_own_rules.model_dump()):
        assert [{key: one[key] for key in stored[0]} for one in again["algorithms"]] == stored


@pytest.mark.long
def test_a_training_run_goes_on(tmp_path):
    out = unpacked("training-1", tmp_path)
    before, log = read(out / "summary.json"), (out / "controller.jsonl").read_text("utf-8")
    edit(out / "config.toml", "updates = 4", "updates = 6")
    done = rlgrade("run", AGENTS.name, out / "config.toml", "--out", out, "--implementation", out / "my_model.py")
    assert "Going on from update 4" in done.stdout, done.stdout + done.stderr
    after = read(out / "summary.json")
    assert {name: curve[:4] for name, curve in after["curves"].items()} == before["curves"]
    assert after["parameters"] == {"sharing": 0.75} and (out / "controller.jsonl").read_text("utf-8").startswith(log)
