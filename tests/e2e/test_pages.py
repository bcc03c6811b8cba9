"""The demo's reports, in Chromium."""

import shutil

import pytest
from support import CRITERIA, PROJECT, STAGE_ONE, copy_submission, edit, grade, python, results, write

from rlgrade.audit.variants import edited

HOSTILE = "<img src=x onerror=alert(1)>"
pytestmark = pytest.mark.xdist_group("pages")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, out = tmp_path_factory.mktemp("class"), tmp_path_factory.mktemp("out")
    assert python(PROJECT.reference / "demo_class.py", folder).returncode == 0
    hostile = write(folder / HOSTILE, {"my_model.py": f"print({HOSTILE!r})\nraise OSError({HOSTILE!r})"})
    shutil.copy(PROJECT.model_submission / "report.md", hostile)
    edit(hostile / "report.md", "Four cells", f"{HOSTILE} ![x](x.png) [x](javascript:alert(1)) <script>x</script>")
    copy_submission(folder / "100% #1 é", PROJECT.template)
    for name in ("both_flags_1", "both_flags_2"):
        write(folder / name, {"my_model.py": edited(STAGE_ONE, [("live & ~terminated & (", "live & (")])})
    assert grade(folder, out).returncode == 0
    return out


@pytest.fixture
def page(browser):
    """A page that may load nothing but itself, and logs no error."""
    page, trouble = browser.new_page(offline=True), []
    page.on(
        "request",
        lambda request: (
            request.resource_type == "document" or request.url.startswith("data:") or trouble.append(request.url)
        ),
    )
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.dismiss()))
    yield page
    page.close()
    assert trouble == []


def visit(page, out, learner=None):
    page.goto((out / "index.html").as_uri())
    if learner:
        page.locator("#class").get_by_role("link", name=learner, exact=True).click()


def learners(page):
    return [name.removeprefix("synthetic-") for name in page.locator("#class tbody tr:visible th").all_inner_texts()]


def test_the_demo_class_gets_all_three_verdicts(out):
    verdicts = {name: [c["verdict"] for c in result["criteria"].values()] for name, result in results(out).items()}
    assert verdicts["synthetic-complete"] == ["accept"] * 6
    assert verdicts["synthetic-doubtful-claims"] == ["accept"] * 3 + ["revise"] * 2 + ["accept"]
    assert verdicts["synthetic-late-mask"] == ["accept"] + ["revise"] * 4 + ["accept"]
    assert verdicts["synthetic-untouched-template"] == ["not_demonstrated"] * 6


def test_the_class_page_sorts_with_the_ungraded_on_top(page, out):
    visit(page, out)
    assert learners(page)[0] == "symbolic-link"
    page.get_by_role("button", name="Overall").press("Enter")
    assert (learners(page)[0], learners(page)[-1]) == ("symbolic-link", "complete")
    page.get_by_role("button", name="Overall").click()
    assert learners(page)[:2] == ["symbolic-link", "complete"]


def test_the_class_page_filters(page, out):
    visit(page, out)
    page.select_option("#criterion", "clipping")
    page.select_option("#verdict", "revise")
    assert learners(page) == ["doubtful-claims", "junk", "late-mask", "question-mark"]
    page.fill("#search", "LATE")
    assert learners(page) == ["late-mask"] and page.inner_text("#shown") == "1 of 13 shown"
    page.get_by_role("link", name="synthetic-late-mask").first.click()
    page.go_back()
    page.wait_for_timeout(200)
    assert (page.input_value("#search") == "LATE") == (learners(page) == ["late-mask"])


def test_the_class_page_ranks_the_demo_by_its_points(page, out):
    visit(page, out)
    for _ in range(2):
        page.get_by_role("button", name="Points").click()
    ranking = list(zip(learners(page), page.locator("#class .total").all_inner_texts(), strict=True))
    best = [("complete", "100*"), ("two-wrong-ticks", "97*"), ("doubtful-claims", "86.5*"), ("late-mask", "43.33*")]
    assert ranking[1:6] == [*best, ("code-only", "40")]
    assert {("junk", "0"), ("question-mark", "0"), ("untouched-template", "0")} <= set(ranking)


def test_a_refused_learner_is_told_what_to_do(page, out):
    visit(page, out, "synthetic-symbolic-link")
    assert "Nothing." not in page.inner_text("body") and page.inner_text("body").count("is a symbolic link") == 1


def test_the_class_page_counts_mistakes_and_leads_to_the_finding(page, out):
    visit(page, out)
    rows = [row.locator("td").all_inner_texts() for row in page.locator("#mistakes tbody tr").all()]
    rows = [row for row in rows if row[-1] != "synthetic-junk"]
    assert [(count, what.split()[-1], lesson, who) for count, what, lesson, who in rows] == [
        ("2", "both_endings_at_once", "rl-01: Two ways to end", "both_flags_1, both_flags_2"),
        ("1", "mask_after_the_step", "rl-02: Masks and padding", "synthetic-late-mask"),
    ]
    page.locator("#mistakes").get_by_role("link", name="synthetic-late-mask").click()
    mistake = PROJECT.mistakes["mask_after_the_step"]
    assert page.inner_text("body").count(mistake.what) == 1 and mistake.hint in page.inner_text("#stages")


def test_a_report_leads_with_verdicts_and_shows_the_evidence(page, out):
    visit(page, out, "synthetic-doubtful-claims")
    summary = page.locator("#summary")
    assert summary.bounding_box()["y"] < 200 and summary.inner_text().count("accept (provisional)") == 4
    assert "P3 (What clipping guarantees) does not hold" in summary.inner_text()
    assert page.locator("main > section").evaluate_all("all => all.map(s => s.id)") == ["stages", *CRITERIA]
    assert "the lost reward" in page.inner_text("#collector .marked")
    assert "reinforce with seed 101" in page.inner_text("#evaluation .marked >> nth=-1")
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 3
    assert "float32" in page.inner_text("#gradient .provenance")
    assert "None of these" not in page.content()  # The key's option for the claim that this learner got wrong.


def test_a_learners_text_stays_text(page, out):
    visit(page, out, HOSTILE)
    assert all(HOSTILE in page.inner_text(part) for part in ("h1", "#stages", "#limits"))
    assert page.locator("img, script, #limits a").count() == 0
    visit(page, out, "100% #1 é")
    assert page.inner_text("h1").startswith("100% #1 é")


@pytest.mark.parametrize("learner", [None, "synthetic-complete", "synthetic-late-mask"])
@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("print", 720)])
def test_pages_fit_a_phone_and_a_sheet_of_paper(page, out, learner, media, width):
    visit(page, out, learner)
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
