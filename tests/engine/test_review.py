"""`rlgrade review`, in Chromium and by keyboard."""

import http.client
import shutil
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest
from support import edit, notebook, results, rows, write
from toy_support import COMMAND, PROJECT, REPORT, STAGE_ONE, copy_submission, grade, rlgrade

from rlgrade.audit.variants import edited
from rlgrade.gradebook import store
from rlgrade.gradebook.review.desk import ReviewSession

HOSTILE = "<img src=x onerror=alert(1)>"
pytestmark = pytest.mark.xdist_group("review")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    write(folder / "class", {"b #1 é/report.md": REPORT.replace("Four cells", HOSTILE), "c/report.md": REPORT})
    copy_submission(folder / "class/a")
    assert grade(folder / "class", folder / "out").returncode == 0
    return folder


@pytest.fixture
def out(graded, tmp_path):
    return shutil.copytree(graded, tmp_path, dirs_exist_ok=True) / "out"


@pytest.fixture
def server(out):
    command = [*COMMAND, "review", out, "--reviewer", "Synthetic Reviewer"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.url = next(line for line in process.stdout if line.startswith("Open ")).split()[1]
        yield process
        process.terminate()


@pytest.fixture
def page(browser, server):
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda sent: sent.url.startswith((server.url, "data:")) or trouble.append(sent.url))
    page.goto(server.url)
    yield page
    page.close()
    assert trouble == []


def go(page, key):
    with page.expect_navigation(timeout=120_000):
        page.keyboard.press(key)
    return page.title().removeprefix("Review: ")


def test_the_keyboard_is_enough_to_confirm_and_override(page, out):
    machine = results(out)
    assert "Is the by-hand return worked out?" in page.inner_text("#words") and "0.485" in page.inner_text("#numbers")
    assert [go(page, key) for key in "lhjk"] == ["Sampling, a", "Endings, a", "Endings, b #1 é", "Endings, a"]
    assert [go(page, key) for key in "llc"][-1] == "Limits, b #1 é"
    assert HOSTILE in page.inner_text("#words") and page.locator("img").count() == 0
    page.keyboard.press("r")
    assert go(page, "Control+Enter") == "Limits, b #1 é" and "needs a comment" in page.inner_text("[role=alert]")
    page.keyboard.type(f"Only the headings. {HOSTILE}")
    assert go(page, "Control+Enter") == "Limits, c" and "overridden" in page.inner_text("#learners")

    assert results(out) == machine
    (decision,) = store.load_review(out, "b #1 é").decisions
    assert (decision.machine_verdict, decision.verdict, decision.reviewer) == ("accept", "revise", "Synthetic Reviewer")
    verdicts = [(row["limits"], row["provisional"]) for row in rows(out / "grades.csv")]
    assert verdicts == [("accept", "yes"), ("revise", ""), ("accept", "yes")]
    assert "Only the headings. &lt;img" in (out / "reports/b #1 é.html").read_text("utf-8")
    rlgrade("export", out, "--points", "accept=2")
    assert [row["points"] for row in rows(out / "export/points.csv")] == ["6", "1", "2"]


def test_decisions_survive_regrading_and_are_flagged_when_their_evidence_changes(page, server, out):
    for learner in ("a", "c"):
        page.goto(f"{server.url}limits/{learner}")
        go(page, "c")
    page.goto(f"{server.url}sampling/a")
    go(page, "c")
    page.goto(f"{server.url}limits/c")
    edit(out.parent / "class/c/report.md", "Four cells", "Just four cells")
    assert "still stood" not in grade(out.parent / "class", out, "--seed", "another").stdout
    assert results(out)["a"]["seed"] == "another"
    now = {result.learner: result.criteria for result in store.class_rows(out)}
    assert now["a"]["limits"].reviewed and now["a"]["sampling"].reviewed and now["c"]["limits"].flagged
    assert "its evidence changed (1): c" in rlgrade("export", out).stdout
    go(page, "c")  # The page still shows the old explanation.
    assert "graded again" in page.inner_text("[role=alert]") and "Just four cells" in page.inner_text("#words")
    assert page.is_visible("#flag") and len(store.load_review(out, "c").decisions) == 1
    go(page, "c")
    assert store.with_decisions(out, store.load_result(out, "c")).criteria["limits"].reviewed


def test_a_reviewer_runs_a_task_again_with_another_horizon_policy_and_seeds(page, server, out):
    machine = results(out)
    page.goto(f"{server.url}sampling/a")
    page.keyboard.press("e")
    for text in ("0.5, 0.5, 0.5", "60", "11 12"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    go(page, "Enter")
    assert "horizon: Input should be less than or equal to 10" in page.inner_text("[role=alert]")
    page.fill("[name=horizon]", "6")
    go(page, "Enter")
    shown = page.inner_text("#again")
    assert "agrees with the oracle" in shown and "0.367578" in shown and "100\t12\t" in shown  # The uniform policy.
    assert results(out) == machine


def test_a_decision_made_since_the_page_was_opened_is_shown_and_not_undone(page, server, browser, out):
    page.goto(f"{server.url}limits/c")
    with browser.new_page() as other:
        other.goto(page.url)
        other.keyboard.press("n")
        other.keyboard.type("Copied from the lesson.")
        go(other, "Control+Enter")
    assert go(page, "c") == "Limits, c" and "nothing was saved" in page.inner_text("[role=alert]")
    assert page.input_value("[name=comment]") == "Copied from the lesson." and page.is_checked(
        "[value=not_demonstrated]"
    )
    assert [decision.verdict for decision in store.load_review(out, "c").decisions] == ["not_demonstrated"]


def test_a_reviewer_gives_a_number(page, server, out):
    page.goto(f"{server.url}sampling/a")
    page.keyboard.press("p")
    page.keyboard.type("26")
    page.fill("[name=comment]", "The tolerance is not explained.")
    go(page, "Control+Enter")
    assert "from 0 to 25" in page.inner_text("[role=alert]")
    page.fill("[name=points]", "6,5")
    go(page, "Control+Enter")
    assert rows(out / "grades.csv")[0]["points"] == "81.5"
    assert "and gave 6.5 of 25 points" in (out / "reports/a.html").read_text("utf-8")


def test_a_typed_comment_stays_with_its_learner(page, server):
    page.goto(f"{server.url}limits/a")
    page.keyboard.type("rNot yet sent")
    page.keyboard.press("Escape")
    go(page, "j")
    assert page.input_value("[name=comment]") == "" and page.is_checked("[value=accept]")
    go(page, "k")
    assert page.input_value("[name=comment]") == "Not yet sent" and page.is_checked("[value=revise]")


@pytest.mark.parametrize("name", ["endings", "sampling"])
def test_ctrl_enter_in_the_rerun_form_runs_and_right_work_has_no_finding_at_horizon_1(page, server, out, name):
    page.goto(f"{server.url}{name}/a")
    page.fill("#rerun [name=horizon]", "1")
    go(page, "Control+Enter")
    assert "agrees with the oracle" in page.inner_text("#again") and not (out / "reviews").exists()


def test_the_review_says_when_it_is_finished_and_a_second_pass_adds_nothing(page, out):
    for _ in range(9):
        assert not page.is_visible("#finished")
        go(page, "c")
    go(page, "c")
    assert page.is_visible("#finished") and len(store.load_review(out, "c").decisions) == 3


def test_the_code_is_open_at_the_function_that_failed(page, server, out):
    failing = edited(STAGE_ONE, [("def reset(seed):\n", f"def reset(seed):\n    raise OSError({HOSTILE!r})\n")])
    write(
        out.parent / "class",
        {"d/my_model.py": failing, "e/a.ipynb": notebook("1", failing), "f/my_model.py": "x = 1\n("},
    )
    assert grade(out.parent / "class", out).returncode == 0
    for learner, title, line in [
        ("d", "reset, in my_model.py, line", HOSTILE),
        ("e", "reset, in a.ipynb, cell 2, line", HOSTILE),
        ("f", "my_model.py", "2("),
    ]:
        page.goto(f"{server.url}endings/{learner}")
        (shown,) = page.locator("#code details[open]").all()
        assert shown.inner_text().startswith(title) and line in shown.locator(".hll").inner_text()
        assert "def step" not in shown.inner_text() and page.locator("#code img").count() == 0


def test_pages_show_decisions_on_refused_work_and_those_that_lapsed(page, server, out, browser):
    write(out.parent / "class", {"d_77_1_work.zip": "damaged"})
    grade(out.parent / "class", out)
    for place, key in (("limits/d_77", "a"), ("limits/c", "n"), ("endings/c", "a")):
        page.goto(server.url + place)
        page.keyboard.type(f"{key}Seen in person.")
        go(page, "Control+Enter")
    edit(out.parent / "class/c/report.md", "Four cells", "Just four cells")
    assert "Review again: c: the evidence changed under limits." in grade(out.parent / "class", out).stdout
    with browser.new_page() as shown:
        shown.goto((out / "index.html").as_uri())
        shown.fill("#search", "77")
        assert "10 of 10 · overridden" in shown.inner_text("#class tbody tr:visible")
        shown.fill("#search", "")
        shown.select_option("#verdict", "flagged")
        assert shown.locator("#class tbody tr:visible th").all_inner_texts() == ["c"]
        shown.goto((out / "reports/c.html").as_uri())
        assert "Limits, as decided by Synthetic Reviewer\tnot demonstrated\tlapsed" in shown.inner_text("#changes")
        assert "has no assessment.py" in shown.inner_text("#sampling")
        assert "has no assessment.py" not in shown.inner_text("#endings")
        assert "Read the reviewer's comment." in shown.inner_text("#summary tbody tr >> nth=0")


def test_a_review_of_accepts_passes_over_the_rest(out):
    def after(accepts_only):
        return ReviewSession(PROJECT, out, "Synthetic Reviewer", None, accepts_only).after("endings", "a")

    assert [after(False), after(True)] == [("endings", "b #1 é"), ("sampling", "a")]


def test_only_our_own_page_on_loopback_is_served(server, out):
    address = urlsplit(server.url)
    listening = [one.laddr.ip for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    body = f"verdict=accept&evidence={results(out)['c']['criteria']['limits']['digest']}"

    def status(method, path=f"{address.path}limits/c", **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, body, {"Content-Type": "application/x-www-form-urlencoded"} | headers)
        with connection.getresponse() as response:
            return response.status

    assert [status("GET"), status("GET", f"{address.path}limits/..%2Fbatch")] == [200, 404]
    assert status("GET", "/") == status("GET", "/wrong/limits/c") == status("GET", Host="other.invalid") == 403
    assert status("POST") == status("POST", Origin="http://other.invalid") == status("POST", Origin="null") == 403
    assert not (out / "reviews").exists()
    assert status("POST", Origin=f"http://{address.netloc}") == 303 and (out / "reviews/c.json").exists()
