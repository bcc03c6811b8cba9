"""The learning loop's run.py: the ablation, and `compare`."""

import json
import re

import numpy as np
import pytest
from scipy import stats
from support import LOOP, copy_submission, edit, python, rlgrade, write

from rlbase.errors import UsageError

SMALL = ("--lambdas", "0,0.9", "--seeds", 2, "--updates", 12)
CLEAN = "algorithm,task,seed,score\nA,maze,1,1.5\nA,maze,2,\nB,maze,1,-3\nB,maze,2,4.25\n"


def program(folder, *arguments, implementation="solution"):
    return python(LOOP.folder / "run.py", "--implementation", implementation, *arguments, cwd=folder)


def summary(folder):
    return json.loads((folder / "summary.json").read_text("utf-8"))


@pytest.mark.long
def test_the_ablation_keeps_its_raw_data_and_compare_repeats_it(tmp_path, browser):
    done = program(tmp_path, *SMALL, "--jobs", 2, "--smoothing", 3)
    assert done.returncode == 0 and "8/8" in done.stdout, done.stdout + done.stderr
    out = tmp_path / "ablation"
    with np.load(out / "runs.npz") as raw:
        assert raw["0.9/pole/1/value_losses"].shape == (12,)
        assert raw["0.9/pole/1/rollout_rewards"].sum(axis=0).tolist() == raw["0.9/pole/1/returns"].tolist()
        runs = [
            raw[f"0.9/{task}/{seed}/returns"].mean() / top
            for task, top in (("pole", 100), ("swing", 1))
            for seed in (0, 1)
        ]
    assert summary(out)["algorithms"][1]["iqm"]["value"] == pytest.approx(stats.trim_mean(runs, 0.25))

    page = browser.new_page(offline=True)
    page.goto((out / "index.html").as_uri())
    text = page.inner_text("body")
    assert all(
        words in text for words in ("18,432 in training", "96, at 12 a run", "Wall time", "CPUs", "mean of 3 updates")
    )
    described = page.locator("img").evaluate_all(
        "all => all.filter(i => i.naturalWidth).map(i => i.alt.split(': ')[1])"
    )
    assert described[3:] == ["evaluation return against update", "value loss against update"] * 2
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.close()

    assert program(tmp_path, *SMALL, "--jobs", 1, "--out", "alone", "--unchecked").returncode == 0
    assert rlgrade("compare", out / "scores.csv", "--ranges", out / "ranges.csv", cwd=tmp_path).returncode == 0
    assert summary(tmp_path / "alone") == summary(out)
    assert summary(tmp_path / "comparison")["algorithms"] == summary(out)["algorithms"]


@pytest.mark.long
def test_a_wrong_function_stops_the_ablation_and_unchecked_its_failures_are_counted(tmp_path):
    model = copy_submission(tmp_path / "mine", LOOP.model_submission) / "my_model.py"
    edit(model, "    return advantages\n", "    assert lam < 1\n    return advantages / lam\n")
    stopped = program(tmp_path, *SMALL, implementation=model)
    assert stopped.returncode == 1 and "this needs stage 2" in stopped.stdout and not (tmp_path / "ablation").exists()
    done = program(tmp_path, *SMALL, "--lambdas", "0,0.5,1", "--unchecked", "--jobs", 1, implementation=model)
    assert done.returncode == 0 and "AssertionError" in done.stdout and "stopped being finite" in done.stdout
    found = [
        (one["runs"], one["failed"], one["iqm"]["value"] > 0) for one in summary(tmp_path / "ablation")["algorithms"]
    ]
    assert found == [(4, 4, False), (4, 0, True), (4, 4, False)]


def test_compare_gives_scipys_figures_counts_failures_and_keeps_names_as_text(tmp_path, browser):
    rng, names = np.random.default_rng(0), ["<img src=x onerror=alert(1)>", "$x^$ \x1b[2J_", "基线"]
    table = rng.lognormal(size=(3, 2, 8)) + np.arange(3)[:, None, None]
    table[2, 1, 0] = np.nan
    rows = [f"{names[a]},{'ab'[t]},{s},{value}" for (a, t, s), value in np.ndenumerate(table)]
    write(tmp_path, {"scores.csv": "\n".join(["algorithm,task,seed,score", *rows])})
    done = program(tmp_path, "compare", "scores.csv", "--baseline", names[2])
    assert done.returncode == 0 and "1 of 48 runs failed" in done.stdout and "Give --failure-score" in done.stdout
    assert "\x1b[2J" not in done.stdout
    table[2, 1, 0] = np.nanmin(table[:, 1])
    found = summary(tmp_path / "comparison")["algorithms"]
    assert [(one["name"], one["failed"]) for one in found] == list(zip(names, (0, 0, 1), strict=True))
    for one, runs in zip(found, table, strict=True):
        iqm = lambda a, b, axis: stats.trim_mean(np.concatenate([a, b], axis), 0.25, axis)  # noqa: E731
        low, high = stats.bootstrap(runs, iqm, method="percentile", rng=rng).confidence_interval
        assert one["iqm"]["value"] == pytest.approx(iqm(*runs, 0))
        assert [one["iqm"]["low"], one["iqm"]["high"]] == pytest.approx([low, high], abs=0.08 * (high - low))
    chance = found[0]["improvement"]
    assert chance["value"] == pytest.approx(stats.mannwhitneyu(table[0], table[2], axis=1).statistic.mean() / 64)
    assert chance["low"] < chance["value"] < chance["high"] and found[2]["improvement"] is None
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "comparison" / "index.html").as_uri())
    assert names[0] in page.inner_text("table")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    page.close()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lambdas", "0,2"], "--lambdas is 2 to 6"),
        (["--lambdas", "nan,1"], "--lambdas is 2 to 6"),
        (["--out", "scores.csv/here"], "Give a folder"),
        (["--seeds", 3, "compare", "scores.csv"], "--seeds is an option of the ablation"),
        (["compare", "gone.csv"], "gone.csv"),
        (["compare", "scores.csv", "--baseline", "C"], "It has 'A', 'B'"),
        (["compare", "scores.csv", "--confidence", 95], "such as 0.95"),
        (["compare", "scores.csv", "--ranges", "ranges.csv"], "ranges.csv, line 2: high is not above low"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(tmp_path, monkeypatch, arguments, message):
    write(tmp_path, {"scores.csv": CLEAN, "ranges.csv": "task,low,high\nmaze,1,1\n"})
    monkeypatch.chdir(tmp_path)
    with pytest.raises((UsageError, FileNotFoundError), match=re.escape(message)):  # Both end with exit code 2.
        LOOP.program().app(list(map(str, arguments)), obj=LOOP)
    assert len(list(tmp_path.iterdir())) == 2
