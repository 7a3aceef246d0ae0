"""Columns of results as CSV or Arrow."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from leastwise import budget
from leastwise.tables.files import ARROW_FILE, ARROW_STREAM, TSV

_CELLS_AT_A_TIME = 1 << 18
# A spreadsheet runs a cell that begins so as a formula, and shows one that begins with an apostrophe as text.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def encode_table(
    columns: Mapping[str, NDArray[Any]], media_type: str, metadata: Mapping[str, str] | None = None, header: bool = True
) -> bytes:
    """NaN becomes null, or an empty field. Only Arrow has a place for `metadata`."""
    if media_type in (ARROW_STREAM, ARROW_FILE):
        from leastwise.tables.readers.columnar.arrow_writing import columns_as_arrow

        return columns_as_arrow(columns, metadata, as_file=media_type == ARROW_FILE)
    separator = "\t" if media_type == TSV else ","
    parts = [_text_rows([list(map(_as_field, columns))], separator)] if header else []
    arrays = list(columns.values())
    step = _CELLS_AT_A_TIME // len(arrays) + 1
    for start in range(0, len(arrays[0]), step):
        budget.checkpoint()
        parts.append(_rows([values[start : start + step] for values in arrays], separator))
    return b"".join(parts)


def _rows(columns: list[NDArray[Any]], separator: str) -> bytes:
    # Alone on its line, an empty field would be a blank line, which most readers skip.
    gap = "NA" if len(columns) == 1 else ""
    if any(values.dtype.kind != "f" for values in columns):
        fields = ([_as_field(cell, gap) for cell in values.tolist()] for values in columns)
        return _text_rows(list(zip(*fields, strict=True)), separator)
    # A JSON matrix is CSV but for its brackets, and nothing writes floats faster than orjson.
    matrix = orjson.dumps(np.ascontiguousarray(np.column_stack(columns)), option=orjson.OPT_SERIALIZE_NUMPY)
    return matrix[2:-2].replace(b"],[", b"\n").replace(b"null", gap.encode()).replace(b",", separator.encode()) + b"\n"


def _as_field(cell: Any, gap: str = "") -> Any:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return gap if cell is None or cell != cell else cell


def _text_rows(rows: Sequence[Sequence[Any]], separator: str) -> bytes:
    # The csv module quotes a field for the characters of the line end, so both are named.
    lines = []
    writer = csv.writer(target := io.StringIO(), delimiter=separator, lineterminator="\r\n")
    for row in rows:
        writer.writerow(row)
        lines.append(target.getvalue().removesuffix("\r\n") + "\n")
        target.seek(0)
        target.truncate()
    return "".join(lines).encode(errors="replace")
