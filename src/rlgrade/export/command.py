"""`rlgrade export`."""

from pathlib import Path

from rlgrade import store
from rlgrade.course import Project
from rlgrade.errors import UsageError
from rlgrade.export.lms import canvas_csv, moodle_csv
from rlgrade.export.points import Scale, number, overridden
from rlgrade.export.tables import points_csv
from rlgrade.render.pages import Pages
from rlgrade.results import Batch, Result, printable


def export(
    course: Path,
    out: Path,
    points: str | None,
    out_of: float | None,
    title: str | None,
    worksheet: Path | None,
    grade_column: str | None,
) -> int:
    batch = store.load_batch(out)
    if not batch.finished:
        raise UsageError(f"Grading into {out} has not finished, so grades could be missing or old. Run `grade` again.")
    worth = overridden(Project(course, batch.project).settings.points, points)
    scale = Scale(worth, len(batch.criteria), out_of or worth.accept * len(batch.criteria))
    rows = store.class_rows(out)
    canvas, without_id = canvas_csv(batch, rows, scale, title or batch.title)
    tables = {"points.csv": points_csv(batch, rows, scale), "canvas.csv": canvas, "moodle.csv": None}
    notices = {**_notices(batch, rows), "Not in canvas.csv, for lack of a Canvas user id": without_id}
    lines = [f"Points are out of {number(scale.out_of)}."]
    if canvas:
        lines.append(f"Canvas makes a new assignment unless one is called {title or batch.title!r}: see --title.")
    if worksheet:
        tables["moodle.csv"], about_rows, maximum = moodle_csv(batch, rows, scale, worksheet, grade_column)
        notices |= about_rows
        lines.append(f"In moodle.csv, they are scaled to the worksheet's maximum of {number(maximum)}.")
    elif any(row.lms == "Moodle" for row in rows):
        lines.append("For Moodle, download the assignment's grading worksheet and give it as --worksheet.")
    folder = out / "export"
    store.write_zip(folder / "feedback.zip", _feedback(out, Pages(course)))
    for name, text in tables.items():
        if text:
            store.write_atomically(folder / name, text)
        else:
            (folder / name).unlink(missing_ok=True)  # An earlier export's would hold old grades.
    lines += [f"{what} ({len(names)}): {'; '.join(names)}" for what, names in notices.items() if names]
    lines.append(f"Wrote {', '.join(name for name in tables if tables[name])} and feedback.zip in {folder.resolve()}")
    print(*map(printable, lines), sep="\n")
    return 0


def _notices(batch: Batch, rows: list[Result]) -> dict[str, list[str]]:
    return {
        "Blank and without feedback, because the grader failed": [r.label for r in rows if r.status == "error"],
        "Blank, because nothing was handed in": [person.name for person in batch.absent],
        "Refused, which counts as not demonstrated": [r.label for r in rows if r.status == "refused"],
        "No code could be run": [r.label for r in rows if r.status == "graded" and not r.has_code],
        "Provisional, with an accept that nobody has reviewed": [r.label for r in rows if r.provisional],
        "With a decision that does not count, because its evidence changed": [
            r.label for r in rows if any(criterion.flagged for criterion in r.criteria.values())
        ],
    }


def _feedback(out: Path, pages: Pages) -> dict[str, bytes]:
    files = {}
    for result in (result for result in store.load_results(out) if result.status != "error"):
        # Moodle hands a file back to the learner whose folder it is in.
        in_moodle = result.lms == "Moodle" and result.learner.endswith(f"_{result.lms_id}")
        name = f"{result.learner}_assignsubmission_file_/feedback" if in_moodle else result.learner
        files[f"{name}.html"] = pages.learner(store.with_decisions(out, result)).encode()
    return files
