"""Connections, transactions and migrations on either database, and one error for every way that they fail."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from leastwise.errors import LeastwiseError

WAIT_SECONDS = 10  # for another writer's lock

# SQLite's plain BEGIN locks at the first write, when it is too late to wait for a turn.
_BEGIN_SQLITE = "BEGIN IMMEDIATE"
# The last setting frees a name whose lock is held by a replica that has dropped off the network.
_BEGIN_POSTGRESQL = (
    f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'; SET LOCAL synchronous_commit = on; "
    "SET LOCAL idle_in_transaction_session_timeout = '5min'"
)

# Alembic keeps its context in module globals.
_migrating = threading.Lock()
_log = logging.getLogger("leastwise.store")


class Database:
    """A database that is created or migrated on first use, and looked over again after a failure."""

    def __init__(self, location: Path | str) -> None:
        self._file = location if isinstance(location, Path) else None
        self._migrated = False
        self._engine = _sqlite(location) if isinstance(location, Path) else _postgresql(location)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection on which each statement sees all that was committed before it."""
        with self._failing_cleanly():
            self._migrate()
            with self._engine.connect() as connection:
                yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk once the block has ended."""
        with self.reading() as connection, self._transaction(connection):
            yield connection

    @contextmanager
    def _transaction(self, connection: Connection) -> Iterator[None]:
        if self._file is None:
            connection.execution_options(isolation_level="READ COMMITTED")
        with connection.begin():
            connection.exec_driver_sql(_BEGIN_POSTGRESQL if self._file is None else _BEGIN_SQLITE)
            yield

    def _migrate(self) -> None:
        if self._migrated and (self._file is None or self._file.exists()):
            return
        if self._file is not None:
            with _migrating:
                _create_privately(self._file)
        with self._engine.connect() as connection, _migrating, self._transaction(connection):
            if self._file is None:
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('leastwise_schema'))")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "leastwise.store:migrations")
            command.upgrade(config, "head")
        self._migrated = True

    @contextmanager
    def _failing_cleanly(self) -> Iterator[None]:
        try:
            yield
        except CommandError as error:
            detail = "The database was migrated by a later release of Leastwise. Upgrade to that release."
            raise LeastwiseError("storage_unavailable", detail) from error
        except (SQLAlchemyError, OSError) as error:
            # What comes back may be another database, such as a restored or an empty one.
            self._migrated = False
            cause = getattr(error, "orig", None) or error
            # The cause may name hosts and users, so it is for the operator. Its later lines may quote a row.
            _log.error("The model database failed: %s", str(cause).partition("\n")[0])
            detail = (
                "The model database is unreachable, busy or out of space; the log has the cause. "
                "What was stored before is unharmed. Try again shortly."
            )
            raise LeastwiseError("storage_unavailable", detail) from error


def _create_privately(file: Path) -> None:
    # SQLite would let everyone read the file. It gives its journal the file's permissions.
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)


def _connect(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, timeout=WAIT_SECONDS, isolation_level=None)
    # The journal stays a rollback journal: WAL is reported to corrupt under concurrent writers before SQLite 3.51.3.
    # EXTRA also syncs the journal's removal, which is the moment of commit.
    connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")
    return connection


def _sqlite(file: Path) -> Engine:
    # Connecting is cheap, and a pooled connection would go on reading a file that has been replaced.
    return create_engine("sqlite://", creator=partial(_connect, file), poolclass=NullPool, hide_parameters=True)


def _postgresql(url: str) -> Engine:
    try:
        from leastwise.store.postgresql import engine
    except ImportError as error:
        detail = "PostgreSQL needs the psycopg driver. Install Leastwise with its `postgres` extra."
        raise LeastwiseError("storage_unavailable", detail) from error
    return engine(url)
