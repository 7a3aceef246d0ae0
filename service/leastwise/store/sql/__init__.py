"""All that imports SQLAlchemy. It is slow to import, so the rest of the store waits for the first query."""
