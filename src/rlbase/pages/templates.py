"""Loading page templates, with the shared frame behind them."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlbase.pages.figures import Chart

FRAME = Path(__file__).with_name("frame")


def template_environment(folders: Sequence[Path]) -> Environment:
    """Return a Jinja environment that escapes all text. It looks in `folders` first, and then in the frame."""
    environment = Environment(
        loader=FileSystemLoader([*folders, FRAME]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["chart"] = _chart
    return environment


def _chart(chart: Chart) -> str:
    # Matplotlib is slow to import, and many pages draw nothing.
    from rlbase.pages.charts import data_uri

    return data_uri(chart)
