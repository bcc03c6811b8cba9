"""`check --watch`: checking again after every save, with workers that were started while the learner typed."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from rlbase.errors import UsageError
from rlbase.formats import printable
from rlgrade.course import Project
from rlgrade.judge.launch import SpareWorker
from rlgrade.learner.checking import most_workers

POLL_SECONDS = 0.05
# PyTorch imports this when the first optimiser is made, which takes about as long as importing PyTorch.
IMPORTED_LATER = {"torch": ["torch._dynamo"]}


def keep_checking(project: Project, file: Path, spare: SpareWorker, once: Callable[[list[SpareWorker]], int]) -> int:
    """Call `once` after every change to the learner's files, until Ctrl-C. Returns its last exit code.

    `once` is given the spare workers for its round, of which `spare` is the first.
    """
    count = most_workers() if project.settings.independent_checks else 1
    libraries = project.settings.libraries
    preload = [module for library in libraries for module in (library, *IMPORTED_LATER.get(library, ()))]
    code = 1
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        spares = [spare, *(stack.enter_context(closing(SpareWorker())) for _ in range(count - 1))]
        while True:
            checked = _state(file)
            # A module that is imported already would hide a learner's file of that name, unlike at grading.
            if {path.stem for path in checked} & sys.stdlib_module_names:
                for one in spares:
                    one.close()
            try:
                code = once(spares)
            except UsageError as error:
                print(error)
                code = 2
            for one in spares:
                one.prepare(project.probes, preload)
            print(f"Watching {printable(str(file.parent.resolve()))} for changes. Ctrl-C stops.\n", flush=True)
            _wait_for_a_save(file, checked)
    return code


def python_files(folder: Path) -> list[Path]:
    """Return the Python files in a learner's folder, and in the folders directly inside it."""
    return [path for pattern in ("*.py", "[!.]*/*.py") for path in folder.glob(pattern) if path.is_file()]


def _wait_for_a_save(file: Path, checked: dict[Path, tuple[int, int]]) -> None:
    """Return once the files differ from `checked` and have stopped changing. Polling works on network drives too."""
    while (latest := _state(file)) == checked:
        time.sleep(POLL_SECONDS)
    while latest != checked:
        time.sleep(POLL_SECONDS)
        checked, latest = latest, _state(file)


def _state(file: Path) -> dict[Path, tuple[int, int]]:
    """Return the time and the size of each file that a check may read as code."""
    found = {}
    for path in [file, *python_files(file.parent), *file.parent.glob("*.ipynb")]:
        with suppress(OSError):  # An editor may be replacing it.
            found[path] = path.stat().st_mtime_ns, path.stat().st_size
    return found
