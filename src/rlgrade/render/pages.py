"""The learner's report and the class page. Everything that a learner wrote stays text."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from rlgrade.export import grades_csv
from rlgrade.render.charts import data_uri
from rlgrade.results import Batch, Finding, Result
from rlgrade.store import write_atomically

_MARKDOWN = MarkdownIt("js-default").disable(["image", "link", "autolink", "reference", "heading", "lheading"])


@dataclass
class SharedMistake:
    """A named mistake, the first stage and finding in which it showed, and everyone who made it."""

    stage: int
    finding: Finding
    learners: dict[str, str] = field(default_factory=dict)


class Pages:
    def __init__(self, course: Path) -> None:
        self.folder = course / "reports"
        self.jinja = Environment(
            loader=FileSystemLoader(self.folder),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.jinja.filters |= {
            "chart": data_uri,
            "markdown": lambda text: Markup(_MARKDOWN.render(text)),
            "segment": lambda text: quote(text, safe=""),
        }

    def learner(self, result: Result) -> str:
        return self.jinja.get_template("learner.html").render(result=result.model_copy(update={"seed": None}))

    def write_learner(self, out: Path, result: Result) -> None:
        write_atomically(out / "reports" / f"{result.learner}.html", self.learner(result))

    def write_class(self, out: Path, batch: Batch, results: Iterable[Result]) -> None:
        rows = sorted(map(_verdicts_only, results), key=lambda row: (row.status == "graded", row.name.casefold()))
        script = (self.folder / "index.js").read_text("utf-8")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        page = self.jinja.get_template("index.html")
        mistakes = _commonest_first(rows)
        html = page.render(batch=batch, rows=rows, mistakes=mistakes, script=Markup(script), script_digest=digest)
        write_atomically(out / "index.html", html)
        write_atomically(out / "grades.csv", grades_csv(batch, rows))


def _commonest_first(results: list[Result]) -> list[SharedMistake]:
    """A learner counts once for a mistake, however many of their functions show it."""
    shared: dict[str, SharedMistake] = {}
    for result in results:
        for stage in result.stages:
            for finding in stage.findings:
                if finding.mistake:
                    mistake = shared.setdefault(finding.mistake, SharedMistake(stage.stage, finding))
                    mistake.learners[result.learner] = result.name
    return sorted(shared.values(), key=lambda mistake: (-len(mistake.learners), mistake.stage))


def _verdicts_only(result: Result) -> Result:
    for criterion in result.criteria.values():
        criterion.tables, criterion.charts, criterion.claims, criterion.provenance = [], [], [], {}
    return result
