"""`rlgrade export`: writing a graded folder's points and feedback in the forms that an LMS imports."""

from pathlib import Path

from rlbase.errors import UsageError
from rlbase.files import write_atomically, write_zip
from rlbase.formats import printable
from rlgrade.course import Project
from rlgrade.gradebook import store
from rlgrade.gradebook.class_rows import read_rows
from rlgrade.gradebook.export.feedback import feedback_names
from rlgrade.gradebook.export.lms import brightspace_csv, canvas_csv
from rlgrade.gradebook.export.moodle import moodle_csv
from rlgrade.gradebook.export.points import point_options
from rlgrade.gradebook.pages import Pages
from rlgrade.gradebook.points.rubric import build_rubric
from rlgrade.gradebook.points.score import Scheme, is_provisional, number, scheme_of
from rlgrade.gradebook.tables import points_csv
from rlgrade.results import Batch, Result

RELEASED_SCHEME = (
    "Warning: this folder was first graded when points went by verdict alone, and it still gets those points. "
    "They give nothing for code, and half marks for any revise. "
    "To switch, without grading again, export with --itemised."
)


def export(
    course: Path,
    out: Path,
    points: str | None,
    out_of: float | None,
    title: str | None,
    worksheet: Path | None,
    grade_column: str | None,
    weights: str | None = None,
    itemised: bool = False,
) -> int:
    """Write the grades and the feedback to `out/export`, and bring the folder's pages up to the same points."""
    project = Project(course, _finished_batch(out).project)
    with store.exclusive(out, project.name), store.writing(out):
        batch = _finished_batch(out)
        if batch.criteria.keys() != project.settings.criteria.keys():
            raise UsageError(f"The criteria of {project.name} have changed since {out} was graded. Run `grade` again.")
        batch.point_options = point_options(project, points, weights, out_of, itemised, batch.point_options)
        batch.rubric = build_rubric(project, batch.point_options)
        rows, problems = read_rows(out, batch)
        if problems:
            raise UsageError("\n".join(["Nothing was exported, because a grade would be missing or wrong.", *problems]))
        tables, lines = _tables(batch, rows, scheme_of(batch.rubric), title or batch.title, worksheet, grade_column)
        names = feedback_names(batch, rows, worksheet)
        folder = out / "export"
        store.save_batch(out, batch)
        pages = Pages(course)
        pages.write_all(out, batch)
        reports = {
            row.learner: pages.learner_page(out, row.learner).read_bytes() for row in rows if row.status != "error"
        }
        write_zip(folder / "feedback.zip", {name: reports[one] for one in reports for name in names[one]})
        for name, text in tables.items():
            if text:
                write_atomically(folder / name, text)
            else:
                (folder / name).unlink(missing_ok=True)  # An earlier export's would hold old grades.
    lines.append(f"Wrote {', '.join(name for name in tables if tables[name])} and feedback.zip in {folder.resolve()}")
    print(*map(printable, [*_about_points(project, batch), *lines]), sep="\n")
    return 0


def _finished_batch(out: Path) -> Batch:
    batch = store.load_batch(out)
    if not batch.finished:
        raise UsageError(f"Grading into {out} has not finished, so grades could be missing or old. Run `grade` again.")
    return batch


def _about_points(project: Project, batch: Batch) -> list[str]:
    """Return the lines that tell the instructor how the points were worked out."""
    assert batch.rubric
    options = batch.point_options
    by_verdict = bool(batch.rubric.per_verdict)
    lines = [f"Points are out of {number(batch.rubric.out_of)}{', by verdict' if by_verdict else ''}."]
    if options.scheme == "verdicts" and not options.per_verdict and "points" not in project.settings.model_fields_set:
        lines.append(RELEASED_SCHEME)
    if options.weights and not by_verdict:
        shown = ",".join(f"{name}={weight:g}" for name, weight in options.weights.items())
        lines.append(f"This folder remembers --weights {shown}. To forget them, give --weights ''.")
    return lines


def _tables(
    batch: Batch, rows: list[Result], scheme: Scheme, title: str, worksheet: Path | None, grade_column: str | None
) -> tuple[dict[str, str | None], list[str]]:
    """Return each spreadsheet by its name, or None where it does not apply, and what to tell the instructor."""
    canvas, not_in_canvas = canvas_csv(batch, rows, scheme, title)
    brightspace, not_in_brightspace = brightspace_csv(batch, rows, scheme, title)
    moodle = None
    lines = []
    notices = _notices(batch, rows, scheme)
    notices["Not in canvas.csv, for lack of a Canvas user id"] = not_in_canvas
    notices["Not in brightspace.csv, for lack of an id in the roster"] = not_in_brightspace
    if canvas:
        lines.append(f"Canvas makes a new assignment unless one is called {title!r}: see --title.")
    if brightspace:
        lines.append(f"Brightspace makes a new grade item unless one is called {title!r}: see --title.")
    elif not_in_brightspace:
        lines.append("For Brightspace, export its gradebook with both key fields, and give that to `grade --roster`.")
    if worksheet:
        moodle, about_rows, maximum = moodle_csv(batch, rows, scheme, worksheet, grade_column)
        notices |= about_rows
        lines.append(f"In moodle.csv, they are scaled to the worksheet's maximum of {number(maximum)}.")
        lines.append(
            "Upload moodle.csv before feedback.zip. In the other order, Moodle skips the grades as out of date."
        )
    elif any(row.lms == "Moodle" for row in rows):
        lines.append("For Moodle, download the assignment's grading worksheet and give it as --worksheet.")
        lines.append(
            "If the work is by teams, do not upload feedback.zip without that: it would reach the wrong people."
        )
    lines += [f"{what} ({len(names)}): {'; '.join(names)}" for what, names in notices.items() if names]
    tables = {"points.csv": points_csv(batch, rows, scheme), "canvas.csv": canvas}
    return tables | {"brightspace.csv": brightspace, "moodle.csv": moodle}, lines


def _notices(batch: Batch, rows: list[Result], scheme: Scheme) -> dict[str, list[str]]:
    """Return the learners whose grades need the instructor's attention, under each reason."""
    return {
        "Blank and without feedback, because the grader failed": [r.label for r in rows if r.status == "error"],
        "Blank, because nothing was handed in": [person.name for person in batch.absent],
        "Refused, which counts as not demonstrated": [r.label for r in rows if r.status == "refused"],
        "No code could be run": [r.label for r in rows if r.status == "graded" and not r.has_code],
        "With a file that was guessed at or could not be read": [r.label for r in rows if r.warnings],
        "Provisional, with explanations that nobody has reviewed": [r.label for r in rows if is_provisional(r, scheme)],
        "With a decision that does not count, because its evidence changed": [
            r.label for r in rows if any(criterion.flagged for criterion in r.criteria.values())
        ],
        "Canvas will not match their feedback: it needs a file upload, and `grade` run again on an older folder": [
            r.label for r in rows if r.lms == "Canvas" and r.status != "error" and not r.feedback_name
        ],
    }
