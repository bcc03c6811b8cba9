"""Finding projects and loading their settings, checks and reference."""

import importlib.util
import sys
import threading
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, ValidationError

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
_IMPORTING = threading.Lock()


class Stage(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: str
    module: str
    seconds: float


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
    brief: str
    # What runs a learner's code, and so can change a verdict.
    libraries: tuple[str, ...] = ()
    reviewer_notes: str | None = None
    points: Points = Points()
    task_seconds: float
    limits: Limits = Limits()
    stages: list[Stage]
    criteria: dict[str, Criterion]


class Mistake(BaseModel):
    """`lesson` is a notebook's name and one of its headings, as in "rl-01#Two ways to end"."""

    model_config = ConfigDict(extra="forbid")
    what: str
    hint: str
    lesson: str


def default_course() -> Path:
    """The one that came with the engine. The handout's engine has none, and is used from inside its course."""
    package, here = Path(__file__).resolve().parent, Path.cwd()
    places = (package.parent / INSTALLED_COURSE, package.parents[1], here, *here.parents, Path(sys.prefix).parent)
    if course := next((place for place in places if project_names(place)), None):
        return course
    raise UsageError("There is no course here. Run this inside the course's folder, which holds projects/.")


def project_names(course: Path) -> list[str]:
    return sorted(file.parent.name for file in course.glob("projects/*/project.toml"))


@dataclass(frozen=True)
class Project:
    course: Path
    name: str

    def __post_init__(self) -> None:
        names = project_names(self.course)
        if self.name not in names:
            raise UsageError(f"There is no project named {self.name!r}. The projects are: {', '.join(names)}.")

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
    def probes(self) -> Path:
        return self.folder / "probes"

    @property
    def recording(self) -> Path:
        return self.folder / "checks" / "recorded.json"

    @property
    def reference(self) -> Path:
        folder = self.course / "reference" / self.name
        if not folder.is_dir():
            raise UsageError(f"This needs reference/{self.name}, which only the instructors' copy of the course has.")
        return folder

    @property
    def model_submission(self) -> Path:
        return self.reference / "submission"

    @property
    def settings(self) -> Settings:
        return _settings(self.folder / "project.toml")

    @property
    def mistakes(self) -> dict[str, Mistake]:
        return _mistakes(self.folder / "checks" / "diagnoses" / "mistakes.toml")

    def lesson_link(self, mistake: Mistake) -> str:
        """From the course's folder, with the anchor that Jupyter gives a heading."""
        lesson, _, heading = mistake.lesson.partition("#")
        return f"projects/{self.name}/lessons/{lesson}.ipynb#{heading.replace(' ', '-')}"

    def checks(self, module: str) -> ModuleType:
        return importlib.import_module(f"{_package(self.folder / 'checks').__name__}.{module}")

    def oracle(self) -> ModuleType:
        return _package(self.reference / "oracle")

    def answer_key(self) -> dict[str, Any]:
        return tomllib.loads((self.reference / "answers.toml").read_text("utf-8-sig"))


@cache
def _settings(file: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except ValueError as error:
        raise UsageError(f"{file}: {explain(error) if isinstance(error, ValidationError) else error}") from None


@cache
def _mistakes(file: Path) -> dict[str, Mistake]:
    return {name: Mistake.model_validate(table) for name, table in tomllib.loads(file.read_text("utf-8")).items()}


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
