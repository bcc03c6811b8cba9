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
class ReviewSession:
    """One reviewer's work on a graded folder: showing pages, storing decisions and finding what is next.

    With `accepts_only`, the review stops only at provisional or flagged work. In the methods, `name` is a criterion's.
    """

    project: Project
    out: Path
    reviewer: str
    backend: Backend | None
    accepts_only: bool
    _rows: dict[str, tuple[object, Result]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.pages = Pages(self.project.course)

    def rubric(self) -> Rubric:
        """Return the rubric that the folder's pages show. It is read each time, because an export can change it."""
        batch = store.load_batch(self.out)
        return batch.rubric or build_rubric(self.project, batch.point_options)

    def rows(self) -> list[Result]:
        """Return a summary of each learner, sorted by name. Only those whose files changed are read again."""
        batch = store.load_batch(self.out)
        rows = []
        for learner in class_rows.expected_learners(self.out):
            files = [store.result_file(self.out, learner), store.review_file(self.out, learner)]
            statuses = [file.stat() for file in files if file.exists()]
            stamp = [(status.st_ino, status.st_mtime_ns) for status in statuses]
            cached_stamp, row = self._rows.get(learner, (None, None))
            if row is None or cached_stamp != stamp:
                try:
                    row = class_rows.read_learner(self.out, batch, learner, Summary)
                except store.Damaged as damage:
                    row = class_rows.damaged_row(batch, learner, str(damage))
                self._rows[learner] = stamp, row
            rows.append(row)
        return sorted(rows, key=lambda row: (row.name.casefold(), row.learner))

    def stored(self, learner: str) -> Result:
        """Return the machine's result, or an error result that names the cause if the learner's files are damaged."""
        row = next((row for row in self.rows() if row.learner == learner), None)
        if row is None:
            abort(404)
        if row.status == "error":
            return row
        result = store.load_result(self.out, learner)
        if result is None:
            abort(404)
        return result

    def page(self, name: str, learner: str, **shown: Any) -> str:
        """Return the HTML for one learner's criterion. `shown` overrides what the template is given by default."""
        settings = self.project.settings
        stored = self.stored(learner)
        rubric = self.rubric()
        rows = self.rows()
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
            result = self.stored(learner)
            rubric = self.rubric()
            earlier = self._decisions(name, learner)
            decisions.require_current(form, result.criteria.get(name), earlier, self.reviewer)
            score = scheme_of(rubric).score(result)
            if score is None:
                abort(404)
            decision = decisions.read_decision(
                form, name, result.criteria[name], score.criteria[name].possible, self.reviewer
            )
            if decisions.repeats(decision, earlier):
                return
            store.add_decision(self.out, learner, decision)
            self.pages.write_learner(self.out, result, rubric)
            batch = store.load_batch(self.out).model_copy(update={"rubric": rubric})
            self.pages.write_rows(self.out, batch, self.rows())

    def awaits(self, name: str, row: Result) -> bool:
        """Return whether the review should stop at this learner's criterion."""
        return (name, row.learner) in self._waiting([row], self.rubric())

    def after(self, name: str, learner: str) -> tuple[str, str]:
        """Return the next (criterion, learner) that awaits a decision, or this one if no other does.

        The review goes down the class, then on to the next criterion, and from the end back to the start.
        """
        rows = self.rows()
        waiting = self._waiting(rows, self.rubric())
        places = [(criterion, row.learner) for criterion in self.project.settings.criteria for row in rows]
        here = places.index((name, learner))
        return next((place for place in places[here + 1 :] + places[:here] if place in waiting), (name, learner))

    def run_again(self, name: str, learner: str) -> rerun.Rerun:
        """Run a learner's task in the sandbox, under the conditions in the posted form."""
        if not self.project.settings.criteria[name].task:
            abort(404)
        changes = rerun.parse(self.project, name, request.form.to_dict())
        grader, submission = as_graded(self.project, self.out, self.stored(learner), choose(self.backend))
        return rerun.rerun(grader, submission, name, changes)

    def _waiting(self, rows: list[Result], rubric: Rubric) -> set[tuple[str, str]]:
        """Return each (criterion, learner) that awaits a decision."""
        scheme = scheme_of(rubric)
        waiting = set()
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
        """Return the code to show and "", or no code and why it cannot be read."""
        if result.status != "graded":
            return [], ""
        try:
            submission = assemble(Unpacked(store.load_files(self.out, result)), self.project)
        except (UsageError, Refused) as error:
            return [], str(error)
        return code.listings(submission, result, rubric, name), ""
