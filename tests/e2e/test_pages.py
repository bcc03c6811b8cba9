"""The class page and the reports, in Chromium. test_demo.py opens those of the real course."""

import json

import pytest
from support import edit, results, write
from toy_support import BOTH_ENDINGS, CRITERIA, PROJECT, REPORT, copy_submission, grade, rlgrade

from rlgrade.audit.samples import samples
from rlgrade.audit.variants import wrong_variants

HOSTILE = "<img src=x onerror=alert(1)>"
pytestmark = pytest.mark.xdist_group("pages")


def write_class(folder):
    for name, files in samples(PROJECT).items():
        write(folder / f"synthetic-{name}", files)
    copy_submission(folder / "100% #1 é", PROJECT.template)
    (write(folder / "synthetic-symbolic-link", {}) / "helpers.py").symlink_to("../synthetic-complete/assessment.py")

    # A fault in stage 2 lets the first task run, and no other.
    stuck = copy_submission(folder / "synthetic-forward-sums")
    write(stuck, {"my_model.py": wrong_variants(PROJECT)["forward_sums"].source(PROJECT)})
    assert rlgrade("assess", PROJECT.name, "--submission", stuck, "--task", 1).returncode == 0

    doubtful = copy_submission(folder / "synthetic-doubtful-claims")
    edit(doubtful / "report.md", "[x] (c) None of these", "[ ] (c) None of these", "[ ] (b) A third", "[x] (b) A third")
    evidence = json.loads((doubtful / "evidence.json").read_text("utf-8"))
    evidence["tasks"]["sampling"]["evidence"]["streams"][1]["mean"] += 0.05
    write(doubtful, {"evidence.json": json.dumps(evidence)})

    markup = f"{HOSTILE} ![x](x.png) [x](javascript:alert(1)) <script>x</script>"
    hostile = f"print({HOSTILE!r})\nraise OSError({HOSTILE!r})"
    write(folder / HOSTILE, {"my_model.py": hostile, "report.md": REPORT.replace("Four cells", markup)})
    for name in ("both_flags_1", "both_flags_2"):
        write(folder / name, {"my_model.py": BOTH_ENDINGS})
    return folder


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert grade(write_class(tmp_path_factory.mktemp("class")), out).returncode == 0
    return out


@pytest.fixture
def page(offline_page):
    return offline_page


def visit(page, out, learner=None):
    page.goto((out / "index.html").as_uri())
    if learner:
        page.locator("#class").get_by_role("link", name=learner, exact=True).click()


def learners(page):
    return [name.removeprefix("synthetic-") for name in page.locator("#class tbody tr:visible th").all_inner_texts()]


def test_the_class_gets_all_three_verdicts(out):
    verdicts = {name: [c["verdict"] for c in result["criteria"].values()] for name, result in results(out).items()}
    assert verdicts["synthetic-complete"] == ["accept"] * 3
    assert verdicts["synthetic-doubtful-claims"] == verdicts["synthetic-forward-sums"] == ["accept", "revise", "accept"]
    assert verdicts["100% #1 é"] == ["not_demonstrated"] * 3


def test_the_class_page_sorts_with_the_ungraded_on_top(page, out):
    visit(page, out)
    assert learners(page)[0] == "symbolic-link"
    page.get_by_role("button", name="Overall").press("Enter")
    assert (learners(page)[0], learners(page)[-1]) == ("symbolic-link", "complete")
    page.get_by_role("button", name="Overall").click()
    assert learners(page)[:2] == ["symbolic-link", "complete"]


def test_the_class_page_filters(page, out):
    visit(page, out)
    page.select_option("#criterion", "sampling")
    page.select_option("#verdict", "revise")
    assert learners(page) == ["doubtful-claims", "forward-sums", "junk", "question-mark"]
    page.fill("#search", "FORWARD")
    assert learners(page) == ["forward-sums"] and page.inner_text("#shown") == "1 of 12 shown"
    page.get_by_role("link", name="synthetic-forward-sums").first.click()
    page.go_back()
    page.wait_for_timeout(200)
    assert (page.input_value("#search") == "FORWARD") == (learners(page) == ["forward-sums"])


def test_the_class_page_ranks_by_points(page, out):
    visit(page, out)
    for _ in range(2):
        page.get_by_role("button", name="Points").click()
    ranking = list(zip(learners(page), page.locator("#class .total").all_inner_texts(), strict=True))
    best = [("complete", "100*"), ("two-wrong-ticks", "90*"), ("doubtful-claims", "75*"), ("forward-sums", "68.33*")]
    assert ranking[1:6] == [*best, ("code-only", "40")]
    assert {("junk", "0"), ("question-mark", "0"), ("100% #1 é", "0")} <= set(ranking)


def test_a_refused_learner_is_told_what_to_do(page, out):
    visit(page, out, "synthetic-symbolic-link")
    assert "Nothing." not in page.inner_text("body") and page.inner_text("body").count("is a symbolic link") == 1


def test_the_class_page_counts_mistakes_and_leads_to_the_finding(page, out):
    visit(page, out)
    rows = [row.locator("td").all_inner_texts() for row in page.locator("#mistakes tbody tr").all()]
    rows = [row for row in rows if row[-1] != "synthetic-junk"]
    assert [(count, what.split()[-1], lesson, who) for count, what, lesson, who in rows] == [
        ("2", "both_endings_at_once", "walk-01: Two ways to end", "both_flags_1, both_flags_2"),
        ("1", "sums_the_past", "walk-01: Returns", "synthetic-forward-sums"),
    ]
    page.locator("#mistakes").get_by_role("link", name="synthetic-forward-sums").click()
    mistake = PROJECT.mistakes["sums_the_past"]
    assert page.inner_text("body").count(mistake.what) == 1 and mistake.hint in page.inner_text("#stages")


def test_a_report_leads_with_verdicts_and_shows_the_evidence(page, out):
    visit(page, out, "synthetic-doubtful-claims")
    summary = page.locator("#summary")
    assert summary.bounding_box()["y"] < 200 and summary.inner_text().count("accept (provisional)") == 2
    assert "The mean of seed 9004: the reported and recomputed values differ" in summary.inner_text()
    assert "S2 (What two seeds guarantee) does not hold" in page.inner_text("#sampling")
    assert page.locator("main > section").evaluate_all("all => all.map(s => s.id)") == ["stages", *CRITERIA]
    assert "The mean of seed 9004" in page.inner_text("#sampling .marked")
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True]
    assert "numpy" in page.inner_text("#sampling .provenance")
    assert "None of these" not in page.content()  # The key's option for the claim that this learner got wrong.


def test_a_learners_text_stays_text(page, out):
    visit(page, out, HOSTILE)
    assert all(HOSTILE in page.inner_text(part) for part in ("h1", "#stages", "#limits"))
    assert page.locator("img, script, #limits a").count() == 0
    visit(page, out, "100% #1 é")
    assert page.inner_text("h1").startswith("100% #1 é")


@pytest.mark.parametrize("learner", [None, "synthetic-complete", "synthetic-forward-sums"])
@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("print", 720)])
def test_pages_fit_a_phone_and_a_sheet_of_paper(page, out, learner, media, width):
    visit(page, out, learner)
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
