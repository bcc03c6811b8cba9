"""Recording all that a learner's own checks need of the reference, so that their copy can do without it."""

from pathlib import Path

from rlbase.errors import UsageError
from rlbase.files import write_atomically
from rlgrade.audit.consistency import require_consistent
from rlgrade.audit.cutting import cut_files
from rlgrade.course import Project
from rlgrade.judge.answers import Recorder
from rlgrade.judge.check import Run
from rlgrade.judge.session import Session
from rlgrade.judge.stages import unprovoked_names
from rlgrade.learner.preview import Progress, preview, verify_brief


def write_recordings(project: Project, progress: Progress) -> list[Path]:
    """Cut the template if the project asks for that, and record its public answers. Returns the files written."""
    files = cut_files(project)
    for file, text in files.items():
        write_atomically(file, text)
    require_consistent(project)
    recordings = {project.recording: record(project, project.model_submission, progress).text()}
    if project.live_catalogue().specs or project.exercise_recording.exists():
        recordings[project.exercise_recording] = project.live_catalogue().recording()
    for file, text in recordings.items():
        write_atomically(file, text)
    return [*files, *recordings]


def record(project: Project, submission: Path, progress: Progress) -> Recorder:
    """Return the oracle's answers to every question that the hand-written checks put.

    A complete submission meets every check. Diagnosed as if it had failed, it meets every diagnosis too.
    """
    recorder, settings = Recorder(project), project.settings
    if preview(project, submission, list(settings.criteria), recorder, progress).overall != "ready":
        raise UsageError(f"The model submission in {submission} is not ready, so a recording would be incomplete.")
    with Session(submission, project.probes, settings.limits) as session:
        run = Run(session, project.inputs(), recorder)
        verify_brief(project, run)
        if names := unprovoked_names(project, run):
            raise UsageError(f"The model submission in {submission} shows signs of {', '.join(names)}.")
    return recorder
