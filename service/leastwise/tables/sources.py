"""Whatever a caller gives as `data`, as a table. Each format's library is imported when that format first comes."""

import codecs
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.tables.columns import Categories
from leastwise.tables.files import File
from leastwise.tables.hints import Hints
from leastwise.tables.json.decoder import decode_json
from leastwise.tables.json.record_lists import Records
from leastwise.tables.json_tables import is_column, of_mapping, of_records
from leastwise.tables.table import CellTable
from leastwise.tables.text import as_utf8


def as_table(data: Any, hints: Hints, *, keep_blank_rows: bool = False) -> CellTable:
    """`keep_blank_rows` keeps a file's empty rows between its data rows, so that results line up with it."""
    if hasattr(type(data), "load") and hasattr(type(data), "categories"):
        return data  # type: ignore[no-any-return]
    if isinstance(data, File):
        return _of_file(data, hints, keep_blank_rows)
    hints.forbid_layout("a table that is not a file")
    if isinstance(data, Mapping):
        return of_mapping(data, hints)
    if isinstance(data, list | tuple | Records):
        return of_records(data, hints)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return of_mapping({name: data[name] for name in data.dtype.names}, hints)
    libraries = {kind.__module__.partition(".")[0] for kind in type(data).__mro__ if kind.__name__ == "DataFrame"}
    if "pandas" in libraries:
        from leastwise.tables.pandas_frames import of_pandas

        return of_pandas(data, hints)
    if "polars" in libraries or hasattr(data, "collect_schema") or hasattr(data, "__arrow_c_stream__"):
        from leastwise.tables.polars_frames import of_polars

        return of_polars(data, hints)
    detail = '`data` must be a table, such as {"x": [1, 2], "y": [3, 4]} or a list of records. Send a matrix as `X`.'
    raise LeastwiseError("invalid_request", detail, loc=["data"])


def _of_file(file: File, hints: Hints, keep_blank_rows: bool) -> CellTable:
    match file.kind:
        case "delimited":
            from leastwise.tables.delimited import of_text

            return of_text(file.content, hints, keep_blank_rows)
        case "lines":
            from leastwise.tables.json.lines import of_lines

            return of_lines(file.content, hints, keep_blank_rows)
        case "json":
            text = as_utf8(file.content, hints.encoding)[0].removeprefix(codecs.BOM_UTF8)
            return as_table(decode_json(b'{"data":%s}' % text)["data"], replace(hints, encoding=None))
        case "workbook":
            from leastwise.tables.workbooks import of_workbook

            return of_workbook(bytes(file.content), hints, keep_blank_rows)
        case "parquet":
            from leastwise.tables.parquet import of_parquet

            return of_parquet(bytes(file.content), hints)
        case "arrow":
            from leastwise.tables.arrow import of_arrow

            return of_arrow(file.content, hints)


def labels(values: Any, name: str) -> Categories:
    """The option `name`, a bare list or array of labels, as categories."""
    if not is_column(values):
        raise LeastwiseError("invalid_request", f"`{name}` must be a list, with one label for each row.", loc=[name])
    try:
        return of_mapping({name: values}, Hints()).categories(name)
    except LeastwiseError as error:
        detail = error.detail.replace(f"Column {name!r}", f"`{name}`")
        raise LeastwiseError(error.code, detail, loc=error.loc[1:] or [name]) from None
