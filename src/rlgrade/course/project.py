"""Finding projects and loading their settings, checks and reference."""

import importlib.metadata
import importlib.util
import sys
import threading
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, ConfigDict

from rlbase.errors import UsageError
from rlbase.sandbox.backends import INSTALLED_COURSE
from rlgrade.course.locations import project_names
from rlgrade.course.settings import Settings, read_project_settings

MODEL, ASSESSMENT, PROTOCOL, REPORT, EVIDENCE = SUBMISSION_FILES = (
    "my_model.py",
    "assessment.py",
    "protocol.toml",
    "report.md",
    "evidence.json",
)
_IMPORTING = threading.Lock()


class Mistake(BaseModel):
    """`lesson` is a notebook's name and one of its headings, as in "rl-01#Two ways to end"."""

    model_config = ConfigDict(extra="forbid")
    what: str
    hint: str
    lesson: str


def projects(course: Path) -> list["Project"]:
    """In the order in which they are taught."""
    return sorted((Project(course, name) for name in project_names(course)), key=lambda one: one.settings.position)


@dataclass(frozen=True)
class Project:
    course: Path
    name: str

    def __post_init__(self) -> None:
        names = project_names(self.course)
        if self.name not in names:
            known = f"The projects are: {', '.join(names)}. For those of another course, give --course DIR."
            raise UsageError(f"There is no project named {self.name!r}. {known}")

    @property
    def folder(self) -> Path:
        return self.course / "projects" / self.name

    @property
    def workspace(self) -> Path:
        """Where a learner's own files go, which is never among Python's packages."""
        return Path("projects", self.name) if self.course.name == INSTALLED_COURSE else self.folder

    @property
    def template(self) -> Path:
        return self.course / "learner_template" / self.name

    @property
    def files(self) -> tuple[str, ...]:
        """What a whole submission holds. Without experiments, there is no evidence."""
        return SUBMISSION_FILES if any(one.task for one in self.settings.criteria.values()) else (MODEL, REPORT)

    @property
    def code_files(self) -> list[str]:
        return [file for file in (MODEL, ASSESSMENT) if file in self.files]

    @property
    def probes(self) -> Path:
        return self.folder / "probes"

    @property
    def recording(self) -> Path:
        return self.folder / "checks" / "recorded.json"

    @property
    def has_reference(self) -> bool:
        return (self.course / "reference" / self.name).is_dir()

    @property
    def reference(self) -> Path:
        if not self.has_reference:
            raise UsageError(f"This needs reference/{self.name}, which only the instructors' copy of the course has.")
        return self.course / "reference" / self.name

    @property
    def model_submission(self) -> Path:
        return self.reference / "submission"

    @property
    def grading_parts(self) -> list[Path]:
        """The files and folders of the project that grading reads."""
        private = [self.reference / "oracle", self.reference / "answers.toml"]
        return [self.folder / "checks", self.probes, self.template, *private]

    @property
    def settings(self) -> Settings:
        return read_project_settings(self.folder / "project.toml")

    @property
    def mistakes(self) -> dict[str, Mistake]:
        return _mistakes(self.folder / "checks" / "diagnoses" / "mistakes.toml")

    @property
    def check_command(self) -> str:
        script = f"projects/{self.name}/tests/check.py"
        return f"python3 {script}" if (self.course / script).is_file() else f"rlgrade check {self.name}"

    @property
    def evidence_command(self) -> str:
        script = "assessments/check_assessments.py"
        start = f"python3 {script}" if (self.course / script).is_file() else f"rlgrade assess {self.name}"
        return f"{start} --submission YOUR_FOLDER"

    def require(self, libraries: Iterable[str]) -> None:
        """A library that is not installed is no fault of the work being checked."""
        if missing := " ".join(name for name in libraries if not _is_installed(name)):
            index = f" --extra-index-url {self.settings.package_index}" * bool(self.settings.package_index)
            ways = [self.settings.install, f"{sys.executable} -m pip install {missing}{index}"]
            advice = ", or ".join(f"`{way}`" for way in ways if way)
            raise UsageError(f"{self.name} needs {missing}, which this Python lacks.\nNext: run {advice}.")

    def lesson_link(self, mistake: Mistake) -> str:
        """From the course's folder, with the anchor that Jupyter gives a heading."""
        lesson, _, heading = mistake.lesson.partition("#")
        return f"projects/{self.name}/lessons/{lesson}.ipynb#{heading.replace(' ', '-')}"

    def checks(self, module: str) -> ModuleType:
        return importlib.import_module(f"{_package(self.folder / 'checks').__name__}.{module}")

    def optional_checks(self, module: str) -> ModuleType | None:
        path = self.folder / "checks" / module
        return self.checks(module) if path.is_dir() or path.with_suffix(".py").is_file() else None

    def program(self) -> ModuleType:
        if not (self.folder / "program").is_dir():
            raise UsageError(f"{self.name} has no program to run.")
        return _package(self.folder / "program")

    def oracle(self) -> ModuleType:
        return _package(self.reference / "oracle")

    def answer_key(self) -> dict[str, Any]:
        return tomllib.loads((self.reference / "answers.toml").read_text("utf-8-sig"))


def _is_installed(library: str) -> bool:
    return any(True for _ in importlib.metadata.distributions(name=library))


@cache
def _mistakes(file: Path) -> dict[str, Mistake]:
    tables = tomllib.loads(file.read_text("utf-8-sig")) if file.is_file() else {}
    return {name: Mistake.model_validate(table) for name, table in tables.items()}


def _package(folder: Path) -> ModuleType:
    """Import a folder under a name of its own, since every project has a `checks`."""
    name = f"rlgrade_{folder.name}_{abs(hash(folder))}"
    with _IMPORTING:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
            assert spec and spec.loader
            sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(sys.modules[name])
            except BaseException:
                del sys.modules[name]
                raise
    return sys.modules[name]
