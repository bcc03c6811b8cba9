"""The doctor's page: each probe as a diagram, beside the trainer's choices over time."""

from itertools import pairwise
from pathlib import Path

from rlbase.files import write_atomically
from rlbase.pages.figures import Chart, Series
from rlkit.probes import diagram
from rlkit.probes.faults import UNSEEN
from rlkit.probes.report import HEADLINES, Report
from rlkit.probes.spread import spread_between
from rlkit.probes.trace import Trace

WINDOWS = list(pairwise(part / 20 for part in range(21)))


def write_page(course: Path | None, folder: Path, report: Report) -> Path:
    """Write `index.html` in `folder`, and return its path. A course may lend its frame and style sheet."""
    from rlbase.pages.templates import template_environment

    folders = [*([course / "reports"] if course else []), Path(__file__).parent]
    template = template_environment(folders).get_template("doctor.html")
    page = template.render(
        report=report,
        headline=HEADLINES[report.outcome],
        unseen=UNSEEN,
        forks=diagram.forks,
        starts_of=diagram.starts_of,
        chart_of=choices_over_time,
    )
    write_atomically(folder / "index.html", page)
    return folder / "index.html"


def choices_over_time(trace: Trace) -> Chart:
    """Return a chart of one run: the share of better moves at each choice, or else the spread of the actions."""
    steps = len(trace.steps)
    title = f"The run with seed {trace.labelled.seed}"
    if not trace.labelled.task.choices:
        ends = [stop * steps for _, stop in WINDOWS]
        spreads = Series(label="spread", x=ends, y=[spread_between(trace, *window) for window in WINDOWS])
        return Chart(title=title, x_label="steps", y_label="standard deviation of actions", series=[spreads])
    lines = []
    for choice in trace.labelled.task.choices:
        tallies = [(stop * steps, trace.tally(choice, start, stop)) for start, stop in WINDOWS]
        seen = [(step, tally.share) for step, tally in tallies if tally.total]
        label = f"{choice.state}{choice.dimension}" if trace.labelled.dimensions > 1 else choice.state
        lines.append(Series(label=label, x=[step for step, _ in seen], y=[share for _, share in seen]))
    for label, level in (("always", 1.0), ("half", 0.5), ("never", 0.0)):
        lines.append(Series(label=label, x=[0, steps], y=[level, level], style="reference"))
    return Chart(title=title, x_label="steps", y_label="share that took the upper path", series=lines)
