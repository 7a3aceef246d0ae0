"""A SQLite file that is private, keeps what it acknowledges, and lets its writers take turns."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError, OperationalError

WAIT_SECONDS = 10  # for a lock

# Closing any handle on a file drops the process's locks on it, so none is taken while the file is being created.
_creating = threading.Lock()


class SQLite:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._writer = threading.Lock()
        # Connecting is cheap, and a pooled connection would go on reading a file that has been replaced.
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool, hide_parameters=True)

    def is_missing(self) -> bool:
        return not self._file.exists()

    def forbids_writing(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_READONLY")

    @contextmanager
    def transaction(self, connection: Connection, *, migrating: bool = False) -> Iterator[None]:
        """Writers exclude each other, so a migration needs no lock of its own."""
        deadline = time.monotonic() + WAIT_SECONDS
        if not self._writer.acquire(timeout=WAIT_SECONDS):
            raise TimeoutError("database is locked")
        try:
            with connection.begin():
                _lock(connection, deadline)
                yield
        finally:
            self._writer.release()

    def _connect(self) -> sqlite3.Connection:
        # SQLite would create a file that everyone can read. It gives its journal the file's permissions.
        with _creating, suppress(FileExistsError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.touch(mode=0o600, exist_ok=False)
        uri = f"{self._file.as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, uri=True, timeout=WAIT_SECONDS, isolation_level=None)
        # The journal stays a rollback journal: WAL is reported to corrupt under concurrent use before SQLite 3.51.3.
        # EXTRA also syncs the journal's removal, which is the moment of commit.
        connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")
        return connection


def _lock(connection: Connection, deadline: float) -> None:
    """Take the write lock now; a plain BEGIN takes it at the first write, when it is too late to wait.

    SQLite's own waiting backs off, so that newcomers starve whoever has waited longest. Short waits keep it even.
    """
    connection.exec_driver_sql("PRAGMA busy_timeout = 3")
    while True:
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            break
        except OperationalError as error:
            if getattr(error.orig, "sqlite_errorname", "") != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000:.0f}")
