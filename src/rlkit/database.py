"""A SQLite file that says what it is, and in which version."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rlbase.errors import GraderError, UsageError

BUSY_SECONDS = 60


@contextmanager
def database(file: Path | None, what: str, kind: int, version: int, schema: list[str]) -> Iterator[sqlite3.Connection]:
    """Makes the tables if the file is new. Without a file, they last as long as the block."""
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(file or ":memory:", timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            if _is_empty(connection):
                with transaction(connection):
                    marks = [f"PRAGMA application_id = {kind}", f"PRAGMA user_version = {version}"]
                    for statement in [*schema, *marks] if _is_empty(connection) else []:
                        connection.execute(statement)
            found = [connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")]
            if found[0] != kind:
                raise UsageError(f"{file} is not {what}. It was left as it is.")
            if found[1] != version:
                raise UsageError(f"{file} has version {found[1]} of its format, and this rlgrade reads {version}.")
            yield connection
    except sqlite3.DatabaseError as error:
        ours = isinstance(error, sqlite3.OperationalError) and "unable to open" not in str(error)
        raise (GraderError if ours else UsageError)(f"{file} cannot be used as {what}: {error}.") from None


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Writers take turns from the start, so that what one reads still holds when it writes."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _is_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchone()
