"""The charts that pages show."""

import base64
from xml.etree import ElementTree

import pytest

from rlbase.pages.figures import Chart, Series


def x_ticks(x):
    series = Series(label="gain", x=x, y=[1] * len(x), style="points")
    drawing = Chart(title="Gains", x_label="run", y_label="gain", series=[series]).drawing
    svg = ElementTree.fromstring(base64.b64decode(drawing.partition(",")[2]))
    ticks = [group for group in svg.iter() if group.get("id", "").startswith("xtick")]
    return ["".join(tick.itertext()).strip() for tick in ticks]


@pytest.mark.parametrize(("x", "ticks"), [([0, 1, 2], ["0", "1", "2"]), ([0, 1], ["0", "1"]), ([0], ["0"])])
def test_whole_numbers_get_whole_ticks(x, ticks):
    assert x_ticks(x) == ticks


def test_fractions_keep_their_ticks():
    assert "0.4" in x_ticks([0, 0.5, 1])
