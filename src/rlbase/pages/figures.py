"""Tables and charts as data, which can be stored and drawn later."""

from typing import Literal

from pydantic import BaseModel

from rlbase.formats import Text


class Row(BaseModel):
    cells: list[Text]
    mark: Text = ""


class Table(BaseModel):
    title: Text
    columns: list[Text]
    rows: list[Row]


class Series(BaseModel):
    """Series with one label share a look and a legend entry.

    An interval is a row, with x = [low, estimate, high]. Bars have their edges in x.
    """

    label: str
    x: list[float]
    y: list[float] = []
    style: Literal["line", "points", "reference", "interval", "bars"] = "line"


class Chart(BaseModel):
    title: Text
    x_label: str
    y_label: str
    series: list[Series]
    logarithmic: bool = False
