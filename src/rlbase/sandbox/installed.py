"""Finding installed code that a sandbox has to hide, wherever a confined process could otherwise read it."""

import os
import site
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# The folder in which a wheel installs the course, with its reference.
INSTALLED_COURSE = "rlgrade_course"
# The package that solves the course's exercises for rlkit's tools.
KIT_RULES = "rlkit.rules"


def installed_copies(modules: Iterable[str]) -> list[Path]:
    """Return every installed folder and file of these modules, bytecode too, and not only the copy that is in use."""
    names_by_package: dict[str, set[str]] = {}
    for module in modules:
        package, _, name = module.rpartition(".")
        names_by_package.setdefault(package, set()).add(name)
    copies = []
    for root in _package_folders():
        for package, names in names_by_package.items():
            folder = root.joinpath(*package.split("."))
            copies += _entries(folder, names) + _entries(folder / "__pycache__", names)
    return copies


def _package_folders() -> set[Path]:
    """Return the folders that this Python imports from, and those of other Pythons among the system's libraries."""
    folders = {*site.getsitepackages([sys.prefix, sys.base_prefix]), site.getusersitepackages(), *sys.path}
    found = {Path(folder) for folder in folders if Path(folder).is_absolute()}
    for libraries in ("/usr/lib", "/usr/lib64", Path(sys.base_prefix, "lib")):
        found.update(Path(libraries).glob("python*/*-packages"))
    return found


def _entries(folder: Path, names: set[str]) -> list[Path]:
    """Return the entries of a folder that have one of these names, with or without a suffix."""
    with suppress(OSError):
        return [folder / entry for entry in os.listdir(folder) if entry.partition(".")[0] in names]  # noqa: PTH208
    return []
