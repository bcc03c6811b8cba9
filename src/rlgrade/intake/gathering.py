"""Bringing into the work's folder what lies elsewhere in an attempt, such as a report uploaded beside the zip."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rlgrade.course import SUBMISSION_FILES, Project
from rlgrade.intake.completeness import completeness
from rlgrade.intake.home import is_own
from rlgrade.intake.names import fits, is_notebook
from rlgrade.intake.nodes import Node

MAX_ADDED = 5


@dataclass
class Gathering:
    """Adds files from elsewhere in an attempt to those in `home`, the folder that holds the work.

    `chosen` gives the path of each file of the work, by its name there, and `gather` adds to it. `in_use` has every
    file but the untouched templates. A file that is added beside one of its kind gets a name of its own, and `assemble`
    chooses between them.
    """

    project: Project
    home: PurePosixPath
    in_use: dict[PurePosixPath, Node]
    chosen: dict[str, PurePosixPath]
    notes: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)

    def gather(self) -> None:
        """Add the expected files that lie elsewhere, and the notebooks in the folders above `home`."""
        elsewhere = [path for path in self.in_use if path.parent != self.home and is_own(path, self.project)]
        for file in SUBMISSION_FILES:
            fitting = [path for path in elsewhere if fits(path.name, file)]
            for path in fitting[:MAX_ADDED]:
                self._consider(file, path)
        for path in elsewhere:
            if is_notebook(path.name) and path.parent in self.home.parents:
                if path.name not in self.chosen:
                    self.chosen[path.name] = path
                elif self.in_use[path].read() != self.in_use[self.chosen[path.name]].read():
                    self._add_as_rival(path.name, path)

    def _consider(self, file: str, path: PurePosixPath) -> None:
        """Add `path`, which is named like `file`, unless it is a copy, holds no work or is another folder's code."""
        inside = [other for name, other in self.chosen.items() if fits(name, file) and other in self.in_use]
        content = self.in_use[path].read()
        if not inside:
            self.chosen[path.name] = path
        elif any(self.in_use[other].read() == content for other in inside[:MAX_ADDED]):
            return
        elif not completeness(self.project, file, content):
            self.guesses.append(f"{path} is not used, though it could be {file}.")
            return
        elif _is_zipped(self.home) and not _is_zipped(path):
            # A file that was uploaded beside a zip is most likely a correction. The expected name wins a tie.
            if self.chosen.get(file) in self.in_use:
                self._add_as_rival(file, self.chosen[file])
            self.chosen[file] = path
        elif file in self.project.code_files:
            return  # Code goes with its own helpers, and its folder has been chosen.
        else:
            self._add_as_rival(file, path)
        self.notes.append(f"{path} was added to it.")

    def _add_as_rival(self, name: str, path: PurePosixPath) -> None:
        """Add `path` under a name such as "report (from old).md", so that it competes with the file `name`."""
        stem, _, extension = name.partition(".")
        origin = " ".join(path.parent.parts)[:80] or "outside"
        self.chosen[f"{stem} (from {origin}).{extension}"] = path


def _is_zipped(path: PurePosixPath) -> bool:
    return any(part.lower().endswith(".zip") for part in path.parts)
