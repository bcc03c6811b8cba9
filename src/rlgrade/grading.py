"""Grading one submission against hidden inputs, and a batch of them in parallel."""

import hashlib
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from rlgrade import __version__
from rlgrade.course import EVIDENCE, Project
from rlgrade.errors import GraderError
from rlgrade.intake import Refused, Submission, read_submission
from rlgrade.judge.answers import Live
from rlgrade.judge.check import Run
from rlgrade.judge.criteria import Assessor, overall
from rlgrade.judge.session import Session
from rlgrade.judge.stages import run_stages
from rlgrade.results import CriterionResult, Finding, Result
from rlgrade.sandbox.backends import Sandbox
from rlgrade.sandbox.limits import Limits
from rlgrade.sandbox.watchdog import CANCELLED


def hidden_inputs(project: Project, seed: str) -> Any:
    """Drawn through a hash, so that inputs shown in feedback say nothing of the seed."""
    entropy = int.from_bytes(hashlib.sha256(f"{project.name} {seed}".encode()).digest())
    return project.checks("inputs").Inputs(**project.oracle().hidden_inputs(np.random.default_rng(entropy)))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Grader:
    """What is the same for every learner in a run."""

    project: Project
    seed: str
    sandbox: Sandbox
    limits: Limits

    def grade(self, learner: str, name: str, submission: Submission) -> Result:
        """Whatever goes wrong on our side is an `error` result: it is no verdict, and it stops no batch."""
        project, started = self.project, time.monotonic()
        # Without the stored evidence in reach, a re-run cannot simply read it back.
        code = {file: content for file, content in submission.files.items() if file != EVIDENCE}
        try:
            with Session(code, project.folder / "probes", self.limits, self.sandbox) as session:
                session.places = submission.places
                run = Run(session, hidden_inputs(project, self.seed), Live(project))
                stages = list(run_stages(project, run, len(project.settings.stages)))
                assessor = Assessor(project, submission.files, run, stages, project.answer_key())
                criteria = {criterion: assessor.judge(criterion) for criterion in project.settings.criteria}
            notes = [*submission.notes, *submission.problems]
            judged = {"stages": stages, "criteria": criteria, "overall": overall(criteria), "notes": notes}
            return self._result(learner, name, "graded", seconds=round(time.monotonic() - started, 1), **judged)
        except Exception as error:
            problem = str(error) if isinstance(error, GraderError) else traceback.format_exc()[-4000:]
            return self._result(learner, name, "error", problem=problem)

    def grade_all(self, learners: dict[str, Path], jobs: int) -> Iterator[Result]:
        """Results as they finish. Only the submissions in progress are held in memory."""
        running: set[Future[Result]] = set()
        CANCELLED.clear()
        with ThreadPoolExecutor(jobs) as executor:
            try:
                for learner, folder in learners.items():
                    job, arguments = self._job(learner, folder)
                    running.add(executor.submit(job, *arguments))
                    if len(running) > jobs:
                        done, running = wait(running, return_when=FIRST_COMPLETED)
                        yield from (future.result() for future in done)
                while running:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
            except BaseException:
                CANCELLED.set()
                executor.shutdown(cancel_futures=True)
                CANCELLED.clear()
                raise

    def _job(self, learner: str, folder: Path) -> tuple[Callable[..., Result], tuple[Any, ...]]:
        try:
            return self.grade, (learner, folder.name, read_submission(folder, self.project, self.limits))
        except Exception as cause:  # No file may stop the batch.
            return self._not_run, (learner, folder.name, cause)

    def _not_run(self, learner: str, name: str, cause: Exception) -> Result:
        if not isinstance(cause, Refused):
            return self._result(learner, name, "error", problem=f"The submission could not be read: {cause}")
        findings = [Finding(message=f"The submission was refused. {cause}")]
        criteria = {
            key: CriterionResult(title=criterion.title, verdict="not_demonstrated", findings=findings)
            for key, criterion in self.project.settings.criteria.items()
        }
        return self._result(learner, name, "refused", problem=str(cause), criteria=criteria, overall=overall(criteria))

    def _result(self, learner: str, name: str, status: Any, **fields: Any) -> Result:
        return Result(
            project=self.project.name,
            title=self.project.settings.title,
            learner=learner,
            name=name,
            status=status,
            seed=self.seed,
            sandbox=self.sandbox.backend,
            graded_at=now(),
            grader={"rlgrade": __version__, "limits": self.limits.model_dump()},
            **fields,
        )
