"""Arrow streams and files. Plain numbers are used where they lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.ipc

from leastwise import budget, costs
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.tables.cells import Cells
from leastwise.tables.files import Content
from leastwise.tables.hints import Hints
from leastwise.tables.readers.columnar.arrow_columns import cells_of, declares_orders, unusable
from leastwise.tables.readers.columnar.inflated_sizes import batch_size, message_offsets
from leastwise.tables.readers.reader import TypedReader, admit_columns, blaming_the_file, limit_expansion

_NAME = "Arrow"


def read_arrow(content: Content, hints: Hints) -> TypedReader:
    hints.forbid_layout("an Arrow file")
    return ArrowData(content).reader()


def table_reader(table: Any) -> TypedReader:
    """A table that is already in memory."""
    declared = declares_orders(table.schema)

    def fetch(positions: Sequence[int]) -> list[Cells]:
        return [cells_of(table.column(position), table.field(position), declared) for position in positions]

    return TypedReader(table.column_names, table.num_rows, fetch)


@dataclass
class _Part:
    """A file, or one of the streams that follow each other in a body, with the rows of each of its batches."""

    data: Any
    rows: list[int]


class ArrowData:
    def __init__(self, content: Content) -> None:
        budget.reserve(costs.walking_messages(len(content)))
        self.is_file = content[:6] == b"ARROW1"
        self._inflated = self._stored = 0
        data = pa.py_buffer(content)
        with blaming_the_file(_NAME):
            self._parts = [self._measure_file(data)] if self.is_file else list(self._measure_streams(data))
            self.schema, *others = (self._open(part, []).schema for part in self._parts)
            self._names = self.schema.names
        if not all(self.schema.equals(other) for other in others):
            detail = "The body holds several Arrow streams with different columns. Send one table."
            raise LeastwiseError("invalid_file", detail)
        self.batch_rows = [rows for part in self._parts for rows in part.rows]
        enforce("max_cells", sum(self.batch_rows), "The file has {} rows", "Send it in batches")

    def _measure_file(self, data: Any) -> _Part:
        part = _Part(data, [])
        for offset in message_offsets(memoryview(data).cast("B")):
            self._measure(pa.ipc.read_message(data.slice(offset)), part)
            if self._stored > len(data):
                raise ValueError("the footer lists a batch twice")
        return part

    def _measure_streams(self, data: Any) -> Iterator[_Part]:
        source = pa.BufferReader(data)
        while source.tell() < len(data):
            budget.checkpoint()
            part = _Part(data.slice(source.tell()), [])
            is_padding = True
            for message in pa.ipc.MessageReader.open_stream(source):
                self._measure(message, part)
                is_padding = False
            if not is_padding:
                yield part

    def _measure(self, message: Any, part: _Part) -> None:
        budget.checkpoint()
        if message.type != "schema":
            header, body = memoryview(message.metadata).cast("B"), memoryview(message.body or b"").cast("B")
            rows, inflated = batch_size(header, body, message.type == "dictionary")
            self._inflated += inflated
            self._stored += len(header) + len(body)
            if message.type != "dictionary":
                part.rows.append(rows)

    def _open(self, part: _Part, positions: list[int]) -> Any:
        opener = pa.ipc.open_file if self.is_file else pa.ipc.open_stream
        return opener(part.data, options=pa.ipc.IpcReadOptions(included_fields=positions))

    def batches(self, positions: list[int], numbers: range | None = None) -> Iterator[Any]:
        """The batches with these columns, or with all if none is named. Only a file can skip to some `numbers`."""
        with blaming_the_file(_NAME):
            for part in self._parts:
                # pyarrow copies the columns that it is asked to single out, which pays only if they are compressed.
                opened = self._open(part, positions if self._inflated else [])
                chosen = numbers or range(len(part.rows))
                for batch in map(opened.get_batch, chosen) if self.is_file else opened:
                    budget.checkpoint()
                    wanted = batch.select(positions) if positions and not self._inflated else batch
                    wanted.validate(full=True)
                    yield wanted

    def reader(self) -> TypedReader:
        return TypedReader(self._names, sum(self.batch_rows), self._fetch)

    def _fetch(self, positions: Sequence[int]) -> list[Cells]:
        found: dict[int, Any] = {position: unusable(self.schema.field(position).type) for position in positions}
        if wanted := sorted(position for position in positions if found[position] is None):
            admit_columns(sum(self.batch_rows) * len(wanted), self._inflated)
            schema = pa.schema([self.schema.field(position) for position in wanted], self.schema.metadata)
            with blaming_the_file(_NAME):
                table = gathered(self.batches(wanted), schema, sum(self.batch_rows))
                found.update(zip(wanted, table_reader(table).read(range(len(wanted))), strict=True))
        return [found[position] for position in positions]


def gathered(batches: Iterator[Any], schema: Any, n_rows: int) -> Any:
    """The batches as a table. Text can expand by more than any header says, so its size is watched as it comes."""
    texts = [place for place, field in enumerate(schema) if not pa.types.is_primitive(field.type)]
    kept, seen, size = [], set(), 0
    for batch in batches:
        budget.checkpoint()
        size_before = size
        for place in texts:
            column = batch.column(place)
            for buffer in (column.dictionary if pa.types.is_dictionary(column.type) else column).buffers():
                if buffer is not None and buffer.address not in seen:
                    seen.add(buffer.address)
                    size += buffer.size
        if texts:
            limit_expansion(size)
            budget.reserve(costs.next_batch(size - size_before))
        kept.append(batch)
    table = pa.Table.from_batches(kept) if kept else pa.Table.from_batches([], schema)
    if table.num_rows != n_rows:
        raise ValueError("the rows are not as many as was declared")
    return table
