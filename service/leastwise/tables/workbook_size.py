"""What a workbook expands to, measured before the reader sees it: it allocates a sheet's whole rectangle at once."""

import copy
import io
import re
import zipfile

from leastwise.budget import claim
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce

_REMEDY = "Send the table as CSV or Parquet"
# A row or a cell: its reference, whether it points to a shared string, how its tag ends, and a whole-number value.
_ELEMENT = re.compile(
    rb"""<(?:[^\s<>:]+:)?(c|row)(?=[\s/>])
    (?:\s*+(?: r\s*=\s*["']([A-Za-z]*)([0-9]{1,12})["'] | t\s*=\s*["'](s)["']
        | (?!r\s*=)[^\s<>=/]+\s*=\s*(?:"[^"]*"|'[^']*') ))*+
    \s*+(/?>)? (?(4)\s*(?:<(?:\w+:)?v>([0-9]{1,10})<)?)""",
    re.VERBOSE,
)
_STRING_COUNT = re.compile(rb"uniqueCount\s*=\s*[\"']\+?([0-9]+)")
_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_BYTES_A_CELL = 64


def check_workbook(content: bytes) -> None:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        detail = "The workbook is an old .xls file, or has a password. Save it as .xlsx without one."
        raise LeastwiseError("invalid_file", detail)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        # The reader also opens binary and OpenDocument workbooks, whose size can't be measured here.
        if not any(part.filename.lower() == "xl/workbook.xml" for part in parts) or any(
            part.filename.lower() in ("xl/workbook.bin", "content.xml") for part in parts
        ):
            raise zipfile.BadZipFile
        total = sum(part.file_size for part in parts)
        _enforce(total)
        claim(3 * total, 200.0 * total)
        shared = [part for part in parts if part.filename.lower().endswith("sharedstrings.xml")]
        lengths = [len(item) for part in shared for item in _STRING.split(_inflated(archive, part))[1:]]
        total += sum(_sheet_bytes(_inflated(archive, part), lengths) for part in parts)
    _enforce(total)
    claim(total)


def _enforce(size: int) -> None:
    enforce("max_expanded_bytes", size, "The workbook expands to {} bytes", _REMEDY)


def _inflated(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bytes:
    # Asking for one byte more than was declared exposes a part that understates its size.
    longer = copy.copy(part)
    longer.file_size += 1
    with archive.open(longer) as stream:
        inflated = stream.read(longer.file_size)
    if len(inflated) != part.file_size:
        raise zipfile.BadZipFile
    return inflated


def _sheet_bytes(xml: bytes, string_lengths: list[int]) -> int:
    if b"sheetData" not in xml:
        # The reader sets room aside for as many shared strings as their list announces.
        return _BYTES_A_CELL * max(map(int, _STRING_COUNT.findall(xml)), default=0)
    columns: dict[bytes, int] = {}
    longest = max(string_lengths, default=0)
    row = column = height = width = strings = 0
    for element in _ELEMENT.finditer(xml):
        tag, letters, number, shared, end, value = element.groups()
        if not end:
            raise zipfile.BadZipFile
        if tag == b"row":
            row, column = int(number) if number else row + 1, 0
            continue
        if letters:
            column = columns.get(letters) or columns.setdefault(letters, _column_number(letters))
        else:
            column += 1
        if end == b">":
            height, width = max(height, int(number) if number else row), max(width, column)
            if shared:
                strings += string_lengths[int(value)] if value else longest
    enforce("max_cells", height * width, "A sheet spans {} cells", "Clear the cells that lie far from the table")
    return _BYTES_A_CELL * height * width + strings


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = 26 * number + letter - ord("A") + 1
    return number
