"""Charts as SVG images that need no network, and no colour to be read."""

import base64
import io
import textwrap
import threading
import warnings
from itertools import pairwise
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from rlbase.pages.figures import Chart

COLOURS = ("#1f5fa8", "#b4500f", "#2c7a4b", "#6b4c9a", "#1c2330", "#a0154f")
DASHES = ("-", "--", "-.", ":", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))
MARKERS = ("o", "s", "^", "D", "v", "x")
LABEL_LENGTH = 32
MAX_LABEL_LINES = 8
# The characters that fit in one row of a legend, where each entry's sample takes about eight.
LEGEND_WIDTH = 84
# Matplotlib's settings belong to the whole process, and a cluster's worker has several threads.
_DRAWING = threading.Lock()


def data_uri(chart: Chart) -> str:
    """Draw a chart, and return it as an SVG `data:` URI for an `<img>` tag."""
    image = io.BytesIO()
    # A label may be a user's text, in which a dollar sign is no formula.
    settings = rc_context({"svg.hashsalt": "rlgrade", "svg.fonttype": "none", "text.parse_math": False})
    with _DRAWING, settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        draw = _intervals if all(series.style == "interval" for series in chart.series) else _curves
        draw(chart).savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _intervals(chart: Chart) -> Figure:
    """Draw each series as a row: a line for the interval, and a dot for the estimate."""
    labels = [_wrapped(series.label, LABEL_LENGTH) for series in chart.series]
    row_height = max(0.38, 0.2 * max((label.count("\n") + 1 for label in labels), default=1))
    figure = Figure(figsize=(6.4, 0.9 + row_height * len(labels)), layout="constrained")
    axes = figure.add_subplot()
    for row, series in enumerate(chart.series):
        low, estimate, high = series.x
        axes.plot([low, high], [row, row], "|-", color=COLOURS[0], linewidth=1.6)
        axes.plot(estimate, row, "o", color=COLOURS[0])
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, ylim=(len(labels) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _wrapped(label: str, width: int) -> str:
    return textwrap.fill(label, width, max_lines=MAX_LABEL_LINES, placeholder="…")


def _curves(chart: Chart) -> Figure:
    """Draw lines, points, bars and reference lines on one pair of axes."""
    labels = list(dict.fromkeys(series.label for series in chart.series if series.style not in ("reference", "moment")))
    entries = [_wrapped(label, LEGEND_WIDTH - 20) for label in labels]
    columns = min(6, max(1, LEGEND_WIDTH // (8 + max(map(len, labels), default=0))))
    legend_rows = -(-sum(entry.count("\n") + 1 for entry in entries) // columns)
    height = 3.2 + 0.2 * max(1, legend_rows)
    figure = Figure(figsize=(6.4, height))
    axes = figure.add_axes((0.13, 0.476 / height, 0.72, 2.584 / height))
    legend: dict[str, Any] = {}
    for series in chart.series:
        if series.style == "reference":
            axes.plot(series.x, series.y, color="#666666", linestyle=":", linewidth=1)
            end = (series.x[-1], series.y[-1])
            axes.annotate(series.label, end, (7, 0), textcoords="offset points", fontsize=8, va="center")
            continue
        if series.style == "moment":
            axes.axvline(series.x[0], color="#a01515", linestyle="--", linewidth=1)
            place: dict[str, Any] = {
                "xycoords": ("data", "axes fraction"),
                "textcoords": "offset points",
                "ha": "right",
                "va": "top",
            }
            axes.annotate(series.label, (series.x[0], 1), (-2, 0), fontsize=8, rotation=90, color="#a01515", **place)
            continue
        rounds, look = divmod(labels.index(series.label), len(COLOURS))
        if series.style == "bars":
            widths = [right - left for left, right in pairwise(series.x)]
            legend[series.label] = axes.bar(series.x[:-1], series.y, widths, align="edge", color=COLOURS[look], ec="w")
            continue
        dash = DASHES[(look + rounds) % len(DASHES)] if series.style == "line" else ""
        marker = "" if series.style == "line" else MARKERS[look]
        (legend[series.label],) = axes.plot(
            series.x, series.y, linestyle=dash, marker=marker, color=COLOURS[look], linewidth=1.2, mfc="none"
        )
    if chart.logarithmic:
        ticks = sorted({x for series in chart.series for x in series.x})
        axes.set(xscale="log", yscale="log")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}")
        axes.minorticks_off()
    elif all(x.is_integer() for series in chart.series for x in series.x):
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)  # There is no run 0.5.
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(legend.values(), entries, frameon=False, fontsize=9, ncols=columns, loc=(0, 1.02), columnspacing=1)
    return figure
