"""Named, versioned models in SQLite or PostgreSQL."""
