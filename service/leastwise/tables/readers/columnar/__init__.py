"""Parquet and Arrow, which pyarrow reads."""
