"""Outcomes by their key. Each is stored as it arrives, so a killed evaluation loses only what was running."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from rlgrade.sandbox.cache import VARIABLE
from rlkit.database import database
from rlkit.outcomes import Outcome

KIND, VERSION, FILE = 0x726C6B65, 1, "episodes.sqlite"
SCHEMA = ["CREATE TABLE outcomes (key TEXT PRIMARY KEY, outcome TEXT NOT NULL) WITHOUT ROWID"]


@dataclass
class Cache:
    connection: sqlite3.Connection

    def known(self, keys: Iterable[str]) -> dict[str, Outcome]:
        rows = (self.connection.execute("SELECT * FROM outcomes WHERE key = ?", [key]).fetchone() for key in keys)
        return {key: json.loads(outcome) for key, outcome in filter(None, rows)}

    def keep(self, key: str, outcome: Outcome) -> None:
        self.connection.execute("INSERT OR IGNORE INTO outcomes VALUES (?, ?)", [key, json.dumps(outcome)])


def default_file() -> Path | None:
    folder = os.environ.get(VARIABLE, user_cache_path("rlgrade", appauthor=False))
    return Path(folder, FILE) if folder else None


@contextmanager
def open_cache(file: Path | None) -> Iterator[Cache]:
    with database(file, "a cache of episodes", KIND, VERSION, SCHEMA) as connection:
        yield Cache(connection)
