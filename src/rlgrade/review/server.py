"""`rlgrade review`: a page on loopback that goes through the class one criterion at a time."""

import logging
import secrets
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from flask import Flask, abort, redirect, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

from rlgrade import store
from rlgrade.course import Project
from rlgrade.errors import UsageError
from rlgrade.grading import now
from rlgrade.render.pages import Pages
from rlgrade.replay import as_graded
from rlgrade.results import TEXT_LIMIT, Decision, Result, Verdict
from rlgrade.review import rerun
from rlgrade.sandbox.backends import Backend, choose
from rlgrade.sandbox.watchdog import CANCELLED

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'",
    # With no referrer at all, a browser would also blank the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Desk:
    """What the page shows and does, apart from who may ask."""

    project: Project
    out: Path
    reviewer: str
    backend: Backend | None
    accepts_only: bool
    _rows: dict[str, tuple[object, Result]] = field(default_factory=dict)
    _writing: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.pages = Pages(self.project.course)

    def rows(self) -> list[Result]:
        """The whole class. A learner is read again only when a grader or a reviewer has written their files."""
        rows = []
        for learner in store.learners(self.out):
            files = [self.out / folder / f"{learner}.json" for folder in ("results", "reviews")]
            stamp = [(status.st_ino, status.st_mtime_ns) for file in files if file.exists() and (status := file.stat())]
            if self._rows.get(learner, [None])[0] != stamp:
                self._rows[learner] = stamp, store.class_row(self.out, learner) or abort(404)
            rows.append(self._rows[learner][1])
        return sorted(rows, key=lambda row: (row.name.casefold(), row.learner))

    def stored(self, learner: str) -> Result:
        return (learner in store.learners(self.out) and store.load_result(self.out, learner)) or abort(404)

    def page(self, name: str, learner: str, **shown: Any) -> str:
        settings, stored = self.project.settings, self.stored(learner)
        notes = (self.project.course / settings.reviewer_notes).read_text("utf-8") if settings.reviewer_notes else ""
        can_rerun = settings.criteria[name].task and stored.status == "graded"
        defaults = {"problem": None, "rerun": None, "typed": request.form}
        return self.pages.with_script(
            "review",
            criteria=settings.criteria,
            name=name,
            result=store.with_decisions(self.out, stored).model_copy(update={"seed": None}),
            machine=stored.criteria.get(name),
            decisions=[d for d in store.load_review(self.out, learner).decisions if d.criterion == name],
            rows=self.rows(),
            notes=notes,
            reviewer=self.reviewer,
            suggested=rerun.suggested(self.project, name) if can_rerun else {},
            link=lambda name, learner: url_for("criterion", name=name, learner=learner),
            **defaults | shown,
        )

    def decide(self, name: str, learner: str) -> None:
        result, form = self.stored(learner), request.form
        if name not in result.criteria or form.get("evidence") != result.criteria[name].digest:
            raise UsageError("This learner was graded again since you opened the page. Look again, then decide.")
        machine, comment = result.criteria[name].verdict, form.get("comment", "").strip().replace("\r\n", "\n")
        verdict: Any = form.get("verdict")
        if verdict not in get_args(Verdict):
            raise UsageError("Choose a verdict.")
        if verdict != machine and not comment:
            raise UsageError("An override needs a comment. The learner will read it.")
        if len(comment) > TEXT_LIMIT:
            raise UsageError(f"The comment is longer than the limit of {TEXT_LIMIT} characters.")
        who = {"reviewer": self.reviewer, "decided_at": now(), "evidence": form["evidence"]}
        with self._writing:
            decision = Decision(criterion=name, verdict=verdict, machine_verdict=machine, comment=comment, **who)
            store.add_decision(self.out, learner, decision)
            self.pages.write_learner(self.out, result)
            self.pages.write_rows(self.out, store.load_batch(self.out), self.rows())

    def awaits(self, name: str, row: Result) -> bool:
        if not (criterion := row.criteria.get(name)):
            return False
        return criterion.provisional or criterion.flagged if self.accepts_only else not criterion.reviewed

    def after(self, name: str, learner: str) -> tuple[str, str]:
        """The next place that awaits a decision: down the class, then on to the next criterion."""
        places = [(criterion, row) for criterion in self.project.settings.criteria for row in self.rows()]
        here = [(criterion, row.learner) for criterion, row in places].index((name, learner))
        for criterion, row in places[here + 1 :] + places[:here]:
            if self.awaits(criterion, row):
                return criterion, row.learner
        return name, learner

    def run_again(self, name: str, learner: str) -> rerun.Rerun:
        if not self.project.settings.criteria[name].task:
            abort(404)
        changes = rerun.parse(self.project, name, request.form.to_dict())
        grader, submission = as_graded(self.project, self.out, self.stored(learner), choose(self.backend))
        return rerun.rerun(grader, submission, name, changes)


def application(desk: Desk, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 2**18

    @app.before_request
    def guard() -> None:
        """Host stops a name that was rebound to loopback, Origin another site's form, and the token another user."""
        port = request.environ["SERVER_PORT"]
        ours = request.headers.get("Host") in (f"{HOST}:{port}", f"localhost:{port}")
        origin = request.headers.get("Origin", None if request.method == "POST" else f"http://{request.host}")
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if not (ours and has_token and origin == f"http://{request.host}"):
            abort(403, "Open the address that `rlgrade review` printed.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(UsageError)
    def damaged(error: UsageError) -> Response:
        return Response(str(error), 500, mimetype="text/plain")

    @app.get(f"/{token}/")
    def start() -> Response:
        name, learner = next(iter(desk.project.settings.criteria)), desk.rows()[0]
        if not desk.awaits(name, learner):
            return go_to(*desk.after(name, learner.learner))
        return go_to(name, learner.learner)

    @app.route(f"/{token}/<name>/<learner>", methods=["GET", "POST"])
    def criterion(name: str, learner: str) -> Response | str | tuple[str, int]:
        if name not in desk.project.settings.criteria:
            abort(404)
        if request.method != "POST":
            return desk.page(name, learner)
        try:
            if request.form.get("do") == "rerun":
                return desk.page(name, learner, rerun=desk.run_again(name, learner))
            desk.decide(name, learner)
        except UsageError as error:
            return desk.page(name, learner, problem=str(error)), 400
        except HTTPException:
            raise
        except Exception as error:
            return desk.page(name, learner, problem=f"The grader failed: {error}"), 500
        return go_to(*desk.after(name, learner))

    def go_to(name: str, learner: str) -> Response:
        return redirect(url_for("criterion", name=name, learner=learner), 303)

    return app


def serve(course: Path, out: Path, reviewer: str, port: int, backend: Backend | None, accepts_only: bool) -> int:
    desk = Desk(Project(course, store.load_batch(out).project), out, reviewer, backend, accepts_only)
    token = secrets.token_hex(16)
    if not desk.rows():
        raise UsageError(f"{out} holds no results yet.")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests would repeat the token.
    server = make_server(HOST, port, application(desk, token), threaded=True)
    print(f"Reviewing as {reviewer}. Ctrl-C stops.\nOpen http://{HOST}:{server.port}/{token}/", flush=True)
    try:
        server.serve_forever()
    finally:
        CANCELLED.set()
    return 0
