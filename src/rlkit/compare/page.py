"""Showing a comparison: as a page, as JSON and as a few lines for the terminal."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from rlbase.files import save
from rlbase.formats import printable
from rlbase.pages.figures import Chart, Series
from rlbase.pages.sections import Section, table, write_page
from rlkit.compare.comparison import Comparison
from rlkit.compare.estimator import Estimate


def write(course: Path | None, out: Path, title: str, comparison: Comparison, more: Sequence[Section] = ()) -> None:
    """Write index.html and summary.json into `out`. `more` are further sections for the page."""
    sections = [_scores(comparison), *_improvement(comparison), *more, _tasks(comparison)]
    write_page(course, out / "index.html", title, comparison.notes, sections)
    save(out / "summary.json", comparison)


def summary(comparison: Comparison, out: Path) -> str:
    """Return the lines to print: one for each algorithm, the notes, and where the page is."""
    lines = [f"Intervals are {comparison.bootstrap.confidence * 100:g}%."]
    for one in comparison.algorithms:
        line = f"{one.name}: IQM {_shown(one.iqm)} over {one.runs} runs, {one.failed} failed"
        if one.improvement:
            line += f"; beats {comparison.baseline} with probability {_shown(one.improvement)}"
        lines.append(line)
    lines += [*comparison.notes, f"Open {(out / 'index.html').resolve()}"]
    return "\n".join(map(printable, lines))


def _scores(comparison: Comparison) -> Section:
    bootstrap, algorithms = comparison.bootstrap, comparison.algorithms
    method = (
        "The interquartile mean (IQM) is the mean of the middle half of all runs of all tasks. Each interval is a "
        f"{bootstrap.confidence * 100:g}% percentile interval from {bootstrap.resamples:,} resamples of the runs "
        f"within each task, with the seed {bootstrap.seed}. It speaks for new seeds, not for other tasks."
    )
    rows = ([a.name, str(a.runs), str(a.failed), *map(_shown, (a.iqm, a.mean, a.median))] for a in algorithms)
    chart = _chart("IQM with its interval", _unit(comparison), {one.name: one.iqm for one in algorithms})
    columns = ["Algorithm", "Runs", "Failed", "IQM", "Mean", "Median"]
    return Section("Scores", [method], [chart], [table("Estimates, with their intervals", columns, rows)])


def _improvement(comparison: Comparison) -> list[Section]:
    algorithms = comparison.algorithms
    title = f"Over {comparison.baseline}"
    chances = {one.name: one.improvement for one in algorithms if one.improvement}
    if not chances:
        return []
    text = (
        "The chance that one run beats a run of the other, on a task chosen at random. At 0.5, neither is ahead. "
        "It says how often, and not by how much."
    )
    names = [one.name for one in algorithms]
    pairs = (
        [one.name, *(f"{one.beats[name]:.3f}" if name in one.beats else "" for name in names)] for one in algorithms
    )
    tables = [table(title, ["Algorithm", "Probability"], ([name, _shown(one)] for name, one in chances.items()))]
    if len(names) > 2:
        tables.append(table("Of each row over each column", ["Algorithm", *names], pairs))
    return [Section("Probability of improvement", [text], [_chart(title, "probability", chances)], tables)]


def _tasks(comparison: Comparison) -> Section:
    ranges, algorithms = comparison.ranges, comparison.algorithms
    rows = (
        [
            task,
            *(f"{fmean(one.scores[task]):.4g}" for one in algorithms),
            f"{floor:.6g}",
            "{:g} and {:g}".format(*ranges[task]) if ranges else "not normalised",
        ]
        for task, floor in sorted(comparison.failure_scores.items())
    )
    columns = ["Task", *(one.name for one in algorithms), "A failure scores", "Scores that become 0 and 1"]
    return Section("Task by task", [], tables=[table(f"Mean {_unit(comparison)}, failed runs included", columns, rows)])


def _chart(title: str, unit: str, estimates: dict[str, Estimate]) -> Chart:
    series = [
        Series(label=printable(name), x=[e.low, e.value, e.high], style="interval") for name, e in estimates.items()
    ]
    return Chart(title=title, x_label=unit, y_label="algorithm", series=series)


def _unit(comparison: Comparison) -> str:
    return "normalised score" if comparison.ranges else "score"


def _shown(estimate: Estimate) -> str:
    """Return an estimate and its interval as text, with enough digits to tell the ends apart."""
    width = estimate.high - estimate.low
    enough = [digits for digits in range(4, 16) if abs(estimate.value) < 10 ** (digits - 2) * width]
    digits = enough[0] if enough else 6

    def rounded(figure: float) -> str:
        return f"{float(f'{figure:.{digits}g}'):.15g}"  # Formatting twice turns 1.235e+04 into 12350.

    return f"{rounded(estimate.value)} ({rounded(estimate.low)} to {rounded(estimate.high)})"
