"""Whatever a caller gives as `data`, as a table. Each format's library is imported when that format first comes."""

from dataclasses import replace
from typing import Any

from leastwise.errors import LeastwiseError
from leastwise.tables.cells import Unusable
from leastwise.tables.columns import Categories
from leastwise.tables.files import File
from leastwise.tables.hints import Hints
from leastwise.tables.json.decoder import decode_table
from leastwise.tables.readers import in_memory
from leastwise.tables.readers.reader import Reader
from leastwise.tables.readers.text.charsets import as_utf8, text_start
from leastwise.tables.table import Table


def as_table(data: Any, hints: Hints, *, keep_blank_rows: bool = False) -> Table:
    """`keep_blank_rows` keeps a file's empty rows between its data rows, so that results line up with it."""
    if isinstance(data, Table):
        return data
    if isinstance(data, File):
        return Table(read_file(data, hints, keep_blank_rows), hints)
    hints.forbid_layout("a table that is not a file")
    return Table(in_memory.read_object(data, hints), hints)


def read_file(file: File, hints: Hints, keep_blank_rows: bool) -> Reader:
    match file.format:
        case "delimited":
            from leastwise.tables.readers.text.delimited import read_text

            return read_text(file.content, hints, keep_blank_rows)
        case "lines":
            from leastwise.tables.json.lines import read_lines

            return read_lines(file.content, hints, keep_blank_rows)
        case "json":
            replace(hints, encoding=None).forbid_layout("a JSON file")
            text, _ = as_utf8(file.content, hints.encoding)
            return in_memory.read_object(decode_table(bytes(text[text_start(text) :])), hints)
        case "workbook":
            from leastwise.tables.readers.workbooks.sheets import read_workbook

            return read_workbook(bytes(file.content), hints, keep_blank_rows)
        case "parquet":
            from leastwise.tables.readers.columnar.parquet import read_parquet

            return read_parquet(file.content, hints)
        case "arrow":
            from leastwise.tables.readers.columnar.arrow import read_arrow

            return read_arrow(file.content, hints)
        case "zip":
            from leastwise.tables.readers.archive import unzipped
            from leastwise.tables.readers.workbooks.sheets import read_workbook

            inner = unzipped(bytes(file.content))
            # An archive within an archive can only be a workbook, or there would be no end to it.
            if inner is None or inner.format == "zip":
                return read_workbook(bytes((inner or file).content), hints, keep_blank_rows)
            return read_file(inner, hints, keep_blank_rows)


def labels(values: Any, name: str) -> Categories:
    """The option `name`, a bare list or array of labels, as categories."""
    if not in_memory.is_column(values):
        raise LeastwiseError("invalid_request", f"`{name}` must be a list, with one label for each row.", loc=[name])
    # Such labels come from a program, for which a and A are two identifiers.
    hints = Hints(on_similar_levels="keep")
    table = Table(in_memory.read_object({name: values}, hints), hints)
    cells = table.decider.cells(name)
    if isinstance(cells, Unusable):
        detail = f"`{name}` has {cells.what} in row {cells.row:,}. Send numbers, dates or text."
        raise LeastwiseError("invalid_value", detail, loc=[name, cells.row])
    try:
        return table.categories(name)
    except LeastwiseError as error:
        error.loc, error.columns = error.loc[1:] or [name], []
        raise
