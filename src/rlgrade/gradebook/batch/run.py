"""One pass over a download. A result is kept if it still stands, and is otherwise graded and stored at once."""

from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rlbase.files import write_zip
from rlgrade.course import MODEL
from rlgrade.gradebook import store
from rlgrade.gradebook.batch.changes import cause_of_change, changes
from rlgrade.gradebook.batch.pools import Pool
from rlgrade.gradebook.class_rows import require_parts
from rlgrade.gradebook.pages import Pages
from rlgrade.grading.grader import Grader
from rlgrade.intake import Refused, Submission, read_submission
from rlgrade.intake.download import HandIn
from rlgrade.results import Result, Rubric

# What the download says, which can change without a new verdict.
LABELS = {"name", "lms", "lms_id", "lms_name", "feedback_name", "notes", "warnings", "files", "left_out", "has_code"}


@dataclass
class ClassRun:
    """With `same_seed`, a result from another seed than the grader's does not stand. Nor does one of `regrade`.

    `repairs` collects a line for each stored file that was damaged and has been made again.
    """

    grader: Grader
    out: Path
    pages: Pages
    same_seed: bool
    rubric: Rubric | None = None
    regrade: Collection[str] = ()
    repairs: list[str] = field(default_factory=list)

    def results(self, learners: dict[str, HandIn], pool: Pool) -> Iterator[tuple[Result, bool]]:
        """Each result once it is stored, and whether it is new. Only the submissions in progress are in memory."""
        running: dict[Future[Result], Result] = {}
        for learner, hand_in in learners.items():
            draft, submission = self._read(learner, hand_in)
            old = self._stored(draft)
            if submission:
                self._keep_files(draft, submission)
            can_stand = learner not in self.regrade and (submission or draft.status == "refused")
            if old and can_stand and not cause_of_change(old, draft, self.same_seed):
                yield self._keep(old, draft), False
            elif submission:
                running[pool.submit(self.grader, learner, draft.name, submission)] = draft
                while running and len(running) > pool.width():
                    yield from self._finished(running)
            else:
                yield self._replace(draft), True
        while running:
            yield from self._finished(running)

    def _stored(self, draft: Result) -> Result | None:
        """The learner's stored result. A damaged one is set aside, so that they are graded again."""
        with suppress(store.Damaged):
            old = store.load_result(self.out, draft.learner)
            if old and old.grader == draft.grader:  # Another grader's result is replaced anyway.
                settings = self.grader.project.settings
                require_parts(self.out, old, settings.criteria, len(settings.stages))
            return old
        kept = store.set_aside(self.out, draft.learner)
        self.repairs.append(
            f"The result of {draft.label} was damaged. It is kept as {kept}, and they were graded again."
        )
        return None

    def _keep_files(self, draft: Result, submission: Submission) -> None:
        try:
            store.load_files(self.out, draft)
        except store.Damaged:
            write_zip(store.kept_files(self.out, draft.learner, draft.files), submission.handed_in)

    def _read(self, learner: str, hand_in: HandIn) -> tuple[Result, Submission | None]:
        """A result with all that is known before anything runs, which is final if there is nothing to run."""
        grader, submission = self.grader, None
        labels: dict[str, object] = {"lms": hand_in.system, "lms_id": hand_in.lms_id, "notes": hand_in.notes}
        labels |= {"lms_name": hand_in.lms_name, "feedback_name": hand_in.feedback_name}
        try:
            submission = read_submission(hand_in.root, grader.project, grader.limits)
            draft = grader.error(learner, hand_in.name, "It has not been run.")
            labels["notes"] = [*hand_in.notes, *submission.notes, *submission.problems]
            labels["warnings"] = submission.warnings
            labels["has_code"] = MODEL in submission.files
            labels |= {"files": submission.digests(), "left_out": dict(sorted(submission.left_out.items()))}
        except Refused as cause:
            draft = grader.refusal(learner, hand_in.name, str(cause))
        except Exception as cause:  # No file may stop the batch.
            draft = grader.error(learner, hand_in.name, f"The submission could not be read: {cause}")
        return Result.model_validate(draft.model_dump() | labels), submission

    def _finished(self, running: dict[Future[Result], Result]) -> Iterator[tuple[Result, bool]]:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            draft = running.pop(future)
            try:
                result = future.result()
            except CancelledError:
                raise
            except Exception as cause:  # Only a cluster's job raises.
                result = self.grader.error(draft.learner, draft.name, str(cause))
            yield self._replace(_labelled(result, draft)), True

    def _keep(self, old: Result, draft: Result) -> Result:
        if (result := _labelled(old, draft)) != old or not self.pages.learner_page(self.out, old.learner).exists():
            self._save(result)
        return result

    def _replace(self, result: Result) -> Result:
        if (old := store.load_result(self.out, result.learner)) and old.status != "error":
            store.retire(self.out, old)
        if result.status != "error" and (earlier := store.last_retired(self.out, result.learner)):
            other_cause = "the instructor asked for it" if result.learner in self.regrade else "the grader had failed"
            result.changes = changes(earlier, result, other_cause)
        self._save(result)
        return result

    def _save(self, result: Result) -> None:
        with store.writing(self.out):
            # The page first: after a kill in between, the result is made again, and the page with it.
            with suppress(store.Damaged):  # A damaged review, which is reported with the class page.
                self.pages.write_learner(self.out, result, self.rubric)
            store.save_result(self.out, result)


def _labelled(result: Result, draft: Result) -> Result:
    return result.model_copy(update=draft.model_dump(include=LABELS))
