"""The synthetic term of `make term`, and its pages in Chromium."""

import sys

import pytest
from support import EPISODES, rows, run

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("demo term")]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("term")
    run(sys.executable, EPISODES.reference / "demo_term.py", out)
    return out


def test_canvas_gets_each_learners_points(out):
    imported = [(row["Lab 1"], row["Lab 2"]) for row in rows(out / "gradebook" / "canvas.csv")[1:]]
    assert [first for first, _ in imported] == ["100", "100", "30", "80", "40", "40", "40", "0"]
    assert [second for _, second in imported] == ["100", "90", "94", "94", "0", "EX", "0", "0"]


def test_the_instructor_sees_penalties_who_is_behind_and_what_persists(out, offline_page):
    page = offline_page
    page.goto((out / "gradebook" / "index.html").as_uri())
    late = page.inner_text('[data-id="504"] [data-assignment="Lab 1"]')
    assert "100 raw \u2212 20 late" in late
    assert "3 days late, slip days used: 1" in late
    assert "Canvas marks this as late" in page.inner_text('[data-id="503"] [data-assignment="Lab 2"]')
    assert "not on the roster" in page.inner_text('[data-id="509"] th')
    assert page.locator("#behind a").all_inner_texts() == [f"Synthetic {number}" for number in (3, 5, 6, 7, 8)]
    assert page.locator("#mistakes a").all_inner_texts() == ["Synthetic 3"]
    page.click('[data-id="505"] [data-assignment="Lab 1"] a')
    assert "which is not yours in the roster" in page.inner_text("main")


def test_a_learner_sees_their_own_path_to_accept_and_nobody_else(out, offline_page):
    page = offline_page
    page.goto((out / "gradebook" / "index.html").as_uri())
    page.click("#class >> text=Synthetic 2")
    first_criterion = page.locator('[data-assignment="Lab 1"] .path tbody tr').first
    assert [text[2:] for text in first_criterion.locator("td").all_inner_texts()] == ["not demonstrated", "accept"]
    assert "Attempts left: 0" in page.inner_text('[data-assignment="Lab 1"]')
    assert "Synthetic 1" not in page.content()


def test_the_friends_copy_and_last_years_are_the_only_pairs(out, offline_page):
    offline_page.goto((out / "lab1" / "similarity.html").as_uri())
    names = [text.partition(" (")[0].partition(",")[0] for text in offline_page.locator("#pairs bdi").all_inner_texts()]
    assert names == ["Synthetic 1", "Synthetic 5", "Synthetic 6", "synthetic-901"]
