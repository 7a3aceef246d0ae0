"""Alembic's entry point. The connection comes from `store.database`, in a transaction that holds the lock."""

from alembic import context
from leastwise.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
