"""Finding what works on a learner's machine and would not at grading: other packages, other folders, newer syntax."""

import ast
import io
import re
import sys
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import PurePosixPath

from rlbase.source import parse_python
from rlgrade.course import Project
from rlgrade.intake import Submission
from rlgrade.judge.withheld import withheld_modules
from rlgrade.notebooks.magics import UNPARSABLE

OLDEST_PYTHON = (3, 11)
# Spares most submissions a look through every installed package.
SURELY_THERE = {"jax", "matplotlib", "numpy", "rlgrade", "rlgrade_probes", "rlkit", "scipy", "my_model", "assessment"}
_OUTSIDE_PATH = re.compile(r"/(home|Users|content|tmp|mnt|root|kaggle)(/|$)|[A-Z]:[\\/]|~/|\.\.[\\/]")


def foreign_packages(project: Project, submission: Submission) -> dict[str, str]:
    """Return the packages that the graded code imports and the course lacks, each with a file that imports it."""
    own = _own_modules(submission)
    in_template = {name for file in project.template.glob("*.py") for name in _imports(file.read_bytes())}
    known = sys.stdlib_module_names | SURELY_THERE | own | in_template | set(project.settings.libraries)
    found: dict[str, str] = {}
    for file in _graded_modules(project, submission):
        for package in _imports(submission.files[file]):
            if package not in known and package not in _course_modules(project):
                found.setdefault(package, submission.origins.get(file, file))
    return found


def solving_imports(project: Project, submission: Submission) -> dict[str, str]:
    """Return the withheld modules that the graded code imports, each with a file that imports it."""
    withheld = set(withheld_modules(project.folder)) - _own_modules(submission)
    found: dict[str, str] = {}
    for file in _graded_modules(project, submission):
        for name in _imported_names(submission.files[file]):
            for module in withheld:
                if name == module or name.startswith(f"{module}."):
                    found.setdefault(module, submission.origins.get(file, file))
    return found


def warnings(project: Project, submission: Submission) -> list[str]:
    """Return a warning for each thing in the submission that would fail at grading."""
    solvers = solving_imports(project, submission)
    lines = [
        f"{file} imports {module}, which would solve exercises. Code that uses it fails in checks and at grading."
        for module, file in solvers.items()
    ]
    lines += [
        f"{file} imports {package}, which grading does not have. Code that uses it fails there, and in the preview."
        for package, file in foreign_packages(project, submission).items()
        if package not in solvers
    ]
    for file in _graded_modules(project, submission):
        source = submission.files[file]
        if line := _line_with_newer_syntax(source):
            advice = "Rewrite it, unless your instructor's is newer."
            lines.append(f"{submission.place_of(file, line)} has syntax that Python 3.11 lacks. {advice}")
        if line := _line_with_outside_path(source):
            advice = "Grading cannot reach it. Use a path inside your folder, or the module tempfile."
            lines.append(f"{submission.place_of(file, line)} names a path outside your folder. {advice}")
    return lines


def _own_modules(submission: Submission) -> set[str]:
    return {part.removesuffix(".py") for name in submission.files for part in PurePosixPath(name).parts}


def _graded_modules(project: Project, submission: Submission) -> list[str]:
    """The model, the assessment, and the learner's other files that those import, directly or not."""
    modules = [file for file in project.code_files if file in submission.files]
    helpers = [name for name in submission.files if name.endswith(".py")]
    for file in modules:  # The list grows as helpers are found.
        imported = set(_imports(submission.files[file]))
        modules += [
            name for name in helpers if name not in modules and name.split("/")[0].removesuffix(".py") in imported
        ]
    return modules


def _imports(source: bytes) -> list[str]:
    """Return the top-level packages that a file imports."""
    return [name.partition(".")[0] for name in _imported_names(source)]


def _imported_names(source: bytes) -> Iterator[str]:
    """Yield the full dotted name of everything that a file imports, apart from relative imports."""
    with suppress(*UNPARSABLE):
        for node in ast.walk(parse_python(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def _course_modules(project: Project) -> set[str]:
    """The modules of rlgrade's own requirements and the project's libraries, and of all that those require."""
    from packaging.requirements import Requirement

    packages = [_normalised(name) for name in ("rlgrade", *project.settings.libraries)]
    for package in packages:  # The list grows as requirements are found.
        with suppress(metadata.PackageNotFoundError):
            for requirement in map(Requirement, metadata.requires(package) or []):
                is_needed = not requirement.marker or requirement.marker.evaluate({"extra": ""})
                if is_needed and _normalised(requirement.name) not in packages:
                    packages.append(_normalised(requirement.name))
    providers = metadata.packages_distributions()
    return {module for module, names in providers.items() if any(_normalised(name) in packages for name in names)}


def _normalised(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _line_with_outside_path(source: bytes) -> int | None:
    with suppress(*UNPARSABLE):
        for node in ast.walk(parse_python(source)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and _OUTSIDE_PATH.match(node.value):
                return node.lineno
    return None


def _line_with_newer_syntax(source: bytes) -> int | None:
    try:
        parse_python(source)
    except UNPARSABLE:
        return None  # The checks report that.
    try:
        parse_python(source, version=OLDEST_PYTHON)
    except SyntaxError as error:
        return error.lineno
    return _line_with_newer_f_string(source)


def _line_with_newer_f_string(source: bytes) -> int | None:
    """Before 3.12, the braces of an f-string could hold neither its own quotes nor a backslash."""
    quotes: list[str] = []
    for token in tokenize.tokenize(io.BytesIO(source).readline):
        kind = tokenize.tok_name[token.type]
        starts_text = kind in ("STRING", "FSTRING_START")
        if starts_text and quotes and ("\\" in token.string or any(quote in token.string for quote in quotes)):
            return token.start[0]
        if kind == "FSTRING_START":
            quotes.append(token.string.lstrip("fFrR"))
        elif kind == "FSTRING_END":
            quotes.pop()
    return None
