"""The cache of episodes. Each outcome is stored as it arrives, so a killed evaluation loses only what was running."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from rlbase.sandbox.cache import VARIABLE
from rlkit.database import database, transaction
from rlkit.evaluation.outcomes import Outcome, is_settled

FILE = "episodes.sqlite"
KIND = 0x726C6B65
VERSION = 1
SCHEMA = ["CREATE TABLE outcomes (key TEXT PRIMARY KEY, outcome TEXT NOT NULL) WITHOUT ROWID"]


@dataclass
class Cache:
    """Outcomes of episodes, by their cache keys."""

    connection: sqlite3.Connection

    def known(self, keys: Iterable[str]) -> dict[str, Outcome]:
        """Return the outcomes that are stored under these keys. A damaged row counts as missing."""
        outcomes = {key: self._read(key) for key in keys}
        return {key: outcome for key, outcome in outcomes.items() if outcome}

    def keep(self, key: str, outcome: Outcome) -> None:
        """Store an outcome, unless the key has a sound one. So evaluations that run at once agree."""
        with transaction(self.connection):
            if self._read(key) is None:
                self.connection.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", [key, json.dumps(outcome)])

    def _read(self, key: str) -> Outcome | None:
        row = self.connection.execute("SELECT CAST(outcome AS BLOB) FROM outcomes WHERE key = ?", [key]).fetchone()
        try:
            outcome = json.loads(row[0]) if row else None
        except (ValueError, RecursionError):
            return None
        return outcome if is_settled(outcome) else None


def default_file() -> Path | None:
    """Return the user's cache file, or None if an empty RLGRADE_CACHE has turned caching off."""
    folder = os.environ.get(VARIABLE, user_cache_path("rlgrade", appauthor=False))
    return Path(folder, FILE) if folder else None


@contextmanager
def open_cache(file: Path | None) -> Iterator[Cache]:
    """Open the cache in `file`, and create it if need be. Without a file, nothing is kept after the block."""
    with database(file, "a cache of episodes", KIND, VERSION, SCHEMA) as connection:
        yield Cache(connection)
