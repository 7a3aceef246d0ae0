"""Alembic's entry point. The connection comes from `store.database`, in a transaction that holds the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="leastwise_schema")
context.run_migrations()
