"""Charts as SVG images that need no network, and no colour to be read."""

import base64
import io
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
LABEL_LENGTH = 24


def data_uri(chart: Chart) -> str:
    """Draw a chart, and return it as an SVG `data:` URI for an `<img>` tag."""
    image = io.BytesIO()
    # A label may be a user's text, in which a dollar sign is no formula.
    settings = rc_context({"svg.hashsalt": "rlgrade", "svg.fonttype": "none", "text.parse_math": False})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        draw = _intervals if all(series.style == "interval" for series in chart.series) else _curves
        draw(chart).savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _intervals(chart: Chart) -> Figure:
    """Draw each series as a row: a line for the interval, and a dot for the estimate."""
    figure = Figure(figsize=(6.4, 0.9 + 0.38 * len(chart.series)), layout="constrained")
    axes = figure.add_subplot()
    for row, series in enumerate(chart.series):
        low, estimate, high = series.x
        axes.plot([low, high], [row, row], "|-", color=COLOURS[0], linewidth=1.6)
        axes.plot(estimate, row, "o", color=COLOURS[0])
    labels = [_shortened(series.label) for series in chart.series]
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, ylim=(len(labels) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _shortened(label: str) -> str:
    return label[:LABEL_LENGTH] + "…" if len(label) > LABEL_LENGTH else label


def _curves(chart: Chart) -> Figure:
    """Draw lines, points, bars and reference lines on one pair of axes."""
    figure = Figure(figsize=(6.4, 3.4))
    axes = figure.add_axes((0.13, 0.14, 0.72, 0.76))
    labels = list(dict.fromkeys(series.label for series in chart.series if series.style != "reference"))
    legend: dict[str, Any] = {}
    for series in chart.series:
        if series.style == "reference":
            axes.plot(series.x, series.y, color="#666666", linestyle=":", linewidth=1)
            end = (series.x[-1], series.y[-1])
            axes.annotate(series.label, end, (7, 0), textcoords="offset points", fontsize=8, va="center")
            continue
        look = labels.index(series.label) % len(COLOURS)
        if series.style == "bars":
            widths = [right - left for left, right in pairwise(series.x)]
            legend[series.label] = axes.bar(series.x[:-1], series.y, widths, align="edge", color=COLOURS[look], ec="w")
            continue
        dash = DASHES[look] if series.style == "line" else ""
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
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(legend.values(), legend.keys(), frameon=False, fontsize=9, ncols=6, loc=(0, 1.02), columnspacing=1)
    return figure
