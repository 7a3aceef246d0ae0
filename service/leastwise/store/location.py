"""Where the database is."""

from pathlib import Path

from platformdirs import user_data_path

from leastwise.errors import LeastwiseError


def locate(url: str | None) -> Path | str:
    """The file of a SQLite database, or the URL of a PostgreSQL one."""
    if not url:
        return user_data_path("leastwise", appauthor=False) / "models.db"
    scheme, _, rest = url.partition("://")
    if scheme in ("postgresql", "postgres", "postgresql+psycopg"):
        return f"postgresql://{rest}"
    # A database in memory would lose what it has acknowledged.
    if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return Path(rest[1:]).expanduser().absolute()
    detail = (
        "LEASTWISE_DATABASE_URL must be sqlite:///PATH (with four slashes for an absolute path) "
        "or postgresql://USER:PASSWORD@HOST/DATABASE."
    )
    raise LeastwiseError("storage_unavailable", detail)
