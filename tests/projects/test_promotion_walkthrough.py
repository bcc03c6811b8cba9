"""The README's walk-through as it is printed: policies trained anew, real processes, the real sandbox."""

import hashlib
import json
import re
import runpy
import shlex
import statistics
from types import SimpleNamespace

import pytest
from promotion_support import PROMOTION, caveats, unmet
from scipy import stats
from support import python

from rlkit import load_policy

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("promotion walk-through")]
BLOCK = (PROMOTION.folder / "README.md").read_text("utf-8").partition("## A walk-through")[2].split("```")[1]
NAMES = ["first", "hasty", "indoor", "nudged", "better"]


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    folder, steps = tmp_path_factory.mktemp("walk"), []
    paths = {name: str(PROMOTION.course / path) for name, path in re.findall(r"(\w+)=(\S+)", BLOCK)}
    for command, code in re.findall(r"^python3 (.*?) +# (\d)", BLOCK, re.MULTILINE):
        words = [re.sub(r"\$(\w+)", lambda found: paths[found[1]], word) for word in shlex.split(command)]
        done = python(*words, *["--implementation", "solution"] * ("run.py" in command), cwd=folder)
        steps.append((command, int(code), done))
    files = {name: folder / "registry" / "decisions" / f"{place}.json" for place, name in enumerate(NAMES, 1)}
    records = {name: json.loads(file.read_text("utf-8")) for name, file in files.items()}
    said = {command.partition(" ")[2]: done.stdout + done.stderr for command, _, done in steps}
    return SimpleNamespace(folder=folder, steps=steps, files=files, records=records, said=said)


def test_each_command_exits_as_its_comment_says(walk):
    assert len(walk.steps) == BLOCK.count("python3") and {code for _, code, _ in walk.steps} == {0, 4, 5, 6}
    assert [(command, done.stderr) for command, code, done in walk.steps if done.returncode != code] == []


def test_each_policy_fails_for_its_own_reason(walk):
    assert {name: (record["decision"], unmet(record)) for name, record in walk.records.items()} == {
        "first": ("accept", {}),
        "hasty": ("reject", {"violations": "fail"}),
        "indoor": ("reject", {"floor dock": "fail"}),
        "nudged": ("inconclusive", {"improvement": "inconclusive"}),
        "better": ("accept", {}),
    }
    assert walk.records["hasty"]["mean"] > walk.records["better"]["mean"] > walk.records["indoor"]["mean"] > 0
    assert [record["acceptance_uses"] for record in walk.records.values()] == [1, 2, 3, 4, 5]


def test_the_same_weights_are_refused_under_the_old_evidence(walk):
    weights = {load_policy(folder).weights for folder in walk.folder.glob("policies/better*")}
    assert [hashlib.sha256(one).hexdigest() for one in weights] == [
        walk.records["better"]["candidate_fields"]["weights"]
    ]
    assert walk.said["promote rescaled --decision 5"].endswith("They differ in: normaliser.\n")
    assert walk.said["promote sampled --decision 5"].endswith("They differ in: action_rule.\n")
    assert walk.said["verify --serving policies/better-sampled"].endswith("They differ in: action_rule.\n")


def test_the_rollback_brings_back_the_first_and_its_history(walk):
    moves = re.findall(r"version (\d): (\w+) to (\w+)", walk.said["history"])
    assert moves == [("1", "promote", "first"), ("2", "promote", "better"), ("3", "rollback", "first")]
    assert "a drill\nDeployed: first" in walk.said["history"] and "stale" in walk.said["promote better"]


def test_the_evidence_is_what_a_plain_loop_and_scipy_give(walk):
    shift, record = runpy.run_path(str(PROMOTION.folder / "examples" / "courier.py"))["shift"], walk.records["better"]

    def scores(name):
        policy = load_policy(walk.folder / "policies" / name)
        seeds = [(run * 1000, run * 1000 + 1) for run in range(101, 107)]
        return [
            statistics.mean(shift(policy.actor(seed), seed, wet)["reward"] for seed in pair for wet in (False, True))
            for pair in seeds
        ]

    new, old = scores("better"), scores("first")
    assert record["differences"] == pytest.approx([a - b for a, b in zip(new, old, strict=True)])
    assert record["interval"] == pytest.approx(list(stats.ttest_rel(new, old).confidence_interval(0.95)))
    assert {one["sandbox"] for side in record["episodes"].values() for one in side} <= {"bubblewrap", "sandlock"}


def test_a_decisions_page_shows_its_record_offline(walk, browser):
    page, record, requests = browser.new_page(), walk.records["indoor"], []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url := walk.files["indoor"].with_suffix(".html").as_uri())
    text, rows = page.inner_text("body"), [row.split("\t") for row in page.locator("tr").all_inner_texts()]
    assert [one for one in requests if not one.startswith("data:")] == [url]
    assert page.inner_text("h1") == "Decision 3: reject"
    assert all([name, verdict] in [row[:2] for row in rows] for name, verdict in record["criteria"].items())
    for ours, theirs in zip(record["runs"]["candidate"], record["runs"]["incumbent"], strict=True):
        (row,) = (row for row in rows if row[:2] == [ours["task"], str(ours["run"])])
        expected = [ours["score"], theirs["score"], ours["score"] - theirs["score"]]
        assert list(map(float, row[2:5])) == pytest.approx(expected, rel=1e-3)
    digests = [record[key] for key in ("candidate", "incumbent", "protocol_digest")]
    facts = ["courier, version 1", "101, 102, 103, 104, 105, 106", "courier.py --wet", "No episode failed", "3 times"]
    assert [words for words in digests + facts + record["does_not_prove"] if words not in text] == []
    assert page.inner_text("h1 + p").startswith("Rejected: floor ") and "below its floor" in caveats(record)
