"""Showing an answer: as JSON, as a page and as a few lines for the terminal."""

import math
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from rlbase.files import save
from rlbase.pages.figures import Chart, Series
from rlbase.pages.sections import Section, table, write_page
from rlkit.evaluation.answer import Answer, Interval
from rlkit.implementation import Rules

ANSWER = "answer.json"
PAGE = "index.html"
NOT_ON_THE_PAGE = {"ran", "cached", "seconds"}
POINTS = 120
BINS = 24
FAILURES_LISTED = 50
EVERY_EPISODE_FAILED = 4


def write(course: Path | None, out: Path, rules: Rules, answer: Answer) -> None:
    """Write the page and then answer.json into `out`. Whoever waits for the answer then finds the page too."""
    if not _is_up_to_date(out, answer):
        (out / ANSWER).unlink(missing_ok=True)
        sections = [_result(answer), *_charts(rules, answer), _failures(answer), _conditions(answer)]
        write_page(course, out / PAGE, f"An evaluation in {answer.environment['name']}", notes(answer), sections)
    save(out / ANSWER, answer)


def exit_code(answer: Answer) -> int:
    """Return the command's exit code for this answer."""
    return EVERY_EPISODE_FAILED if len(answer.failures) == answer.episodes else 0


def headline(answer: Answer) -> str:
    """Return the mean and its interval as one line."""
    if not (interval := answer.interval):
        return f"No mean over {answer.episodes} episodes."
    return (
        f"Mean {answer.mean:.6g} over {answer.episodes} episodes, {len(answer.failures)} failed. "
        f"{interval.confidence * 100:g}% {interval.method}: {interval.low:.6g} to {interval.high:.6g}."
    )


def why_stopped(answer: Answer) -> str:
    """Return a sentence on why no more episodes were played."""
    if answer.stopped == "fixed count" or not answer.interval:
        return "The count was fixed beforehand."
    cause = "narrow enough" if answer.stopped == "width" else "still too wide, and the budget was spent"
    widths = f"{answer.interval.width:.4g} wide, for a target of {answer.target_width:g}"
    return f"It stopped when the interval was {cause}: {widths}."


def notes(answer: Answer) -> list[str]:
    """Return the warnings that a reader of this answer should see."""
    lines = list(answer.notes)
    if answer.failures:
        first = answer.failures[0]
        lines.append(f"The first failure ({first.cause}): {first.detail}")
    if "none" in answer.sandboxes:
        lines.append("Episodes ran WITHOUT a sandbox.")
    return lines


def _is_up_to_date(out: Path, answer: Answer) -> bool:
    """Return whether `out` has this answer's page already. Drawing is the slowest part of a cached evaluation."""
    with suppress(OSError, ValueError):
        old = Answer.model_validate_json((out / ANSWER).read_bytes())
        same = old.model_dump(exclude=NOT_ON_THE_PAGE) == answer.model_dump(exclude=NOT_ON_THE_PAGE)
        return same and (out / PAGE).is_file()
    return False


def _result(answer: Answer) -> Section:
    lengths = [length for length in answer.lengths if length is not None]
    figures = {
        "Variance": answer.variance,
        "Lowest": min(answer.scores, default=None),
        "Highest": max(answer.scores, default=None),
        "Mean length": float(np.mean(lengths)) if lengths else None,
    }
    row = ["none" if value is None else f"{value:.6g}" for value in figures.values()]
    return Section("Result", [headline(answer), why_stopped(answer)], tables=[table("Scores", list(figures), [row])])


def _charts(rules: Rules, answer: Answer) -> list[Section]:
    if not answer.interval or len(answer.scores) < 2:
        return []
    return [_histogram(answer), _narrowing(rules, answer, answer.interval)]


def _histogram(answer: Answer) -> Section:
    scores = answer.scores
    completed = [reward for reward in answer.rewards if reward is not None]
    edges = _bin_edges(min(scores), max(scores))
    bars = [Series(label="completed", x=list(edges), y=list(np.histogram(completed, edges)[0]), style="bars")]
    if answer.failures and answer.failure_score is not None:
        bars.append(Series(label="failed", x=[answer.failure_score], y=[len(answer.failures)], style="points"))
    histogram = Chart(title="How often each return came", x_label="return", y_label="episodes", series=bars)
    return Section("Rewards", [], [histogram])


def _narrowing(rules: Rules, answer: Answer, interval: Interval) -> Section:
    """Chart the mean and the interval against the number of episodes."""
    scores = answer.scores
    counts = np.unique(np.linspace(min(10, len(scores) // 2 + 1), len(scores), POINTS).round().astype(int))
    alpha = 1 - interval.confidence
    if answer.target_width and answer.bounds:
        lows, highs = np.array(rules.confidence_sequence(scores, list(answer.bounds), alpha))[:, counts - 1]
        text = "A confidence sequence holds at every count at once, so it is fair to stop when it looks good."
    else:
        summaries = [rules.mean_interval(scores[:count], alpha) for count in counts]
        lows = [summary["low"] for summary in summaries]
        highs = [summary["high"] for summary in summaries]
        text = "A t-interval holds for one count that was fixed beforehand. Only the last of these is a result."
    curves = {"high": highs, "mean": np.cumsum(scores)[counts - 1] / counts, "low": lows}
    series = [Series(label=label, x=list(counts), y=list(values)) for label, values in curves.items()]
    narrowing = Chart(
        title=f"The {interval.method}", x_label="episodes, in seed order", y_label="return", series=series
    )
    return Section("The interval as it narrows", [text], [narrowing])


def _bin_edges(low: float, high: float) -> np.ndarray:
    """Return a histogram's edges. Scores that differ by rounding alone get one bin, in the middle."""
    if math.isclose(low, high, rel_tol=1e-9, abs_tol=1e-100):
        room = max(0.5, abs(low) / 100)
        return np.linspace(low - room, high + room, BINS)
    return np.linspace(low, high, BINS + 1)


def _failures(answer: Answer) -> Section:
    if not answer.failures:
        return Section("Failures", ["No episode failed."])
    causes = Counter(one.cause for one in answer.failures).most_common()
    rows = [[str(one.episode), str(one.seed), one.cause, one.detail] for one in answer.failures[:FAILURES_LISTED]]
    tables = [
        table("By cause", ["Cause", "Episodes"], ([cause, str(count)] for cause, count in causes)),
        table(f"The first {len(rows)}; {ANSWER} has all", ["Episode", "Seed", "Cause", "Detail"], rows),
    ]
    return Section("Failures", [], tables=tables)


def _conditions(answer: Answer) -> Section:
    values = {"weights, SHA-256": answer.weights_sha256, "root seed": answer.seed, "bounds": answer.bounds}
    values |= {key: value for key, value in answer.environment.items() if value and value is not True}
    values |= {"software": [" ".join(pair) for pair in answer.environment["software"].items()]}
    values |= {"sandbox": answer.sandboxes}
    rows = (
        [key, ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
        for key, value in values.items()
        if value is not None
    )
    return Section("Conditions", [], tables=[table("What was run", ["Setting", "Value"], rows)])
