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
from rlgrade.gradebook.review.desk import ReviewSession

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'",
    # With no referrer at all, a browser would also blank the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def application(session: ReviewSession, token: str) -> Flask:
    """Return the Flask app for a review. Every address starts with the secret `token`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 2**18

    @app.before_request
    def guard() -> None:
        """Refuse a request with 403 unless its Host, its Origin and its token are all ours.

        Host stops a name that was rebound to loopback, Origin another site's form, and the token another user.
        """
        port = request.environ["SERVER_PORT"]
        is_our_host = request.headers.get("Host") in (f"{HOST}:{port}", f"localhost:{port}")
        origin = request.headers.get("Origin")
        # A browser sends no Origin when it follows a link, and always sends one with a form.
        is_our_origin = origin == f"http://{request.host}" or (origin is None and request.method != "POST")
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if not (is_our_host and is_our_origin and has_token):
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
        name = next(iter(session.project.settings.criteria))
        first = session.rows()[0]
        if not session.awaits(name, first):
            return go_to(*session.after(name, first.learner))
        return go_to(name, first.learner)

    @app.route(f"/{token}/<name>/<learner>", methods=["GET", "POST"])
    def criterion(name: str, learner: str) -> Response | str | tuple[str, int]:
        if name not in session.project.settings.criteria:
            abort(404)
        if request.method != "POST":
            return session.page(name, learner)
        try:
            if request.form.get("do") == "rerun":
                return session.page(name, learner, rerun=session.run_again(name, learner))
            session.decide(name, learner)
        except OutOfDate as error:  # The stored verdict is shown, and only what was written is kept.
            comment = request.form.get("comment")
            kept = {"comment": comment} if comment else {}
            # With the cursor in the comment, one more press of `c` cannot undo another reviewer's decision.
            sent_back = bool(kept) or not isinstance(error, Regraded)
            return session.page(name, learner, problem=str(error), typed=kept, sent_back=sent_back), 400
        except UsageError as error:
            return session.page(name, learner, problem=str(error), sent_back=request.form.get("do") != "rerun"), 400
        except HTTPException:
            raise
        except Exception as error:
            return session.page(name, learner, problem=f"The grader failed: {error}"), 500
        return go_to(*session.after(name, learner))

    def go_to(name: str, learner: str) -> Response:
        return redirect(url_for("criterion", name=name, learner=learner), 303)

    return app


def serve(course: Path, out: Path, reviewer: str, port: int, backend: Backend | None, accepts_only: bool) -> int:
    """Serve the review of the folder `out` on loopback until Ctrl-C, and print its address."""
    session = ReviewSession(Project(course, store.load_batch(out).project), out, reviewer, backend, accepts_only)
    token = secrets.token_hex(16)
    if not session.rows():
        raise UsageError(f"{out} holds no results yet.")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests would repeat the token.
    server = make_server(HOST, port, application(session, token), threaded=True)
    print(f"Reviewing as {reviewer}. Ctrl-C stops.\nOpen http://{HOST}:{server.port}/{token}/", flush=True)
    try:
        server.serve_forever()
    finally:
        CANCELLED.set()
    return 0
