"""Text files: their encoding, their dialect and their rows."""
