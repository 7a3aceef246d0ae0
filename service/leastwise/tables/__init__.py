"""Bytes to arrays and tables, and results back to bytes."""
