"""What the review page shows and does, apart from who may ask."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flask import abort, request, url_for

from rlbase.errors import UsageError
from rlbase.sandbox.backends import Backend, choose
from rlgrade.course import Project
from rlgrade.gradebook import class_rows, store
from rlgrade.gradebook.pages import Pages
from rlgrade.gradebook.points.rubric import build_rubric
from rlgrade.gradebook.points.score import scheme_of
from rlgrade.gradebook.replay import as_graded
from rlgrade.gradebook.review import code, decisions, rerun
from rlgrade.intake.nodes import Refused
from rlgrade.intake.submission import assemble
from rlgrade.intake.unpacking import Unpacked
from rlgrade.results import Decision, Result, Rubric, Summary


@dataclass
class Desk:
    """One reviewer's view of a graded folder. With `accepts_only`, it stops at provisional or flagged work alone."""

    project: Project
    out: Path
    reviewer: str
    backend: Backend | None
    accepts_only: bool
    _rows: dict[str, tuple[object, Result]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.pages = Pages(self.project.course)

    def rubric(self) -> Rubric:
        """The one that the folder's pages show, which an export can change while the review goes on."""
        batch = store.load_batch(self.out)
        return batch.rubric or build_rubric(self.project, batch.point_options)

    def rows(self) -> list[Result]:
        """The whole class. A learner is read again only when a grader or a reviewer has written their files."""
        rows, batch = [], store.load_batch(self.out)
        for learner in class_rows.expected_learners(self.out):
            files = [store.result_file(self.out, learner), store.review_file(self.out, learner)]
            stamp = [(status.st_ino, status.st_mtime_ns) for file in files if file.exists() and (status := file.stat())]
            if self._rows.get(learner, [None])[0] != stamp:
                try:
                    row = class_rows.read_learner(self.out, batch, learner, Summary)
                except store.Damaged as damage:
                    row = class_rows.damaged_row(batch, learner, str(damage))
                self._rows[learner] = stamp, row
            rows.append(self._rows[learner][1])
        return sorted(rows, key=lambda row: (row.name.casefold(), row.learner))

    def stored(self, learner: str) -> Result:
        """The machine's result, or an error that names the cause if the learner's files are damaged."""
        row = next((row for row in self.rows() if row.learner == learner), None) or abort(404)
        return row if row.status == "error" else store.load_result(self.out, learner) or abort(404)

    def page(self, name: str, learner: str, **shown: Any) -> str:
        settings, stored, rubric, rows = self.project.settings, self.stored(learner), self.rubric(), self.rows()
        notes = (self.project.course / settings.reviewer_notes).read_text("utf-8") if settings.reviewer_notes else ""
        can_rerun = settings.criteria[name].task and stored.status == "graded"
        result = stored if stored.status == "error" else store.with_decisions(self.out, stored)
        listings, code_problem = self._code(name, stored, rubric)
        defaults = {"problem": None, "rerun": None, "typed": request.form, "sent_back": False}
        return self.pages.with_script(
            "review",
            criteria=settings.criteria,
            name=name,
            result=result.model_copy(update={"seed": None}),
            machine=stored.criteria.get(name),
            score=scheme_of(rubric).score(result),
            decisions=[] if stored.status == "error" else self._decisions(name, learner),
            rows=rows,
            waiting=len(self._waiting(rows, rubric)),
            listings=listings,
            code_problem=code_problem,
            code_style=code.stylesheet(),
            notes=notes,
            reviewer=self.reviewer,
            suggested=rerun.suggested(self.project, name) if can_rerun else {},
            link=lambda name, learner: url_for("criterion", name=name, learner=learner),
            **defaults | shown,
        )

    def decide(self, name: str, learner: str) -> None:
        """Store the posted decision and write the pages again. Raises UsageError, and then stores nothing."""
        form: Mapping[str, str] = request.form
        with store.writing(self.out):
            result, rubric, earlier = self.stored(learner), self.rubric(), self._decisions(name, learner)
            decisions.require_current(form, result.criteria.get(name), earlier, self.reviewer)
            score = scheme_of(rubric).score(result) or abort(404)
            decision = decisions.read_decision(
                form, name, result.criteria[name], score.criteria[name].possible, self.reviewer
            )
            if decisions.repeats(decision, earlier):
                return
            store.add_decision(self.out, learner, decision)
            self.pages.write_learner(self.out, result, rubric)
            self.pages.write_rows(
                self.out, store.load_batch(self.out).model_copy(update={"rubric": rubric}), self.rows()
            )

    def awaits(self, name: str, row: Result) -> bool:
        """Whether the review should stop at this learner's criterion."""
        return (name, row.learner) in self._waiting([row], self.rubric())

    def after(self, name: str, learner: str) -> tuple[str, str]:
        """The next place that awaits a decision: down the class, then on to the next criterion."""
        rows = self.rows()
        waiting = self._waiting(rows, self.rubric())
        places = [(criterion, row.learner) for criterion in self.project.settings.criteria for row in rows]
        here = places.index((name, learner))
        return next((place for place in places[here + 1 :] + places[:here] if place in waiting), (name, learner))

    def run_again(self, name: str, learner: str) -> rerun.Rerun:
        if not self.project.settings.criteria[name].task:
            abort(404)
        changes = rerun.parse(self.project, name, request.form.to_dict())
        grader, submission = as_graded(self.project, self.out, self.stored(learner), choose(self.backend))
        return rerun.rerun(grader, submission, name, changes)

    def _waiting(self, rows: list[Result], rubric: Rubric) -> set[tuple[str, str]]:
        waiting, scheme = set(), scheme_of(rubric)
        for row in rows:
            score = scheme.score(row)
            for name, criterion in row.criteria.items():
                has_unread_points = score is not None and score.criteria[name].provisional > 0
                is_urgent = criterion.provisional or criterion.flagged or has_unread_points
                if is_urgent or not (self.accepts_only or criterion.reviewed):
                    waiting.add((name, row.learner))
        return waiting

    def _decisions(self, name: str, learner: str) -> list[Decision]:
        return [decision for decision in store.load_review(self.out, learner).decisions if decision.criterion == name]

    def _code(self, name: str, result: Result, rubric: Rubric) -> tuple[list[code.Listing], str]:
        """The code to show, or why there is none."""
        if result.status != "graded":
            return [], ""
        try:
            submission = assemble(Unpacked(store.load_files(self.out, result)), self.project)
        except (UsageError, Refused) as error:
            return [], str(error)
        return code.listings(submission, result, rubric, name), ""
