"""Finding and ranking the files that could be graded as each expected file, such as my_model.py."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rlbase.files import Files
from rlgrade.assessment.evidence import Entry, read_evidence
from rlgrade.assessment.protocol import read_table, table_digest
from rlgrade.course import ASSESSMENT, EVIDENCE, MODEL, PROTOCOL, REPORT, Project
from rlgrade.intake.completeness import completeness, functions_defined
from rlgrade.intake.names import fits, is_notebook
from rlgrade.intake.nodes import Refused
from rlgrade.judge.failure import Failure
from rlgrade.notebooks import magics, workbook

MAX_NOTEBOOKS = MAX_COPIES = 20


@dataclass
class Candidate:
    """A handed-in file that could be graded as an expected one.

    `content` is what would be graded. For a notebook that is its extracted code, and `places` gives each line's cell.
    """

    name: str
    content: bytes
    completeness: int
    places: dict[str, str] = field(default_factory=dict)
    from_notebook: bool = False


class Candidates:
    """Finds the candidates among the files of one submission. It reads each notebook once.

    `unreadable` has the cause for each notebook that cannot be read.
    """

    def __init__(self, project: Project, handed_in: Files) -> None:
        self.project = project
        self.handed_in = handed_in
        self.names = sorted(name for name in handed_in if "/" not in name)
        self.notebooks: dict[str, workbook.ExtractedCode] = {}
        self.unreadable: dict[str, str] = {}
        self._evidence: dict[bytes, list[Entry]] = {}
        notebooks = [name for name in self.names if is_notebook(name) or is_export(project, name, handed_in[name])]
        if len(notebooks) > MAX_NOTEBOOKS:
            raise Refused(f"It holds more than the limit of {MAX_NOTEBOOKS} notebooks in one folder.")
        for name in notebooks:
            try:
                cells = workbook.cells_of(name, handed_in[name])
                self.notebooks[name] = workbook.extract(project, name, cells, beside=handed_in)
            except ValueError as error:
                self.unreadable[name] = str(error)

    def has_only_exact_name(self, file: str) -> bool:
        """Return whether the one file with a fitting name is `file` itself, and can be graded as it is."""
        return [name for name in self.names if fits(name, file)] == [file] and file not in self.notebooks

    def named_like(self, file: str, chosen: Files) -> list[Candidate]:
        """Return the files called `file` or a variation of it, the best first. `chosen` is what is graded so far."""
        names = [name for name in self.names if fits(name, file)]
        if len(set(names) - {file}) > MAX_COPIES:
            raise Refused(f"It holds more than the limit of {MAX_COPIES} files that could be {file}.")
        return self._best_first(file, [self._candidate(file, name) for name in names], chosen)

    def named_otherwise(self, file: str, chosen: Files) -> list[Candidate]:
        """Return the notebooks and other files whose content does the work of `file`, the best first."""
        found = [self._candidate(file, name) for name, one in self.notebooks.items() if file in one.files]
        found += [self._candidate(file, name) for name in self._others(file) if self._does_the_work(file, name)]
        return self._best_first(file, [one for one in found if not fits(one.name, file)], chosen)

    def _others(self, file: str) -> list[str]:
        """Return the files of the same type as `file` that are neither notebooks nor named like an expected file."""
        suffixes = {MODEL: (".py",), ASSESSMENT: (".py",), REPORT: (".md", ".txt")}.get(file, ())
        names = [name for name in self.names if PurePosixPath(name).suffix.lower() in suffixes]
        taken = [name for name in names if any(fits(name, other) for other in self.project.files)]
        return [name for name in names if name not in taken and name not in self.notebooks][:MAX_COPIES]

    def _does_the_work(self, file: str, name: str) -> bool:
        """Return whether the content of `name` answers enough of the template to be taken for `file`."""
        if file == REPORT:
            return completeness(self.project, file, self.handed_in[name]) > 0
        defined = functions_defined(self.project, file, self.handed_in[name])
        if file == MODEL:
            return defined > 0
        # Tasks have everyday names, such as `gradient`, which a helper can share by chance. So most have to be there.
        return 2 * defined > len(workbook.to_write(self.project, file))

    def _candidate(self, file: str, name: str) -> Candidate:
        if (notebook := self.notebooks.get(name)) is None:
            return Candidate(name, self.handed_in[name], completeness(self.project, file, self.handed_in[name]))
        content = notebook.files.get(file, b"")
        places = notebook.places_of(file)
        return Candidate(name, content, completeness(self.project, file, content), places, from_notebook=True)

    def _best_first(self, file: str, candidates: list[Candidate], chosen: Files) -> list[Candidate]:
        """Sort candidates: first by completeness, then by fit with the evidence, then by having the expected name."""

        def rank(candidate: Candidate) -> tuple[int, ...]:
            fresh = self._fresh_tasks(file, candidate, chosen)
            if file == EVIDENCE:  # Stale evidence earns nothing, however much of it there is.
                return fresh, candidate.completeness, candidate.name == file
            has_expected_name = candidate.name in (file, workbook.WORKBOOK)
            is_template = candidate.content.split() == self._template(file).split()
            whole_notebook = self._notebook_completeness(candidate.name)
            return candidate.completeness, not is_template, whole_notebook, fresh, has_expected_name

        # The sort is stable, so of equals the last name wins, as "copy (2)" does over "copy (1)".
        return sorted(candidates, key=rank)[::-1] if len(candidates) > 1 else candidates

    def _template(self, file: str) -> bytes:
        path = self.project.template / file
        return path.read_bytes() if path.is_file() else b""

    def _notebook_completeness(self, name: str) -> int:
        files = self.notebooks[name].files if name in self.notebooks else {}
        return sum(completeness(self.project, file, content) for file, content in files.items())

    def _fresh_tasks(self, file: str, candidate: Candidate, chosen: Files) -> int:
        """Count the tasks whose evidence was made from this candidate or, if it is the evidence, from `chosen`."""
        if file == EVIDENCE:
            return sum(not entry.changed_code(chosen) for entry in self._entries(candidate.content))
        evidence = [self.handed_in[name] for name in self.names if fits(name, EVIDENCE)][:MAX_COPIES]
        entries = [entry for content in evidence for entry in self._entries(content)]
        if file == PROTOCOL:
            tables = self._table_digests(candidate.content)
            return sum(entry.protocol in tables and not entry.changed_code(chosen) for entry in entries)
        return sum(entry.was_made_from(file, candidate.content) for entry in entries)

    def _table_digests(self, protocol: bytes) -> set[str]:
        digests = set()
        for name in self.project.settings.criteria:
            with suppress(Failure):
                digests.add(table_digest(read_table({PROTOCOL: protocol}, name)))
        return digests

    def _entries(self, content: bytes) -> list[Entry]:
        """Return the tasks' entries in an evidence file, or none if it cannot be read. Each is parsed once."""
        if content not in self._evidence:
            self._evidence[content] = []
            with suppress(Failure):
                evidence = read_evidence({EVIDENCE: content}, self.project.name)
                self._evidence[content] = list(filter(None, map(evidence.entry, self.project.settings.criteria)))
        return self._evidence[content]


def is_export(project: Project, name: str, content: bytes) -> bool:
    """Return whether a script is a whole notebook saved as Python, to be read as the notebook would be."""
    if not name.lower().endswith(".py") or len(content) > workbook.MAX_CODE_KB * 1024:
        return False
    script = content.decode("utf-8-sig", "replace")  # Only searched. What is graded is decoded strictly.
    if magics.has_magics(script):
        return any(functions_defined(project, file, content) for file in project.code_files)
    is_whole = magics.has_cell_marks(script) and name not in project.code_files
    return is_whole and all(functions_defined(project, file, content) for file in project.code_files)
