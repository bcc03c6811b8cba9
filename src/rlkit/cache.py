"""Outcomes by their key. Each is stored as it arrives, so a killed evaluation loses only what was running."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from rlbase.sandbox.cache import VARIABLE
from rlkit.database import database, transaction
from rlkit.outcomes import Outcome, is_settled

KIND, VERSION, FILE = 0x726C6B65, 1, "episodes.sqlite"
SCHEMA = ["CREATE TABLE outcomes (key TEXT PRIMARY KEY, outcome TEXT NOT NULL) WITHOUT ROWID"]


@dataclass
class Cache:
    connection: sqlite3.Connection

    def known(self, keys: Iterable[str]) -> dict[str, Outcome]:
        """The outcomes that are stored under these keys. A row that cannot be trusted counts as missing."""
        return {key: outcome for key in keys if (outcome := self._read(key))}

    def keep(self, key: str, outcome: Outcome) -> None:
        """The first sound outcome under a key stays, so that evaluations which run at once agree."""
        with transaction(self.connection):
            if self._read(key) is None:
                self.connection.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", [key, json.dumps(outcome)])

    def _read(self, key: str) -> Outcome | None:
        row = self.connection.execute("SELECT CAST(outcome AS BLOB) FROM outcomes WHERE key = ?", [key]).fetchone()
        with suppress(ValueError, RecursionError):
            if row and is_settled(outcome := json.loads(row[0])):
                return dict(outcome)
        return None


def default_file() -> Path | None:
    folder = os.environ.get(VARIABLE, user_cache_path("rlgrade", appauthor=False))
    return Path(folder, FILE) if folder else None


@contextmanager
def open_cache(file: Path | None) -> Iterator[Cache]:
    with database(file, "a cache of episodes", KIND, VERSION, SCHEMA) as connection:
        yield Cache(connection)
