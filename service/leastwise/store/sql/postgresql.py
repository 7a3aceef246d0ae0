"""PostgreSQL, with connections that give up on a server that has gone silent."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine
from sqlalchemy.exc import DBAPIError

from leastwise.errors import LeastwiseError

ANSWER_SECONDS = 15  # longer than the wait for a lock, which the server ends by itself

_DEFAULTS = {"application_name": "leastwise", "client_encoding": "utf8", "connect_timeout": 3}
# The last of these frees a name whose lock is held by a replica that has dropped off the network.
_SETTINGS = (
    "SET LOCAL lock_timeout = '10s'; SET LOCAL synchronous_commit = on; "
    "SET LOCAL idle_in_transaction_session_timeout = '5min'"
)


class _ImpatientConnection(psycopg.Connection[Any]):
    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        # The server's own timeouts are no help when it is frozen or has dropped off the network.
        try:
            return super().wait(gen, interval, ANSWER_SECONDS if timeout is None else timeout)
        except psycopg.OperationalError:
            self.close()
            raise


class PostgreSQL:
    def __init__(self, url: str) -> None:
        try:
            parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            # libpq's own message quotes the URL, with its password.
            detail = "LEASTWISE_DATABASE_URL is not a URL that PostgreSQL reads. Percent-encode signs in the password."
            raise LeastwiseError("storage_unavailable", detail) from None
        self.engine = create_engine(
            "postgresql+psycopg://",
            # Nothing may outlast a transaction, such as a prepared statement: PgBouncer runs the next one elsewhere.
            creator=partial(_ImpatientConnection.connect, prepare_threshold=None, **parameters),
            isolation_level="AUTOCOMMIT",
            pool_pre_ping=True,
            pool_size=8,
            pool_timeout=ANSWER_SECONDS,
            hide_parameters=True,
        )

    def is_missing(self) -> bool:
        return False

    def forbids_writing(self, error: DBAPIError) -> bool:
        return isinstance(error.orig, psycopg.errors.ReadOnlySqlTransaction | psycopg.errors.InsufficientPrivilege)

    @contextmanager
    def transaction(self, connection: Connection, *, migrating: bool = False) -> Iterator[None]:
        with connection.execution_options(isolation_level="READ COMMITTED").begin():
            connection.exec_driver_sql(_SETTINGS)
            if migrating:
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('leastwise_schema'))")
            yield
