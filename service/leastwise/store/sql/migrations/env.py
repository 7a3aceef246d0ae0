"""Alembic's entry point. The connection comes from `database.py`, in a transaction that holds the lock."""

from alembic import context
from leastwise.store.sql.definitions import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
