"""JSON Lines: one record to a line."""

import codecs
from collections.abc import Sequence
from typing import Any

from leastwise.budget import claim
from leastwise.errors import LeastwiseError
from leastwise.tables.hints import Hints
from leastwise.tables.json.number_lists import PIECE_BYTES
from leastwise.tables.json.record_lists import Records, flat_records
from leastwise.tables.json.strict import decode_text
from leastwise.tables.json_tables import ListTable
from leastwise.tables.text import Content, as_utf8, with_newlines


class LinesTable(ListTable):
    """A later piece of a file begins on `first_line`, and has the first piece's `keys` even where it lacks them."""

    def __init__(
        self, text: bytes, hints: Hints, keep_blank_rows: bool, first_line: int = 1, keys: Sequence[str] = ()
    ) -> None:
        hints.forbid("separator", "header_row", "sheet", source="JSON Lines")
        text = text.removeprefix(codecs.BOM_UTF8)
        records = _read_lines(text, keep_blank_rows, first_line)
        super().__init__(list(dict.fromkeys([*keys, *records.keys])), records.n_rows, records.column, hints)
        self._text, self._keep_blank_rows, self._first_line = text, keep_blank_rows, first_line

    def place(self, row: int) -> str:
        lines = [number for number, line in enumerate(self._text.split(b"\n"), self._first_line) if line.strip()]
        if self._keep_blank_rows:
            return f"line {(lines[0] if self._first_line == 1 else self._first_line) + row:,}"
        return f"line {lines[row]:,}"


def of_lines(content: Content, hints: Hints, keep_blank_rows: bool) -> LinesTable:
    return LinesTable(with_newlines(as_utf8(content, hints.encoding)[0]), hints, keep_blank_rows)


def _read_lines(text: bytes, keep_blank_rows: bool, first_line: int) -> Records:
    continues = first_line > 1
    records, start, end = Records(), 0, len(text.rstrip())
    claim(len(text), 50.0 * len(text))
    while start < end:
        stop = text.find(b"\n", start + PIECE_BYTES, end)
        lines = text[start : end if stop < 0 else stop].split(b"\n")
        records_in_lines = all(line[:1] == b"{" for line in lines)
        batch = flat_records(b"[" + b",".join(lines) + b"]") if records_in_lines else None
        if batch is None or len(batch) != len(lines):
            batch = []
            for number, line in enumerate(lines, first_line):
                if line.strip():
                    batch.append(_record(line, number))
                elif keep_blank_rows and (batch or records.n_rows or continues):
                    batch.append({})
        records.extend(batch)
        start, first_line = end if stop < 0 else stop + 1, first_line + len(lines)
    return records


def _record(line: bytes, number: int) -> dict[str, Any]:
    try:
        record = decode_text(line, line=number)
    except LeastwiseError as error:
        if error.code != "invalid_json":
            raise
        place = "" if " at line " in error.detail else f"Line {number:,}: "
        raise LeastwiseError("invalid_file", place + error.detail) from None
    if not isinstance(record, dict):
        detail = f'Line {number:,} is not a JSON object. Put one record, such as {{"x": 1, "y": 2}}, on each line.'
        raise LeastwiseError("invalid_file", detail)
    return record
