"""SQLite files that record their kind and the version of their format."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rlbase.errors import GraderError, UsageError

BUSY_SECONDS = 60


@contextmanager
def database(file: Path | None, what: str, kind: int, version: int, schema: list[str]) -> Iterator[sqlite3.Connection]:
    """Open a database, and create its tables if it is new. Without a file, it lives in memory.

    A file with another `kind` (SQLite's application_id) or `version` is refused. `what` names it in the message.
    """
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(file or ":memory:", timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            if _is_empty(connection):
                _create(connection, [*schema, f"PRAGMA application_id = {kind}", f"PRAGMA user_version = {version}"])
            (found_kind,) = connection.execute("PRAGMA application_id").fetchone()
            (found_version,) = connection.execute("PRAGMA user_version").fetchone()
            if found_kind != kind:
                raise UsageError(f"{file} is not {what}. It was left as it is.")
            if found_version != version:
                raise UsageError(f"{file} has version {found_version} of its format, and this rlgrade reads {version}.")
            yield connection
    except sqlite3.DatabaseError as error:
        message = f"{file} cannot be used as {what}: {error}."
        # A full disk or a lock that is held too long is not the user's doing. A wrong path or a wrong file is.
        if isinstance(error, sqlite3.OperationalError) and "unable to open" not in str(error):
            raise GraderError(message) from None
        raise UsageError(message) from None


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Run a block as one transaction. It takes the write lock at once, so what it reads holds until it writes."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _create(connection: sqlite3.Connection, statements: list[str]) -> None:
    with transaction(connection):
        if _is_empty(connection):  # Another process may have got there first.
            for statement in statements:
                connection.execute(statement)


def _is_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchone()
