"""Part of the class of `make demo`, graded in the sandbox, and its reports in Chromium."""

import shutil

import pytest
from support import CRITERIA, PROJECT, grade, python, results, rows

from rlbase.sandbox.backends import why_unusable

pytestmark = pytest.mark.xdist_group("demo")
# test_pages.py grades the other kinds of member on the toy course. Here each would start JAX.
MEMBERS = ["synthetic-complete", "synthetic-doubtful-claims", "synthetic-late-mask", "synthetic-symbolic-link"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, out = tmp_path_factory.mktemp("class"), tmp_path_factory.mktemp("out")
    assert python(PROJECT.reference / "demo_class.py", folder).returncode == 0
    for member in folder.iterdir():
        if member.name not in MEMBERS:
            shutil.rmtree(member)
    # The autograder's test runs JAX in the default sandbox, so this one takes the other where it can.
    flags = [] if why_unusable("sandlock") else ["--sandbox", "sandlock"]
    assert grade(folder, out, *flags).returncode == 0
    return out


def test_its_members_get_the_verdicts_and_points_that_they_are_made_to_show(out):
    verdicts = {name: [c["verdict"] for c in result["criteria"].values()] for name, result in results(out).items()}
    assert verdicts == {
        "synthetic-complete": ["accept"] * 6,
        "synthetic-doubtful-claims": ["accept"] * 3 + ["revise"] * 2 + ["accept"],
        "synthetic-late-mask": ["accept"] + ["revise"] * 4 + ["accept"],
        "synthetic-symbolic-link": ["not_demonstrated"] * 6,
    }
    points = {row["learner"]: row["points"] for row in rows(out / "grades.csv")}
    assert [points[name] for name in MEMBERS] == ["100", "86.5", "43.33", "0"]


def test_the_class_page_names_the_late_mask_and_its_lesson(offline_page, out):
    offline_page.goto((out / "index.html").as_uri())
    count, what, lesson, who = offline_page.locator("#mistakes tbody td").all_inner_texts()
    assert (count, what.split()[-1], who) == ("1", "mask_after_the_step", "synthetic-late-mask")
    assert lesson == "rl-02: Masks and padding"


def test_a_report_shows_the_corridors_evidence(offline_page, out):
    page = offline_page
    page.goto((out / "reports/synthetic-doubtful-claims.html").as_uri())
    assert "P3 (What clipping guarantees) does not hold" in page.inner_text("#summary")
    assert page.locator("main > section").evaluate_all("all => all.map(s => s.id)") == ["stages", *CRITERIA]
    assert "the lost reward" in page.inner_text("#collector .marked")
    assert "reinforce with seed 101" in page.inner_text("#evaluation .marked >> nth=-1")
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 3
    assert "float32" in page.inner_text("#gradient .provenance")


@pytest.mark.parametrize("path", ["index.html", *(f"reports/{name}.html" for name in MEMBERS[:3])])
def test_pages_with_six_criteria_fit_a_phone_and_a_sheet_of_paper(offline_page, out, path):
    offline_page.goto((out / path).as_uri())
    for media, width in (("screen", 375), ("print", 720)):
        offline_page.set_viewport_size({"width": width, "height": 800})
        offline_page.emulate_media(media=media)
        assert offline_page.evaluate("document.documentElement.scrollWidth") <= width
