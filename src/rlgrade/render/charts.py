"""Charts as SVG images that need no network, and no colour to be read."""

import base64
import io

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from rlgrade.results import Chart

COLOURS = ("#1f5fa8", "#b4500f", "#2c7a4b", "#6b4c9a")
DASHES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D")


def data_uri(chart: Chart) -> str:
    figure = Figure(figsize=(6.4, 3.4))
    axes = figure.add_axes((0.13, 0.14, 0.72, 0.76))
    labels = list(dict.fromkeys(series.label for series in chart.series if series.style != "reference"))
    legend = {}
    for series in chart.series:
        if series.style == "reference":
            axes.plot(series.x, series.y, color="#666666", linestyle=":", linewidth=1)
            end = (series.x[-1], series.y[-1])
            axes.annotate(series.label, end, (7, 0), textcoords="offset points", fontsize=8, va="center")
            continue
        look = labels.index(series.label) % len(COLOURS)
        style = DASHES[look] if series.style == "line" else MARKERS[look]
        (legend[series.label],) = axes.plot(series.x, series.y, style, color=COLOURS[look], linewidth=1.2, mfc="none")
    if chart.logarithmic:
        ticks = sorted({x for series in chart.series for x in series.x})
        axes.set(xscale="log", yscale="log")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}")
        axes.minorticks_off()
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(legend.values(), legend.keys(), frameon=False, fontsize=9, ncols=4, loc=(0, 1.02))
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": "rlgrade", "svg.fonttype": "none"}):
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
