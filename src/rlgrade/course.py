"""Finding projects and loading their settings, checks and reference."""

import importlib.metadata
import importlib.util
import os
import sys
import threading
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, ValidationError, model_validator

from rlgrade.errors import UsageError
from rlgrade.results import Versioned, explain
from rlgrade.sandbox.backends import INSTALLED_COURSE
from rlgrade.sandbox.limits import Limits

MODEL, ASSESSMENT, PROTOCOL, REPORT, EVIDENCE = SUBMISSION_FILES = (
    "my_model.py",
    "assessment.py",
    "protocol.toml",
    "report.md",
    "evidence.json",
)
COURSE_VARIABLE = "RLGRADE_COURSE"
_IMPORTING = threading.Lock()
Weight = Annotated[float, Field(ge=0, le=1_000_000)]


class Stage(BaseModel):
    """`libraries` are those of the project's that this stage cannot run without."""

    model_config = ConfigDict(extra="forbid")
    title: str
    module: str
    seconds: float
    libraries: tuple[str, ...] = ()


class Criterion(BaseModel):
    """It rests on stages 1 to `stage`. Without `task`, it is judged on its claims alone."""

    model_config = ConfigDict(extra="forbid")
    title: str
    stage: int = 0
    task: bool = True
    claims: list[str]


class Points(BaseModel):
    """What each verdict on a criterion is worth."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    accept: PositiveFloat = 2
    revise: NonNegativeFloat = 1
    not_demonstrated: NonNegativeFloat = 0


class Settings(Versioned):
    model_config = ConfigDict(extra="forbid")
    title: str
    # Its place in the course. The first project is the default, where a command has one.
    position: int = 1
    brief: str
    # What runs a learner's code, and so can change a verdict.
    libraries: tuple[str, ...] = ()
    # For libraries that the engine does not bring: the course's own way to install them, and an index for pip.
    install: str | None = None
    package_index: str | None = None
    reviewer_notes: str | None = None
    # Points are itemised by `weights`, unless the project has a table of `points` for each verdict.
    weights: dict[str, Weight] = Field(default_factory=dict)
    points: Points = Points()
    task_seconds: float
    limits: Limits = Limits()
    stages: list[Stage]
    criteria: dict[str, Criterion]

    @model_validator(mode="after")
    def _has_one_kind_of_points(self) -> Self:
        if {"points", "weights"} <= self.model_fields_set:
            raise ValueError("[points] gives points by verdict, and [weights] by part. Keep one of the two tables")
        return self


class Mistake(BaseModel):
    """`lesson` is a notebook's name and one of its headings, as in "rl-01#Two ways to end"."""

    model_config = ConfigDict(extra="forbid")
    what: str
    hint: str
    lesson: str


def default_course() -> Path:
    """The one that came with the engine. The handout's engine has none, and is used from inside its course."""
    if named := os.environ.get(COURSE_VARIABLE):
        return course_in(Path(named))
    if course := next((place for place in _usual_places() if project_names(place)), None):
        return course
    raise UsageError("There is no course here. Run this inside the course's folder, or give --course DIR.")


def course_in(folder: Path) -> Path:
    if not project_names(folder):
        raise UsageError(f"{folder} is not a course: it has no projects/NAME/project.toml.")
    return folder.resolve()


def layers(course: Path) -> list[Path]:
    """Where page templates and the workbook's text are looked for: the course, then the one with the engine."""
    stock = next((place for place in _usual_places() if (place / "handout" / "workbook.md").is_file()), course)
    return list(dict.fromkeys([course, stock]))


def shared_file(course: Path, name: str) -> Path:
    return next((layer / name for layer in layers(course) if (layer / name).is_file()), course / name)


def _usual_places() -> list[Path]:
    package, here = Path(__file__).resolve().parent, Path.cwd()
    return [package.parent / INSTALLED_COURSE, package.parents[1], here, *here.parents, Path(sys.prefix).parent]


def projects(course: Path) -> list["Project"]:
    """In the order in which they are taught."""
    return sorted((Project(course, name) for name in project_names(course)), key=lambda one: one.settings.position)


def project_names(course: Path) -> list[str]:
    return sorted(file.parent.name for file in course.glob("projects/*/project.toml"))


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
    def settings(self) -> Settings:
        return _settings(self.folder / "project.toml")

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
def _settings(file: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except ValueError as error:
        raise UsageError(f"{file}: {explain(error) if isinstance(error, ValidationError) else error}") from None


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
