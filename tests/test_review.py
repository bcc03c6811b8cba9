"""`rlgrade review`, in Chromium and by keyboard."""

import http.client
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from support import PROJECT, REPORT, copy_submission, edit, grade, results, rlgrade, rows, write

from rlgrade import store
from rlgrade.review.server import Desk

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
    command = [sys.executable, "-m", "rlgrade", "review", out, "--reviewer", "Synthetic Reviewer"]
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
    with page.expect_navigation(timeout=0):
        page.keyboard.press(key)
    return page.title().removeprefix("Review: ")


def test_the_keyboard_is_enough_to_confirm_and_override(page, out):
    machine = results(out)
    assert "Is the by-hand return worked out?" in page.inner_text("#words") and "0.485" in page.inner_text("#numbers")
    assert [go(page, key) for key in "lhjk"] == ["Collector, a", "Boundary, a", "Boundary, b #1 é", "Boundary, a"]
    assert [go(page, key) for key in "lllllc"][-1] == "Limits, b #1 é"
    assert HOSTILE in page.inner_text("#words") and page.locator("img").count() == 0
    page.keyboard.press("r")
    assert go(page, "Control+Enter") == "Limits, b #1 é" and "needs a comment" in page.inner_text("[role=alert]")
    page.keyboard.press("r")
    page.keyboard.type(f"Only the headings. {HOSTILE}")
    assert go(page, "Control+Enter") == "Limits, c" and "overridden" in page.inner_text("#learners")

    assert results(out) == machine
    (decision,) = store.load_review(out, "b #1 é").decisions
    assert (decision.machine_verdict, decision.verdict, decision.reviewer) == ("accept", "revise", "Synthetic Reviewer")
    verdicts = [(row["limits"], row["provisional"]) for row in rows(out / "grades.csv")]
    assert verdicts == [("accept", "yes"), ("revise", ""), ("accept", "yes")]
    assert "Only the headings. &lt;img" in (out / "reports/b #1 é.html").read_text("utf-8")
    rlgrade("export", out)
    assert [row["points"] for row in rows(out / "export/points.csv")] == ["12", "1", "2"]


def test_decisions_survive_regrading_and_are_flagged_when_their_evidence_changes(page, server, out):
    for learner in ("a", "c"):
        page.goto(f"{server.url}limits/{learner}")
        go(page, "c")
    page.goto(f"{server.url}gradient/a")
    go(page, "c")
    page.goto(f"{server.url}limits/c")
    edit(out.parent / "class/c/report.md", "Four cells", "Just four cells")
    assert "still stood" not in grade(out.parent / "class", out, "--seed", "another").stdout
    assert results(out)["a"]["seed"] == "another"
    now = {result.learner: result.criteria for result in store.class_rows(out)}
    assert now["a"]["limits"].reviewed and now["a"]["gradient"].reviewed and now["c"]["limits"].flagged
    assert "its evidence changed (1): c" in rlgrade("export", out).stdout
    go(page, "c")  # The page still shows the old explanation.
    assert "graded again" in page.inner_text("[role=alert]") and "Just four cells" in page.inner_text("#words")
    assert page.is_visible("#flag") and len(store.load_review(out, "c").decisions) == 1
    go(page, "c")
    assert store.with_decisions(out, store.load_result(out, "c")).criteria["limits"].reviewed


def test_a_reviewer_runs_a_task_again_with_another_horizon_policy_and_seeds(page, server, out):
    machine = results(out)
    page.goto(f"{server.url}gradient/a")
    page.keyboard.press("e")
    for text in ("0, 0, 0", "60", "11 12"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    go(page, "Enter")
    assert "horizon: Input should be less than or equal to 10" in page.inner_text("[role=alert]")
    page.fill("[name=horizon]", "6")
    go(page, "Enter")
    shown = page.inner_text("#again")
    assert "agrees with the oracle" in shown and "0.367578" in shown and "256\t12\t" in shown  # The uniform policy.
    assert results(out) == machine


def test_a_review_of_accepts_passes_over_the_rest(out):
    def after(accepts_only):
        return Desk(PROJECT, out, "Synthetic Reviewer", None, accepts_only).after("boundary", "a")

    assert [after(False), after(True)] == [("boundary", "b #1 é"), ("collector", "a")]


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
