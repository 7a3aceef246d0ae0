"""The metadata of Arrow's IPC formats: what the columns are, and where in the bytes their buffers lie.

A reader raises struct.error, IndexError or ValueError on damage. Slots are those of Arrow's FlatBuffers definition.
"""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.flatbuffers import Flat

_NULL, _INT, _FLOAT, _UNION, _RUN_ENDS = 1, 2, 3, 14, 22
_VIEWS = (23, 24)
# The types that have other than two buffers: strings and list views have three, structs and fixed lists one.
_BUFFERS = {_NULL: 0, _RUN_ENDS: 0, 4: 3, 5: 3, 19: 3, 20: 3, 25: 3, 26: 3, 13: 1, 16: 1}
_DICTIONARY_BATCH, _RECORD_BATCH = 2, 3
_DEEPEST = 32


@dataclass(frozen=True)
class Field:
    """`dtype` is there for plain numbers. `node` and `buffer` are the field's first, not counting `views` before it."""

    name: str
    dtype: str | None
    nested: bool
    node: int
    buffer: int
    views: int


@dataclass(frozen=True)
class Batch:
    """`nodes` holds each array's length and null count, and `buffers` each buffer's offset in `body` and size."""

    rows: int
    nodes: NDArray[np.int64]
    buffers: NDArray[np.int64]
    view_buffers: NDArray[np.int64]
    body: memoryview
    compressed: bool
    is_dictionary: bool
    span: slice

    def expanded(self) -> int:
        """A compressed buffer begins with its full size."""
        if not self.compressed:
            return len(self.body)
        return sum(
            max(struct.unpack_from("<q", self.body, start)[0], size) for start, size in self.buffers.tolist() if size
        )


def read_messages(data: memoryview) -> tuple[list[Field], list[Batch]]:
    """The fields and the batches of a stream or a file."""
    if bytes(data[:6]) == b"ARROW1":
        length = struct.unpack_from("<I", data, len(data) - 10)[0]
        if bytes(data[-6:]) != b"ARROW1" or length > len(data) - 10:
            raise ValueError("no footer")
        footer = Flat(data[-10 - length : -10], 0)
        schema, starts = footer.table(1), [*footer.longs(2, 3)[:, 0].tolist(), *footer.longs(3, 3)[:, 0].tolist()]
        messages = [_message(data, start) for start in starts]
    else:
        messages, position = [], 0
        while position < len(data):
            message, body, span = _message(data, position)
            if message is None:
                break
            messages.append((message, body, span))
            position = span.stop
        first = messages.pop(0)[0]
        schema = first.table(2) if first and first.number(1, "<B") == 1 else None
    if schema is None or schema.number(0, "<h"):
        raise ValueError("no schema, or a big-endian one")
    return _fields(schema, len(data)), [_batch(*message) for message in messages]


def _message(data: memoryview, first: int) -> tuple[Flat | None, memoryview, slice]:
    if first < 0:
        raise ValueError("a block lies before the file")
    position = first + 4 * (data[first : first + 4] == b"\xff" * 4)
    start = position + 4 + struct.unpack_from("<I", data, position)[0]
    if start == position + 4:
        return None, data[:0], slice(first, start)
    message = Flat(data[position + 4 : start], 0)
    if not start <= (stop := start + message.number(3, "<q")) <= len(data):
        raise ValueError("a message is longer than the file")
    return message, data[start:stop], slice(first, stop)


def _batch(message: Flat | None, body: memoryview, span: slice) -> Batch:
    if message is None or (kind := message.number(1, "<B")) not in (_DICTIONARY_BATCH, _RECORD_BATCH):
        raise ValueError("not a batch")
    batch = message.table(2)
    if (batch := batch.table(1) if batch and kind == _DICTIONARY_BATCH else batch) is None:
        raise ValueError("an empty message")
    rows, nodes, buffers, views = batch.number(0, "<q"), batch.longs(1, 2), batch.longs(2, 2), batch.longs(4, 1)[:, 0]
    if min(rows, nodes.min(initial=0), buffers.min(initial=0), views.min(initial=0)) < 0:
        raise ValueError("a negative size")
    if max(buffers.max(initial=0), buffers.sum(axis=1).max(initial=0)) > len(body) or views.max(initial=0) > len(
        buffers
    ):
        raise ValueError("a buffer lies outside its batch")
    return Batch(rows, nodes, buffers, views, body, batch.table(3) is not None, kind == _DICTIONARY_BATCH, span)


def _fields(schema: Flat, length: int) -> list[Field]:
    nodes = buffers = views = 0

    def count(field: Flat, depth: int) -> None:
        nonlocal nodes, buffers, views
        # Fields may point at one another, so that a small schema describes a vast tree.
        if depth > _DEEPEST or 8 * nodes > length:
            raise ValueError("an endless schema")
        kind, details = field.number(2, "<B"), field.table(3)
        nodes += 1
        if field.table(4):
            buffers += 2
            return
        buffers += 1 + details.number(0, "<h") if kind == _UNION and details else _BUFFERS.get(kind, 2)
        views += kind in _VIEWS
        for child in field.tables(5):
            count(child, depth + 1)

    fields = []
    for field in schema.tables(1):
        nested = next(field.tables(5), None) is not None
        fields.append(Field(field.text(0), _dtype(field), nested, nodes, buffers, views))
        count(field, 0)
    return fields


def _dtype(field: Flat) -> str | None:
    kind, details = field.number(2, "<B"), field.table(3)
    if details is None or field.table(4) or kind not in (_INT, _FLOAT):
        return None
    if kind == _FLOAT:
        return ("<f2", "<f4", "<f8")[details.number(0, "<H")]
    return f"<{'i' if details.number(1, '<B') else 'u'}{details.number(0, '<i') // 8}"
