"""Recording the oracle's answers to every question that a learner's own checks can put."""

from pathlib import Path

from rlbase.errors import GraderError
from rlgrade.course import Project
from rlgrade.judge.answers import Recorder
from rlgrade.judge.check import Run
from rlgrade.judge.session import Session
from rlgrade.judge.stages import unprovoked_names
from rlgrade.learner.preview import Progress, preview, verify_brief


def record(project: Project, submission: Path, progress: Progress) -> Recorder:
    """A complete submission meets every check. Diagnosed as if it had failed, it meets every diagnosis too."""
    recorder, settings = Recorder(project), project.settings
    if preview(project, submission, list(settings.criteria), recorder, progress).overall != "ready":
        raise GraderError("The model submission is not ready, so a recording would be incomplete.")
    with Session(submission, project.probes, settings.limits) as session:
        run = Run(session, project.checks("inputs").Inputs(), recorder)
        verify_brief(project, run)
        if names := unprovoked_names(project, run):
            raise GraderError(f"The model submission shows signs of {', '.join(names)}.")
    return recorder
