"""The toy course, on which the engine is tested, and the command line run on it."""

import io
import os
import shutil
import signal
import subprocess
import sys
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock

import pytest
import support

from rlgrade import cli
from rlgrade.audit.variants import edited
from rlgrade.course import COURSE_VARIABLE, Project

COURSE = support.ROOT / "tests" / "toy_course"
PROJECT = Project(COURSE, "tiny-walk")
CRITERIA = list(PROJECT.settings.criteria)
SOLUTION = (PROJECT.model_submission / "my_model.py").read_text("utf-8")
TEMPLATE = (PROJECT.template / "my_model.py").read_text("utf-8")
# Stage 1 solved, and the rest as stubs.
STAGE_ONE = SOLUTION.partition("def returns_to_go")[0] + TEMPLATE.partition("# Stage 2: returns\n")[2].lstrip()
# The same, with a mistake in `step` that has a name.
BOTH_ENDINGS = edited(STAGE_ONE, [("not terminated and ", "")])
# Claims alone: `limits` is accepted, and no worker has to start.
REPORT = (PROJECT.model_submission / "report.md").read_text("utf-8")
# The command line, for tests that need it in a process of its own.
COMMAND = [sys.executable, "-m", "rlgrade", "--course", str(COURSE)]
# For a kernel or a cluster's worker, which has no --course.
ENVIRONMENT = {COURSE_VARIABLE: str(COURSE)}


def rlgrade(*arguments, cwd="."):
    """Run the command line in this process, which saves importing it, and return what `subprocess.run` would.

    A project's files are read once in a process, so edit a copy of the course before its first command.
    """
    arguments, stdout, stderr = list(map(str, arguments)), io.StringIO(), io.StringIO()
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        with (
            chdir(cwd),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
            warnings.catch_warnings(),
            mock.patch.dict(os.environ),
            pytest.raises(SystemExit) as stop,
        ):
            cli.main(arguments, COURSE)
    finally:
        signal.signal(signal.SIGTERM, on_sigterm)
    return subprocess.CompletedProcess(arguments, stop.value.code, stdout.getvalue(), stderr.getvalue())


def rlgrade_process(*arguments, **options):
    """Run the command line in a new process."""
    return support.python(*COMMAND[1:], *arguments, **options)


def grade(path, out, *flags):
    """Grade a class in this process."""
    return rlgrade("grade", path, "--project", PROJECT.name, "--out", out, *flags)


def start_grading(path, out, *flags, **options):
    """Start grading a class in a new process, which Ctrl-C can stop."""
    command = [*support.INTERRUPTIBLE, *COMMAND, "grade", path, "--project", PROJECT.name, "--out", out, *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(list(map(str, command)), **pipes, **options)


def copy_submission(folder, source=PROJECT.model_submission):
    """Copy the model submission, or another, into a folder."""
    return support.copy_submission(folder, source)


def copy_project(folder, reference=True):
    """Copy the course into a folder, and return its project. Without the reference, it is a learner's copy."""
    left_out = ["__pycache__"] if reference else ["__pycache__", "reference"]
    shutil.copytree(COURSE, folder, ignore=shutil.ignore_patterns(*left_out), dirs_exist_ok=True)
    return Project(folder, PROJECT.name)
