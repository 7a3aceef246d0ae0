"""Which of the first rows of a text file or a sheet holds the column names."""

import re
from collections.abc import Sequence

from leastwise.errors import LeastwiseError
from leastwise.tables.marks import AMONG_NUMBERS

Row = Sequence[str]

# Loose on purpose: a date or an amount is no more a column's name than a number is.
_VALUE = re.compile(r"[^\w]{0,3}[0-9][0-9.,:/' TeE+-]*[^\w]{0,2}")
_FRACTION = re.compile(r"[+-]?[0-9]*[.,][0-9]+(?:[eE][+-]?[0-9]+)?")
_LONGEST_PREAMBLE = 50


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def filled(row: Row) -> int:
    return len(row) - row.count("")


def find_header(rows: Sequence[Row]) -> int:
    """The first row that spans the table, unless it is one of a few notes above a row that is plainly the names.

    The cells are stripped, and at least one row is not empty.
    """
    counts = sorted(filter(None, map(filled, rows)))
    usual = counts[3 * len(counts) // 4]
    indexed = 2 * sum(bool(row and row[0]) for row in rows) > len(counts)
    header = None
    for number, row in enumerate(rows):
        spans = filled(row) + (indexed and filled(row) > 0 and not row[0])
        if header is None:
            if 2 * spans > usual:
                header = number
        elif number > header + _LONGEST_PREAMBLE:
            break
        elif _supersedes(rows, header, number):
            header = number
        elif _is_data(row) and not (_is_comment(row) and _is_comment(rows[header])):
            break
    return header or 0


def _is_data(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return bool(cells) and (is_value(cells[0]) or sum(map(is_value, cells)) > 1)


def _is_comment(row: Row) -> bool:
    return row[0].startswith("# ")


def _supersedes(rows: Sequence[Row], header: int, number: int) -> bool:
    row, above, earlier = rows[number], rows[number - 1], rows[header]
    names = [cell for cell in row if cell]
    if row == earlier or len(names) < filled(earlier) or len(set(names)) < len(names):
        return False
    if not any(is_value(cell) for below in rows[number + 1 : number + 4] for cell in below):
        return False
    if len(names) > filled(earlier) + (not earlier[0]) and len(row) > len(earlier):
        # Names may be years, but then the first is a word.
        return not is_value(names[0]) and not any(map(_FRACTION.fullmatch, names)) and not filled(above)
    if any(is_value(name) or name in AMONG_NUMBERS for name in names):
        return False
    is_note = _is_comment(earlier) or earlier[0].endswith(":") or any(map(is_value, earlier[1:2]))
    return is_note or not filled(above) or len(names) > filled(earlier) + (not earlier[0])


def refuse_data_as_names(row: Row, place: str) -> None:
    names = [cell for cell in row if cell]
    if all(map(is_value, names)) and any(map(_FRACTION.fullmatch, names)):
        detail = (
            f"{place.capitalize()} holds numbers where the columns' names belong. Add a row of names above the data, "
            "or set `header_row` (from 0) to the row that has them."
        )
        raise LeastwiseError("invalid_file", detail, loc=["header_row"])


def no_such_header(header_row: int) -> LeastwiseError:
    detail = f"`header_row` is {header_row:,}, but that row holds no names. It counts from 0, empty rows included."
    return LeastwiseError("invalid_file", detail, loc=["header_row"])
