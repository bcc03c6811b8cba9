"""The registry's database. Rows are only ever added, each by one statement, so a kill leaves all or nothing."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rlbase.errors import UsageError
from rlkit.database import database

from .protocols import Record, sha256

KIND, VERSION, FILE = 0x726C6B72, 1, "registry.sqlite"
TABLES = {
    "records": "id INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL, content BLOB NOT NULL, sha256 TEXT",
    "uses": "id INTEGER PRIMARY KEY, entry TEXT NOT NULL",
    "decisions": "id INTEGER PRIMARY KEY, candidate TEXT, seeds TEXT, verdict TEXT, at TEXT, content BLOB, sha256 TEXT",
    "moves": "version INTEGER PRIMARY KEY, action TEXT, artifact TEXT NOT NULL, decision INTEGER, reason TEXT, at TEXT",
}
SCHEMA = [
    *(f"CREATE TABLE {table} ({columns})" for table, columns in TABLES.items()),
    "CREATE INDEX decisions_by_candidate ON decisions (candidate, seeds)",
    *(
        f"CREATE TRIGGER no_{verb}_of_{table} BEFORE {verb} ON {table} BEGIN SELECT RAISE(ABORT, 'written once'); END"
        for table in TABLES
        for verb in ("update", "delete")
    ),
]


class Refused(Exception):
    """The registry will not do this, and nothing has moved."""


@dataclass
class Ledger:
    connection: sqlite3.Connection

    def create(self, name: str, content: bytes) -> bool:
        row = [name, content, sha256(content)]
        return self.connection.execute("INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?)", row).rowcount == 1

    def read(self, name: str) -> bytes | None:
        row = self.connection.execute("SELECT content, sha256 FROM records WHERE name = ?", [name]).fetchone()
        return _intact(f"The record {name}", *row) if row else None

    def under(self, prefix: str) -> dict[str, bytes]:
        """Oldest first."""
        query = "SELECT name, content, sha256 FROM records WHERE name >= ?1 AND name < ?1 || char(1114111) ORDER BY id"
        return {name: _intact(f"The record {name}", *row) for name, *row in self.connection.execute(query, [prefix])}

    def check(self) -> None:
        """SQLite's own structure, and every record."""
        if (found := self.connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise Refused(f"{FILE} is damaged: {found}.")
        self.under("")

    def add_use(self, entry: Record) -> list[Record]:
        """Returns the uses before it."""
        number = self.connection.execute("INSERT INTO uses VALUES (NULL, ?)", [json.dumps(entry)]).lastrowid
        return [
            json.loads(text) for (text,) in self.connection.execute("SELECT entry FROM uses WHERE id < ?", [number])
        ]

    def add_decision(self, record: Record, content: bytes) -> int:
        row = [record["candidate"], record["seeds"], record["decision"], record["decided_at"], content, sha256(content)]
        return self.connection.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def decision(self, number: int) -> bytes:
        row = self.connection.execute("SELECT content, sha256 FROM decisions WHERE id = ?", [number]).fetchone()
        if not row:
            raise UsageError(f"There is no decision {number}.")
        return _intact(f"Decision {number}", *row)

    def latest_decision(self, candidate: str) -> int | None:
        query = "SELECT max(id) FROM decisions WHERE candidate = ? AND seeds = 'acceptance'"
        return self.connection.execute(query, [candidate]).fetchone()[0] or None

    def decisions(self, limit: int = -1) -> list[Record]:
        columns = "id AS number, candidate, seeds, verdict AS decision, at"
        return self._rows(f"SELECT {columns} FROM decisions ORDER BY id DESC LIMIT ?", limit)

    def moves(self, limit: int = -1) -> list[Record]:
        return self._rows("SELECT * FROM moves ORDER BY version DESC LIMIT ?", limit)

    def _rows(self, query: str, limit: int) -> list[Record]:
        cursor = self.connection.execute(query, [limit])
        return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor][::-1]


@dataclass
class Reference:
    """What is deployed: the last move. The other fields are what a move through it will say of itself."""

    ledger: Ledger
    action: str = "promote"
    decision: int | None = None
    reason: str = ""

    def read(self) -> tuple[int, str | None]:
        return next(((move["version"], move["artifact"]) for move in self.ledger.moves(1)), (0, None))

    def swap(self, version: int, artifact: str) -> bool:
        query = (
            "INSERT INTO moves SELECT ?1 + 1, ?2, ?3, ?4, ?5, ?6 WHERE ?1 = (SELECT ifnull(max(version), 0) FROM moves)"
        )
        row = [version, self.action, artifact, self.decision, self.reason, now()]
        return self.ledger.connection.execute(query, row).rowcount == 1


def _intact(what: str, content: object, digest: str) -> bytes:
    if not isinstance(content, bytes) or sha256(content) != digest:
        raise Refused(f"{what} is damaged: it is not what was recorded.")
    return content


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def open_ledger(folder: Path, create: bool) -> Iterator[Ledger]:
    # SQLite would take an emptied file for a new one, and the history would seem never to have been.
    if (folder / "artifacts").is_dir() and not ((folder / FILE).is_file() and (folder / FILE).stat().st_size):
        raise UsageError(f"{folder} has artifacts, but its {FILE} is missing or empty. Restore it from a backup.")
    if not (create or (folder / FILE).is_file()):
        raise UsageError(f"{folder} is not a registry. `freeze` starts one, and --registry DIR names another.")
    with database(folder / FILE, "a registry", KIND, VERSION, SCHEMA) as connection:
        yield Ledger(connection)
