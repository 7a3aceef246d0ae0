"""Parquet and Arrow files on disk, cut between row groups or batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from leastwise.costs import FLOAT_BYTES
from leastwise.tables.disk.pieces import DiskFile, Span
from leastwise.tables.disk.spooling import mapped
from leastwise.tables.hints import Hints
from leastwise.tables.readers.columnar.arrow import ArrowData, table_reader
from leastwise.tables.readers.columnar.parquet import ParquetData
from leastwise.tables.readers.reader import Reader


@dataclass(frozen=True, eq=False)
class _ParquetFile(DiskFile):
    rows_a_chunk: int

    def read(self, span: Span) -> Reader:
        return ParquetData(self.location).reader(range(span.start, span.stop))

    def chunks(self, span: Span) -> Iterator[Reader]:
        if span.n_chunks == 1:
            return super().chunks(span)
        return ParquetData(self.location).parts(range(span.start, span.stop), self.rows_a_chunk)


@dataclass(frozen=True, eq=False)
class _ArrowFile(DiskFile):
    rows_a_chunk: int

    def read(self, span: Span) -> Reader:
        return ArrowData(mapped(self.location)).reader()

    def chunks(self, span: Span) -> Iterator[Reader]:
        data = ArrowData(mapped(self.location))
        rows_before = sum(data.batch_rows[: span.start])
        for table in _tables(data.batches([], range(span.start, span.stop)), data.schema, self.rows_a_chunk):
            reader = table_reader(table)
            reader.rows_before, rows_before = rows_before, rows_before + table.num_rows
            yield reader


def _tables(batches: Iterator[Any], schema: Any, rows: int) -> Iterator[Any]:
    """Batches of any size as tables of about so many rows, and at least one table."""
    pending: list[Any] = []
    count, is_first = 0, True
    for batch in batches:
        for start in range(0, batch.num_rows, rows):
            pending.append(batch.slice(start, rows))
            count += pending[-1].num_rows
            if count >= rows:
                yield pa.Table.from_batches(pending, schema)
                pending, count, is_first = [], 0, False
    if pending or is_first:
        yield pa.Table.from_batches(pending, schema)


def parquet_file(name: str, location: Path, hints: Hints, size: int) -> DiskFile:
    hints.forbid_layout("a Parquet file")
    data = ParquetData(location)
    rows = _rows_a_chunk(size, data.schema)
    return _ParquetFile(name, location, hints, False, _spans(data.group_rows, rows), rows)


def arrow_file(name: str, location: Path, hints: Hints, size: int) -> DiskFile:
    hints.forbid_layout("an Arrow file")
    data = ArrowData(mapped(location))
    rows = _rows_a_chunk(size, data.schema)
    # A stream can only be read from its start.
    spans = _spans(data.batch_rows if data.is_file else [sum(data.batch_rows)], rows)
    return _ArrowFile(name, location, hints, False, spans, rows)


def _rows_a_chunk(size: int, schema: Any) -> int:
    return size // (FLOAT_BYTES * max(len(schema), 1)) + 1


def _spans(lengths: Sequence[int], rows: int) -> list[Span]:
    """Runs of groups with these lengths that have at most so many rows. A larger group is a run of its own."""
    spans, start, count = [], 0, 0
    for group, length in enumerate(lengths):
        if count and count + length > rows:
            spans.append(_span(start, group, count, rows))
            start, count = group, 0
        count += length
    return [*spans, _span(start, len(lengths), count, rows)]


def _span(start: int, stop: int, count: int, rows: int) -> Span:
    # A group is read faster whole, with its columns side by side, so one of up to twice the size is.
    return Span(start, stop, 1 if count <= 2 * rows else -(-count // rows))
