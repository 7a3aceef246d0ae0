"""Parquet as a table. What the wanted columns expand to is read from their page headers before any is decoded."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import polars as pl

from leastwise.budget import claim
from leastwise.limits import enforce
from leastwise.tables.cells import Cells
from leastwise.tables.hints import Hints
from leastwise.tables.polars_frames import StoredTable, cells_of_frame, damage, header_of, select
from leastwise.tables.thrift import Reader

KIND = "Parquet"
# Field numbers in Parquet's Thrift definition.
_FILE_ROWS, _FILE_GROUPS = 3, 4
_GROUP_COLUMNS, _GROUP_ROWS = 1, 3
_CHUNK_META = 3
_META_PATH, _META_SIZE, _META_DATA_START, _META_DICTIONARY_START = 3, 7, 9, 11
_PAGE_EXPANDED, _PAGE_SIZE, _PAGE_DATA, _PAGE_DICTIONARY, _PAGE_DATA_V2 = 2, 3, 5, 7, 8
_PAGE_VALUES = 1
_META_ENCODINGS, _SHARED_PREFIXES, _META_SIZES, _TEXT_BYTES = 2, 7, 16, 1


def of_parquet(content: bytes, hints: Hints) -> StoredTable:
    hints.forbid_layout("a Parquet file")
    with damage(KIND):
        groups = _row_groups(io.BytesIO(content))
        n_rows = sum(group[_GROUP_ROWS] for group in groups)
        enforce("max_cells", n_rows, "The file has {} rows", "Send it in batches")
        frame = pl.scan_parquet(content, use_statistics=False)
        header, factors = header_of(frame), declared_factors(io.BytesIO(content))

    def read(names: list[str]) -> Mapping[str, Cells]:
        with damage(KIND):
            check_expansion(n_rows * len(names), sum(_expanded_sizes(content, groups, names)))
            columns = select(frame, names)
            if columns.height != n_rows:
                raise ValueError("the pages and the footer disagree")
            return cells_of_frame(columns, factors)

    return StoredTable(*header, n_rows, read, hints)


def declared_factors(file: BinaryIO) -> set[str]:
    """The columns that pandas saved from categoricals. Parquet itself keeps one of numbers as plain numbers."""
    file.seek(0)
    metadata = pl.read_parquet_metadata(file)
    with suppress(LookupError, TypeError, ValueError):
        columns = json.loads(metadata["pandas"])["columns"]
        return {column["field_name"] for column in columns if column["pandas_type"] == "categorical"}
    return set()


def _row_groups(file: BinaryIO) -> list[dict[int, Any]]:
    end = file.seek(-8, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    if file.read() != b"PAR1" or length > end - 4:
        raise ValueError("no footer")
    claim(100 * length, 2000.0 * length)
    file.seek(end - length)
    footer = Reader(file.read(length)).struct()
    groups: list[dict[int, Any]] = footer[_FILE_GROUPS]
    rows = [group[_GROUP_ROWS] for group in groups]
    if min(rows, default=0) < 0 or sum(rows) != footer[_FILE_ROWS]:
        raise ValueError("the row counts disagree")
    return groups


def group_lengths(file: BinaryIO) -> list[int]:
    return [group[_GROUP_ROWS] for group in _row_groups(file)]


def check_expansion(cells: int, size: int) -> None:
    enforce("max_cells", cells, "The columns that are used have {} cells", "Send the file in batches")
    size = max(size, 8 * cells)
    enforce("max_expanded_bytes", size, "The columns that are used expand to {} bytes", "Send the file in batches")
    claim(size + 16 * cells, 50.0 * cells)


def _expanded_sizes(content: bytes, groups: list[dict[int, Any]], names: list[str]) -> Iterator[int]:
    wanted, walked = {name.encode() for name in names}, 0
    for group in groups:
        for chunk in group[_GROUP_COLUMNS]:
            meta = chunk[_CHUNK_META]
            if meta[_META_PATH][0] in wanted and group[_GROUP_ROWS]:
                start = meta.get(_META_DICTIONARY_START) or meta[_META_DATA_START]
                walked += meta[_META_SIZE]
                if start < 4 or meta[_META_SIZE] < 0 or max(walked, start + meta[_META_SIZE]) > len(content):
                    raise ValueError("a column lies outside the file")
                # Strings that share their beginnings are larger than their pages, by what the writer noted.
                if _SHARED_PREFIXES in meta[_META_ENCODINGS]:
                    yield abs(meta.get(_META_SIZES, {}).get(_TEXT_BYTES, 0))
                yield from _page_sizes(Reader(content, start), start + meta[_META_SIZE], group[_GROUP_ROWS])


def _page_sizes(reader: Reader, stop: int, rows: int) -> Iterator[int]:
    while reader.position < stop and rows:
        page = reader.struct()
        size, values = page[_PAGE_EXPANDED], 0
        if data := page.get(_PAGE_DATA) or page.get(_PAGE_DATA_V2):
            values = data[_PAGE_VALUES]
            rows -= values
        elif _PAGE_DICTIONARY in page and not 0 <= page[_PAGE_DICTIONARY][_PAGE_VALUES] <= 8 * size:
            raise ValueError("a dictionary has more entries than bits")
        if min(size, values, rows, page[_PAGE_SIZE]) < 0:
            raise ValueError("a page has an impossible size")
        reader.position += page[_PAGE_SIZE]
        yield size
    if rows:
        raise ValueError("a column is shorter than its group")
