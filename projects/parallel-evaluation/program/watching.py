"""Answering each update that a trainer drops in a folder. An update is whole when its weights match its manifest."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rlbase.errors import UsageError
from rlbase.files import save
from rlbase.formats import Text, Versioned, printable
from rlkit.evaluation import Evaluator
from rlkit.network import MANIFEST, WEIGHTS
from rlkit.policy import load_policy

from . import page

LOOK_SECONDS = 0.2
# A trainer that waits for an answer has to learn that none will come.
PATIENCE_SECONDS = 30
REFUSAL = "refusal.json"
State = list[tuple[int, int, int] | None]


class Refusal(Versioned):
    problem: Text


@dataclass
class Watcher:
    course: Path
    folder: Path
    evaluator: Evaluator
    handled: dict[Path, State] = field(default_factory=dict)
    unreadable: dict[Path, tuple[State, float]] = field(default_factory=dict)

    def run(self, once: bool) -> int:
        """After a restart each update is answered again, from the cache unless an option has changed."""
        if any(_state(self.folder)):
            raise UsageError(f"{self.folder} is itself a policy. Watch the folder that has a folder for each update.")
        if once:
            self._look_at_all(0)
            if not self.handled:
                print(printable(f"{self.folder} holds no updates."))
            return 2 * any(not (update / page.ANSWER).is_file() for update in self.handled)
        self.folder.mkdir(parents=True, exist_ok=True)
        with suppress(KeyboardInterrupt):
            print(printable(f"Watching {self.folder.resolve()} for updates. Ctrl-C stops."), flush=True)
            while True:
                self._look_at_all(PATIENCE_SECONDS)
                time.sleep(LOOK_SECONDS)
        return 0

    def _look_at_all(self, patience: float) -> None:
        for update in sorted(self.folder.iterdir(), key=lambda path: (len(path.name), path.name)):
            if not update.name.startswith(".") and any(state := _state(update)):
                try:
                    self._look_at(update, state, patience)
                except OSError as error:  # Its trainer may have removed it, or left it read-only.
                    self.handled[update] = state
                    print(printable(f"{update.name} cannot be answered: {error}"), flush=True)

    def _look_at(self, update: Path, state: State, patience: float) -> None:
        if self.handled.get(update) == state:
            return
        if self.handled.pop(update, None):  # It was written over, and these speak of another policy.
            _remove(update, page.ANSWER, page.PAGE, REFUSAL)
        since = self.unreadable.get(update)
        if since and since[0] == state and time.monotonic() - since[1] < patience:
            return
        try:
            policy = load_policy(update)
        except (UsageError, OSError) as error:
            if patience and not (since and since[0] == state):
                self.unreadable[update] = state, time.monotonic()
            else:
                self._refuse(update, state, str(error))
            return
        _remove(update, REFUSAL)
        try:
            answer = self.evaluator.answer(policy)
        except UsageError as error:
            self._refuse(update, state, str(error))
            return
        if _state(update) == state:
            page.write(self.course, update, self.evaluator.model, answer)
            self.handled[update] = state
            print(printable(f"{update.name}: {page.headline(answer)}"), flush=True)

    def _refuse(self, update: Path, state: State, problem: str) -> None:
        if _state(update) == state:
            _remove(update, page.ANSWER, page.PAGE)
            save(update / REFUSAL, Refusal(problem=problem))
            self.handled[update] = state
            print(printable(f"{update.name} is refused: {problem}"), flush=True)


def _state(update: Path) -> State:
    def of(file: Path) -> tuple[int, int, int] | None:
        with suppress(OSError):
            found = file.stat()
            return found.st_ino, found.st_size, found.st_mtime_ns
        return None

    return [of(update / MANIFEST), of(update / WEIGHTS)]


def _remove(update: Path, *names: str) -> None:
    for name in names:
        (update / name).unlink(missing_ok=True)
