"""Names, their versions, and the receipts of idempotent requests."""

from alembic import op
from sqlalchemy import BigInteger, Column, String, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    name = String().with_variant(String(collation="C"), "postgresql")
    live = text("first_version IS NOT NULL")
    op.create_table(
        "leastwise_names",
        Column("owner", name, primary_key=True),
        Column("name", name, primary_key=True),
        Column("version", BigInteger, nullable=False),
        Column("first_version", BigInteger),
        Column("updated_at", String),
    )
    op.create_index(
        "leastwise_live_names", "leastwise_names", ["owner", "name"], sqlite_where=live, postgresql_where=live
    )
    op.create_table(
        "leastwise_versions",
        Column("owner", name, primary_key=True),
        Column("name", name, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("digest", String, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("document", Text, nullable=False),
    )
    op.create_table(
        "leastwise_receipts",
        Column("owner", name, primary_key=True),
        Column("key", name, primary_key=True),
        Column("fingerprint", String, nullable=False),
        Column("version", BigInteger, nullable=False),
        Column("inputs", Text, nullable=False),
    )
