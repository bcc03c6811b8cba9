"""`rlgrade review`: a page on loopback that goes through the class one criterion at a time."""

import logging
import secrets
from pathlib import Path

from flask import Flask, abort, redirect, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

from rlbase.errors import UsageError
from rlbase.sandbox.backends import Backend
from rlbase.sandbox.watchdog import CANCELLED
from rlgrade.course import Project
from rlgrade.gradebook import store
from rlgrade.gradebook.review.decisions import OutOfDate, Regraded
from rlgrade.gradebook.review.desk import Desk

__all__ = ["Desk", "application", "serve"]
HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'",
    # With no referrer at all, a browser would also blank the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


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
        except OutOfDate as error:  # The stored verdict is shown, and only what was written is kept.
            kept = {"comment": comment} if (comment := request.form.get("comment")) else {}
            # With the cursor in the comment, one more press of `c` cannot undo another reviewer's decision.
            sent_back = bool(kept) or not isinstance(error, Regraded)
            return desk.page(name, learner, problem=str(error), typed=kept, sent_back=sent_back), 400
        except UsageError as error:
            return desk.page(name, learner, problem=str(error), sent_back=request.form.get("do") != "rerun"), 400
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
