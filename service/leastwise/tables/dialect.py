"""How a delimited text file is laid out, as its first lines show."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from leastwise.errors import LeastwiseError, quote
from leastwise.tables.headers import filled, find_header, no_such_header, refuse_data_as_names
from leastwise.tables.hints import Hints
from leastwise.tables.numerals import shown_decimal

SAMPLE_BYTES = 1 << 21
_SAMPLE_ROWS = 120
_SAMPLE_CELLS = 4000
# In order of preference, where two fit equally well: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECLARATION = re.compile(r'"?sep=([\t -!#-/:-@\[-`{-~])"?[;,\t]*\r?\n', re.IGNORECASE)
_POINT_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_COMMA_NUMBER = re.compile(r"[^\w]{0,2}[0-9.]+,[0-9]+")

# The module's default refuses a field of 128 kB. A body's size is limited already.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    """`header_row` counts lines from 0, and the data begins after `skip` lines. `sample` is its first rows."""

    separator: str
    header: list[str]
    header_row: int
    skip: int
    decimal: str | None
    encoding: str
    sample: list[list[str]]


@dataclass(frozen=True)
class _Reading:
    separator: str
    rows: list[list[str]]
    # The line on which each row begins, and last the line after them.
    lines: list[int]

    def agreement(self) -> float:
        """The share of rows that have the usual number of fields, if that is more than one."""
        # A separator may end every row but the header, or the reverse.
        widths = Counter(len(row) for row in self.rows if filled(row))
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))
        first = next((row for row in self.rows if filled(row)), [])
        if len(first) > 1 and len(first) != width and (width == 1 or abs(len(first) - width) == 1):
            return (count + 0.5) / widths.total() if width > 1 else 0.01
        return count / widths.total() if width > 1 else 0.0


def sniff(text: bytes, encoding: str, hints: Hints) -> Dialect:
    """The dialect of UTF-8 `text`, of which the first lines are enough."""
    hints.forbid("sheet", source="a text file")
    head = _head(text, hints.header_row or 0)
    separator, skipped = _separator(hints.separator), hints.header_row or 0
    if not skipped and (declared := _DECLARATION.match(head)) and hints.header_row is None:
        separator, head, skipped = separator or declared[1], head[declared.end() :], 1
    reading = _read(head, separator, skipped) if separator else _best_reading(head, skipped)
    rows = reading.rows
    if hints.header_row is not None and not (rows and filled(rows[0])):
        raise no_such_header(hints.header_row)
    if not any(map(filled, rows)):
        raise LeastwiseError("invalid_file", "The file is empty. Send a row of names, then the rows of data.")
    number = 0 if hints.header_row is not None else find_header(rows)
    header, sample = rows[number], [row for row in rows[number + 1 :] if filled(row)]
    if hints.header_row is None:
        refuse_data_as_names(header, f"line {reading.lines[number] + 1}")
    # NumPy writes its header as a comment.
    header = [header[0].removeprefix("# "), *header[1:]]
    if _has_row_names(head, reading, header, sample):
        header = ["", *header]
    sample = sample[: max(_SAMPLE_CELLS // len(header), 5)]
    marked = [cell for row in sample for cell in row if len(cell) < 40 and ("," in cell or "." in cell)]
    decimal = hints.decimal or shown_decimal(marked)
    return Dialect(
        reading.separator, header, reading.lines[number], reading.lines[number + 1], decimal, encoding, sample
    )


def _head(text: bytes, skip: int) -> str:
    start = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
    lines = io.BytesIO(text)
    lines.seek(start)
    kept, size = [], 0
    for line in islice(lines, min(skip, len(text)), None):
        kept.append(line)
        size += len(line)
        if size > SAMPLE_BYTES or (len(kept) > _SAMPLE_ROWS and size > 4096):
            break
    # No header within the limit on columns is longer, so the rest of an endless line need not be looked at.
    head = b"".join(kept)[: 4 * SAMPLE_BYTES]
    if head.count(b"\0", 0, 64) > 3 or head.startswith(b"\x1f"):
        detail = (
            "The file is not plain text. Send a workbook as .xlsx, and a compressed file with Content-Encoding: gzip; "
            "for UTF-16 without a byte-order mark, set `encoding`."
        )
        raise LeastwiseError("invalid_file", detail)
    return head.decode(errors="ignore")


def _separator(given: str | None) -> str | None:
    separator = _NAMED.get(given, given) if given is not None else None
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'):
        detail = f"`separator` is {quote(given)}. Give one character, such as ; or |, or the word tab or space."
        raise LeastwiseError("invalid_request", detail, loc=["separator"])
    return separator


def _read(head: str, separator: str, skipped: int) -> _Reading:
    reader = csv.reader(io.StringIO(head.replace("\r", ""), newline="\n"), delimiter=separator, skipinitialspace=True)
    rows, lines = [], [skipped]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        lines.append(skipped + reader.line_num)
    return _Reading(separator, rows, lines)


def _best_reading(head: str, skipped: int) -> _Reading:
    readings = [_read(head, separator, skipped) for separator in _SEPARATORS if separator in head]
    best = max(readings, key=_Reading.agreement, default=None)
    lines = [line for line in head.splitlines() if line.strip()]
    # One column of numbers with decimal commas looks like two columns under a title.
    alone = best is not None and best.separator == "," and "," not in "".join(lines[:1])
    if alone and all("," not in line or _COMMA_NUMBER.fullmatch(line.strip()) for line in lines):
        return _read(head, ";", skipped)
    if best is not None and best.agreement():
        return best
    spaced = _read(head, " ", skipped)
    widths = {filled(row) for row in spaced.rows[1:]} - {0}
    if len(widths) == 1 and (width := widths.pop()) > 1 and filled(spaced.rows[0]) in (width, width - 1):
        cells = (cell for row in spaced.rows[1:] for cell in row)
        if filled(spaced.rows[0]) > 1 and any(map(_POINT_NUMBER.fullmatch, cells)):
            return spaced
    return _read(head, ",", skipped)


def _has_row_names(head: str, reading: _Reading, header: list[str], sample: list[list[str]]) -> bool:
    """R's write.table begins each row with its quoted name, and leaves that column out of the header."""
    if not sample or any(len(row) != len(header) + 1 for row in sample) or not any(row[-1] for row in sample):
        return False
    return all(f'\n"{row[0]}"{reading.separator}' in head for row in sample[:20])
