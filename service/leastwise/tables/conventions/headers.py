"""Which of the first rows of a text file or a sheet holds the column names."""

import re
from collections.abc import Sequence

from leastwise.errors import LeastwiseError
from leastwise.tables.conventions.marks import AMONG_NUMBERS

# Cells as stripped text.
Row = Sequence[str]

# Loose on purpose: a date or an amount is no more a column's name than a number is.
_VALUE = re.compile(r"[^\w]{0,3}[0-9][0-9.,:/' TeE+-]*+Z?[^\w]{0,2}")
_FRACTION = re.compile(r"[+-]?[0-9]*[.,][0-9]+(?:[eE][+-]?[0-9]+)?")
_LONGEST_PREAMBLE = 50


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def filled(row: Row) -> int:
    return len(row) - row.count("")


def first_wide_row(rows: Sequence[Row]) -> int:
    """The first row that spans more than half of the table. At least one row is not empty."""
    counts = sorted(filter(None, map(filled, rows)))
    usual = counts[3 * len(counts) // 4]
    # Above a column of row labels, the header's first cell may be empty.
    has_row_labels = 2 * sum(bool(row and row[0]) for row in rows) > len(counts)
    for number, row in enumerate(rows):
        width = filled(row)
        if width and has_row_labels and not row[0]:
            width += 1
        if 2 * width > usual:
            return number
    return 0


def find_header(rows: Sequence[Row]) -> int:
    """The first wide row, unless it is one of a few notes above a row that is plainly the names."""
    header = first_wide_row(rows)
    for number in range(header + 1, len(rows)):
        row = rows[number]
        if number > header + _LONGEST_PREAMBLE:
            break
        if _supersedes(rows, header, number):
            header = number
        elif _is_data(row) and not (_is_comment(row) and _is_comment(rows[header])):
            break
    return header


def _is_data(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return bool(cells) and (is_value(cells[0]) or sum(map(is_value, cells)) > 1)


def _is_comment(row: Row) -> bool:
    return row[0].startswith("# ")


def _supersedes(rows: Sequence[Row], header: int, number: int) -> bool:
    """Whether row `number` is a better header than the one found so far."""
    row, earlier = rows[number], rows[header]
    names = [cell for cell in row if cell]
    if row == earlier or len(names) < filled(earlier) or len(set(names)) < len(names):
        return False
    if not any(is_value(cell) for below in rows[number + 1 : number + 4] for cell in below):
        return False
    follows_gap = not filled(rows[number - 1])
    is_wider = len(names) > filled(earlier) + (0 if earlier[0] else 1)
    if is_wider and len(row) > len(earlier):
        # Names may be years, but then the first is a word.
        return follows_gap and not is_value(names[0]) and not any(map(_FRACTION.fullmatch, names))
    if any(is_value(name) or name in AMONG_NUMBERS for name in names):
        return False
    earlier_is_note = _is_comment(earlier) or earlier[0].endswith(":") or any(map(is_value, earlier[1:2]))
    return earlier_is_note or follows_gap or is_wider


def refuse_data_as_names(row: Row, place: str) -> None:
    names = [cell for cell in row if cell]
    if all(map(is_value, names)) and any(map(_FRACTION.fullmatch, names)):
        detail = (
            f"{place.capitalize()} holds numbers where the columns' names belong. Set `header` to false to call the "
            "columns V1, V2 and so on, or set `header_row` (from 0) to the row that has their names."
        )
        raise LeastwiseError("invalid_file", detail, loc=["header_row"])


def no_such_header(header_row: int) -> LeastwiseError:
    detail = f"`header_row` is {header_row:,}, but that row holds no names. It counts from 0, empty rows included."
    return LeastwiseError("invalid_file", detail, loc=["header_row"])
