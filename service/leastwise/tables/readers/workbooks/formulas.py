"""Formulas that were written by a program and never calculated. calamine reads them as empty cells, or as zeros."""

import re
import zipfile
from xml.etree import ElementTree

from leastwise import budget
from leastwise.tables.readers.archive import inflated, opened

_FORMULA_CELL = re.compile(
    rb"""<(?:\w+:)?c\s([^<>]*+)>\s*+
    <(?:\w+:)?f(?:\s[^<>]*/>|/>|(?:\s[^<>]*+)?>[^<]*+</(?:\w+:)?f>)\s*+
    (?:<(?:\w+:)?v>([^<]*+))?""",
    re.VERBOSE,
)
_ANY_FORMULA = re.compile(rb"f(?<=[<:]f)[\s>/]")
_REFERENCE = re.compile(rb"""\br=["']([A-Z]{1,3})([0-9]{1,8})""")
_TEXT_RESULT = re.compile(rb"""\bt=["']str""")
_TO_BE_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_LARGEST_INDEX = 1 << 22


def uncalculated(content: bytes, sheet: str) -> dict[int, list[int]]:
    """The rows of such formulas in a sheet of an XLSX file, by column, both from 0."""
    if not content.startswith(b"PK"):
        return {}
    with opened(content) as archive:
        members = {member.filename.lower(): member for member in archive.infolist()}
        if "xl/workbook.xml" not in members:
            return {}
        book = _index(archive, members["xl/workbook.xml"])
        xml = inflated(archive, members[_part_of(sheet, book, _index(archive, members["xl/_rels/workbook.xml.rels"]))])
    if not _ANY_FORMULA.search(xml):
        return {}
    empty: dict[int, list[int]] = {}
    zeros: dict[int, list[int]] = {}
    calculated = set()
    for match in _FORMULA_CELL.finditer(xml):
        budget.checkpoint()
        if reference := _REFERENCE.search(match[1]):
            column, row = _column_number(reference[1]), int(reference[2]) - 1
            if match[2] == b"0":
                zeros.setdefault(column, []).append(row)
            elif match[2] or _TEXT_RESULT.search(match[1]):
                calculated.add(column)
            else:
                empty.setdefault(column, []).append(row)
    # Some writers store 0 for every result, and ask for the workbook to be calculated when it is opened.
    if _TO_BE_CALCULATED.search(book):
        return {column: rows for column, rows in zeros.items() if column not in calculated} | empty
    return empty


def _index(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytearray:
    if member.file_size > _LARGEST_INDEX:
        raise ValueError("no workbook has so many sheets")
    return inflated(archive, member)


def _part_of(sheet: str, book: bytearray, relations: bytearray) -> str:
    entry = next(entry for entry in ElementTree.fromstring(book).findall(".//{*}sheet") if entry.get("name") == sheet)
    key = next(value for name, value in entry.attrib.items() if name.endswith("}id"))
    target = next(
        relation.attrib["Target"] for relation in ElementTree.fromstring(relations) if relation.get("Id") == key
    )
    return (target[1:] if target.startswith("/") else f"xl/{target.removeprefix('xl/')}").lower()


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1
