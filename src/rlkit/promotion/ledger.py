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
from rlkit.promotion.protocol import Record, sha256

FILE = "registry.sqlite"
KIND = 0x726C6B72
VERSION = 1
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
    """The registry will not do what was asked, and what is deployed has not changed."""


@dataclass
class Ledger:
    """The registry's history: named records, uses of the seeds, decisions, and moves of what is deployed."""

    connection: sqlite3.Connection

    def create(self, name: str, content: bytes) -> bool:
        """Store a record unless its name is taken, and return whether it was stored."""
        row = [name, content, sha256(content)]
        return self.connection.execute("INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?)", row).rowcount == 1

    def read(self, name: str) -> bytes | None:
        """Return the record of this name, or None. Raises Refused if it is damaged."""
        row = self.connection.execute("SELECT content, sha256 FROM records WHERE name = ?", [name]).fetchone()
        return _intact(f"The record {name}", *row) if row else None

    def with_prefix(self, prefix: str) -> dict[str, bytes]:
        """Return the records whose names start with `prefix`, oldest first."""
        # char(1114111) is the last character of Unicode. Unlike LIKE, a range can use the index.
        query = "SELECT name, content, sha256 FROM records WHERE name >= ?1 AND name < ?1 || char(1114111) ORDER BY id"
        return {name: _intact(f"The record {name}", *row) for name, *row in self.connection.execute(query, [prefix])}

    def check(self) -> None:
        """Raise Refused if the database's structure or any record is damaged."""
        (found,) = self.connection.execute("PRAGMA integrity_check(1)").fetchone()
        if found != "ok":
            raise Refused(f"{FILE} is damaged: {found}.")
        self.with_prefix("")

    def add_use(self, entry: Record) -> list[Record]:
        """Record that an evaluation has played some seeds, and return the uses before it."""
        number = self.connection.execute("INSERT INTO uses VALUES (NULL, ?)", [json.dumps(entry)]).lastrowid
        earlier = self.connection.execute("SELECT entry FROM uses WHERE id < ?", [number])
        return [json.loads(text) for (text,) in earlier]

    def add_decision(self, record: Record, content: bytes) -> int:
        """Store a decision with `content`, its JSON, and return its number."""
        row = [record["candidate"], record["seeds"], record["decision"], record["decided_at"], content, sha256(content)]
        return self.connection.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def decision(self, number: int) -> bytes:
        """Return the JSON of a decision. Raises Refused if it is damaged."""
        row = self.connection.execute("SELECT content, sha256 FROM decisions WHERE id = ?", [number]).fetchone()
        if not row:
            raise UsageError(f"There is no decision {number}.")
        return _intact(f"Decision {number}", *row)

    def latest_decision(self, candidate: str) -> int | None:
        """Return the number of the candidate's latest decision on the acceptance seeds, or None."""
        query = "SELECT max(id) FROM decisions WHERE candidate = ? AND seeds = 'acceptance'"
        return self.connection.execute(query, [candidate]).fetchone()[0] or None

    def decisions(self, limit: int = -1) -> list[Record]:
        """Return a short summary of each of the last `limit` decisions, oldest first. The default is all."""
        columns = "id AS number, candidate, seeds, verdict AS decision, at"
        return self._rows(f"SELECT {columns} FROM decisions ORDER BY id DESC LIMIT ?", limit)

    def moves(self, limit: int = -1) -> list[Record]:
        """Return the last `limit` promotions and rollbacks, oldest first. The default is all."""
        return self._rows("SELECT * FROM moves ORDER BY version DESC LIMIT ?", limit)

    def _rows(self, query: str, limit: int) -> list[Record]:
        cursor = self.connection.execute(query, [limit])
        columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in reversed(cursor.fetchall())]


@dataclass
class Reference:
    """The pointer to the deployed artifact. `action`, `decision` and `reason` are recorded with a move of it."""

    ledger: Ledger
    action: str = "promote"
    decision: int | None = None
    reason: str = ""

    def read(self) -> tuple[int, str | None]:
        """Return the pointer's version, which counts its moves, and the digest of the deployed artifact."""
        moves = self.ledger.moves(limit=1)
        return (moves[0]["version"], moves[0]["artifact"]) if moves else (0, None)

    def swap(self, version: int, artifact: str) -> bool:
        """Deploy `artifact` if the pointer is still at `version`, in one atomic step. Returns whether it moved."""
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
    """Return the time in UTC, in ISO format."""
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def open_ledger(folder: Path, create: bool) -> Iterator[Ledger]:
    """Open the ledger of the registry in `folder`. With `create`, a new one may be started."""
    # SQLite would take an emptied file for a new one, and the history would seem never to have been.
    file = folder / FILE
    if (folder / "artifacts").is_dir() and not (file.is_file() and file.stat().st_size):
        raise UsageError(f"{folder} has artifacts, but its {FILE} is missing or empty. Restore it from a backup.")
    if not (create or file.is_file()):
        raise UsageError(f"{folder} is not a registry. `freeze` starts one, and --registry DIR names another.")
    with database(file, "a registry", KIND, VERSION, SCHEMA) as connection:
        yield Ledger(connection)
