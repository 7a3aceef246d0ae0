"""Where the rows of a delimited text lie, and whether each has the right number of fields.

polars pads a short row and cuts a long one without a word, so the check is ours. It works on one bit per byte.
"""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leastwise.budget import claim
from leastwise.errors import LeastwiseError
from leastwise.formats.dialect import Dialect
from leastwise.limits import enforce

Bits = NDArray[np.uint64]
Positions = NDArray[np.int64]

_WINDOW = 1 << 18


class IrregularQuotesError(Exception):
    """A quotation mark neither opens nor closes a field, as in `5" nail`."""


@dataclass(frozen=True)
class Layout:
    """For each row, blank ones too, the line on which it begins, counted from 0 at the start of the data."""

    blank: NDArray[np.bool_]
    lines: Positions | range


def lay_out(text: bytes, start: int, dialect: Dialect, first_line: Callable[[], int]) -> Layout:
    """The rows from `start` on, which is line `first_line()` of the file."""
    data = np.frombuffer(text, np.uint8)[start:]
    quoted = text.find(b'"', start) >= 0
    separators, newlines, *quoting = _masks(data, (dialect.separator + "\n" + '"\r' * quoted).encode())
    n_lines = int(np.bitwise_count(newlines).sum())
    enforce("max_cells", n_lines, "The file has {} lines", "Send it in batches")
    claim(64 * n_lines, 100.0 * n_lines)
    breaks = newlines
    if quoted:
        outside = ~_inside_quotes(quoting[0], quoting[1], separators | newlines, len(data))
        separators, breaks = separators & outside, newlines & outside
    ends = _positions(breaks)
    if len(data) and data[-1] != ord("\n"):
        ends = np.append(ends, len(data))
    starts = np.append(0, ends + 1)[:-1]
    fields = np.diff(_count_before(separators, ends), prepend=0) + 1
    lines = _count_before(newlines, starts) if quoted and (breaks != newlines).any() else range(len(ends))
    blank = _blank(data, starts, ends, fields, dialect.separator)
    width = len(dialect.header)
    named = max(position for position, name in enumerate(dialect.header, 1) if name or position == 1)
    odd = np.flatnonzero((fields != named) & ~blank)
    # Separators at the end of a row add nothing, and what lies under no name is no variable.
    last = data[ends[odd] - 1 - (data[ends[odd] - 1] == ord("\r"))]
    harmless = (fields[odd] > named) & (fields[odd] <= width + (last == ord(dialect.separator)))
    for row in odd[~harmless]:
        surplus = _fields(data[starts[row] : ends[row]].tobytes(), dialect.separator)[width:]
        if fields[row] < named or any(cell.strip() for cell in surplus):
            raise ragged(first_line() + int(lines[row]), int(fields[row]), width if surplus else named, dialect)
    return Layout(blank, lines)


def ragged(line: int, found: int, wanted: int, dialect: Dialect) -> LeastwiseError:
    remedy = "Give it a field, if only an empty one, for each column, or remove it"
    if found > wanted:
        remedy = "Put quotes around a value that holds the separator"
    detail = (
        f"Line {line:,} has {found:,} field{'s' * (found != 1)}, but the header on line {dialect.header_row + 1:,} has "
        f"{wanted:,}, parted by {dialect.separator!r}. {remedy}, or set `separator` or `header_row`."
    )
    return LeastwiseError("invalid_file", detail)


def requoted(text: bytes, start: int, separator: str, first_line: Callable[[], int]) -> bytes:
    """The rows with regular quotes and no spaces before a field, each on the line where it was."""
    claim(8 * len(text), 100.0 * len(text))
    lines = io.StringIO(text[start:].decode().replace("\r", ""), newline="\n").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    target, done = io.StringIO(), 0
    writer = csv.writer(target, delimiter=separator, lineterminator="\n")
    for row in reader:
        # A quote that opens a field and is never closed would swallow the rows after it, unless it is refused.
        if reader.line_num > done + 1 or (row and row[-1].endswith("\n")):
            try:
                list(csv.reader(lines[done : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                detail = f"Line {first_line() + done:,} opens a quote that is not closed. Close it, or remove the mark."
                raise LeastwiseError("invalid_file", detail) from None
        writer.writerow(row)
        done = reader.line_num
    return target.getvalue().encode()


def _fields(row: bytes, separator: str) -> list[str]:
    return next(csv.reader([row.decode().replace("\r", "")], delimiter=separator), [])


def _masks(data: NDArray[np.uint8], characters: bytes) -> list[Bits]:
    """Where each character is, with room for one bit more."""
    masks = [np.zeros(len(data) // 64 + 1, "<u8") for _ in characters]
    for start in range(0, len(data), _WINDOW):
        window = data[start : start + _WINDOW]
        for mask, character in zip(masks, characters, strict=True):
            packed = np.packbits(window == character, bitorder="little")
            mask.view(np.uint8)[start // 8 : start // 8 + len(packed)] = packed
    return masks


def _positions(bits: Bits) -> Positions:
    octets = bits.view(np.uint8)
    used = np.flatnonzero(octets != 0)
    found = octets[used]
    if not (found & (found - 1)).any():
        return np.asarray(8 * used + np.bitwise_count(found - 1))
    within = np.flatnonzero(np.unpackbits(found, bitorder="little").view(bool))
    return 8 * used[within >> 3] + (within & 7)


def _count_before(bits: Bits, positions: Positions) -> Positions:
    words = positions >> 6
    through = np.bitwise_count(bits).cumsum(dtype=np.int64)
    counts: Positions = through[words] - np.bitwise_count(bits[words] >> (positions & 63).view(np.uint64))
    return counts


def _inside_quotes(quotes: Bits, returns: Bits, edges: Bits, length: int) -> Bits:
    """The bytes from each opening quote up to its closing one: a running exclusive or, as in simdjson."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    carried = np.bitwise_xor.accumulate(inside >> 63)
    inside[1:] ^= -carried[:-1]
    edges = edges | quotes
    edges[length >> 6] |= np.uint64(1 << (length & 63))
    misplaced = (quotes & inside & ~_next(edges, first=1)) | (_next(quotes & ~inside, first=0) & ~(edges | returns))
    if carried[-1] or misplaced.any():
        raise IrregularQuotesError
    return inside


def _next(bits: Bits, first: int) -> Bits:
    """Each bit moved on to the next byte."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> 63
    moved[0] |= np.uint64(first)
    return moved


def _blank(
    data: NDArray[np.uint8], starts: Positions, ends: Positions, fields: Positions, separator: str
) -> NDArray[np.bool_]:
    """The rows that hold nothing but separators, spaces and empty quotes."""
    blank = np.zeros(len(starts), dtype=bool)
    filler = np.zeros(256, dtype=bool)
    filler[list(f' \t\r"\x1a{separator}'.encode())] = True
    rows = np.flatnonzero(ends - starts <= 4 * fields + 80)
    cursor, stop = starts[rows], ends[rows]
    # All these rows advance a byte at a time, and nearly all drop out at the first.
    while len(rows):
        done = cursor >= stop
        blank[rows[done]] = True
        going = np.flatnonzero(filler[data[np.minimum(cursor, len(data) - 1)]] & ~done)
        rows, cursor, stop = rows[going], cursor[going] + 1, stop[going]
        if len(rows) < 64:
            blank[rows] = [filler[data[first:last]].all() for first, last in zip(cursor, stop, strict=True)]
            break
    return blank
