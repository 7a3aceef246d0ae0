"""Columns of results as CSV or Arrow."""

import io
import re
from collections.abc import Mapping
from typing import Any

import polars as pl
from numpy.typing import NDArray

from leastwise.tables.files import ARROW_FILE, ARROW_STREAM, TSV
from leastwise.tables.flatbuffers import with_metadata

# A spreadsheet runs a cell that begins so as a formula, and shows one that begins with an apostrophe as text.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def encode_table(
    columns: Mapping[str, NDArray[Any]], media_type: str, metadata: Mapping[str, str] | None = None, header: bool = True
) -> bytes:
    """NaN becomes null, or an empty field. Only Arrow has a place for `metadata`."""
    frame = pl.DataFrame(dict(columns), nan_to_null=True)
    if media_type in (ARROW_STREAM, ARROW_FILE):
        return _arrow(frame, media_type == ARROW_FILE, metadata or {})
    target = io.BytesIO()
    separator = "\t" if media_type == TSV else ","
    if header:
        names = ["'" * bool(re.match(_FORMULA, name)) + name for name in frame.columns]
        pl.DataFrame([names], orient="row").write_csv(target, include_header=False, separator=separator)
    frame = frame.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'${1}"))
    # Alone on its line, an empty field would be a blank line, which most readers skip.
    frame.write_csv(target, include_header=False, separator=separator, null_value="NA" if frame.width == 1 else "")
    return target.getvalue()


def _arrow(frame: pl.DataFrame, is_file: bool, metadata: Mapping[str, str]) -> bytes:
    """polars writes no metadata, so it is added to the schema: the first message of a stream, the footer of a file."""
    target = io.BytesIO()
    (frame.write_ipc if is_file else frame.write_ipc_stream)(target, compat_level=pl.CompatLevel.oldest())
    written = target.getbuffer()
    if is_file:
        start = len(written) - 10 - int.from_bytes(written[-10:-6], "little")
        footer = with_metadata(bytes(written[start:-10]), 1, metadata)
        return b"".join((written[:start], footer, len(footer).to_bytes(4, "little"), written[-6:]))
    stop = 8 + int.from_bytes(written[4:8], "little")
    schema = with_metadata(bytes(written[8:stop]), 2, metadata)
    return b"".join((written[:4], len(schema).to_bytes(4, "little"), schema, written[stop:]))
