"""A program's page: a title, notes, and sections of text, charts and tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from rlgrade.results import Chart, Row, Table, printable
from rlgrade.store import write_atomically


@dataclass
class Section:
    title: str
    paragraphs: list[str]
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


def table(title: str, columns: list[str], rows: Iterable[list[str]]) -> Table:
    return Table(title=title, columns=columns, rows=[Row(cells=cells) for cells in rows])


def write_page(course: Path, file: Path, title: str, notes: list[str], sections: list[Section]) -> None:
    from rlgrade.render.pages import Pages

    template = Pages(course).jinja.get_template("sections.html")
    write_atomically(file, template.render(title=printable(title), notes=notes, sections=sections))
