"""What compressed Parquet pages and Arrow batches say that they inflate to.

pyarrow allocates whatever these headers ask for, and neither shows nor limits it: a Parquet footer may understate its
pages, and Arrow has no summary at all. A few kilobytes could take gigabytes, so the sizes are read first. Anything
malformed raises.
"""

import struct
from collections.abc import Iterator

from leastwise import budget

# Parquet: a page's header is a struct in Thrift's compact protocol.
_INFLATED_SIZE, _STORED_SIZE = 2, 3
_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT = 1, 2, 5, 6, 8, 12
_DEEPEST_STRUCT = 2
_MOST_FIELDS = 32
_LONGEST_VARINT = 10


def page_sizes(chunk: memoryview) -> Iterator[int]:
    """Of each page in a column chunk of a Parquet file."""
    position = 0
    while position < len(chunk):
        budget.checkpoint()
        integers, position = _thrift_struct(chunk, position, 0)
        if min(integers[_INFLATED_SIZE], integers[_STORED_SIZE]) < 0:
            raise ValueError("a page has a negative size")
        yield integers[_INFLATED_SIZE]
        position += integers[_STORED_SIZE]


def _thrift_struct(data: memoryview, position: int, depth: int) -> tuple[dict[int, int], int]:
    """A struct's integers by field number, and where it ends."""
    integers, number = {}, 0
    while head := data[position]:
        step, kind = divmod(head, 16)
        number, position = number + step, position + 1
        if not step or number > _MOST_FIELDS:
            raise ValueError("a field that no page header has")
        if kind in (_I32, _I64):
            zigzag, position = _varint(data, position)
            if kind == _I32 and zigzag >> 32:
                raise ValueError("a size that pyarrow would read as another")
            if kind == _I32:
                integers[number] = (zigzag >> 1) ^ -(zigzag & 1)
        elif kind == _BINARY:
            length, position = _varint(data, position)
            position += length
        elif kind == _STRUCT and depth < _DEEPEST_STRUCT:
            _, position = _thrift_struct(data, position, depth + 1)
        elif kind not in (_TRUE, _FALSE):
            raise ValueError("a type that no page header has")
    return integers, position + 1


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        number |= (byte & 127) << (7 * place)
        if byte < 128:
            return number, position + place + 1
    raise ValueError("an endless number")


# Arrow: a message's header and a file's footer are FlatBuffers tables, with these fields.
_MESSAGE_HEADER = 2
_DICTIONARY_BATCH = 1
_BATCH_ROWS, _BATCH_BUFFERS, _BATCH_COMPRESSION = 0, 2, 3
_FOOTER_BLOCKS = (2, 3)


def batch_size(header: memoryview, body: memoryview, is_dictionary: bool) -> tuple[int, int]:
    """The rows of an Arrow message, and the bytes that its compressed buffers inflate to."""
    batch = _child(header, _pointee(header, 0), _MESSAGE_HEADER)
    if is_dictionary:
        batch = _child(header, batch, _DICTIONARY_BATCH)
    at = _field(header, batch, _BATCH_ROWS)
    rows = struct.unpack_from("<q", header, at)[0] if at else 0
    if rows < 0:
        raise ValueError("a batch has a negative length")
    if not _field(header, batch, _BATCH_COMPRESSION):
        return rows, 0
    # A compressed buffer begins with its inflated length, or with -1 if it was left as it is.
    buffers = _structs(header, batch, _BATCH_BUFFERS, "<QQ")
    return rows, sum(max(struct.unpack_from("<q", body, start)[0], length) for start, length in buffers if length)


def message_offsets(file: memoryview) -> list[int]:
    """Where the footer of an Arrow file says that its dictionaries and batches are."""
    end = len(file) - len(b"ARROW1") - 4
    footer = file[end - struct.unpack_from("<I", file, end)[0] : end]
    root = _pointee(footer, 0)
    return [block[0] for number in _FOOTER_BLOCKS for block in _structs(footer, root, number, "<QQQ")]


def _pointee(data: memoryview, at: int) -> int:
    return at + int(struct.unpack_from("<I", data, at)[0])


def _field(data: memoryview, table: int, number: int) -> int:
    """Where a table's field is, or 0 if it is absent."""
    index = table - struct.unpack_from("<i", data, table)[0]
    entry = 4 + 2 * number
    if entry >= struct.unpack_from("<H", data, index)[0]:
        return 0
    offset = int(struct.unpack_from("<H", data, index + entry)[0])
    return table + offset if offset else 0


def _child(data: memoryview, table: int, number: int) -> int:
    if not (at := _field(data, table, number)):
        raise ValueError("a message is empty")
    return _pointee(data, at)


def _structs(data: memoryview, table: int, number: int, layout: str) -> Iterator[tuple[int, ...]]:
    if not _field(data, table, number):
        return iter(())
    start = _child(data, table, number)
    size = struct.unpack_from("<I", data, start)[0] * struct.calcsize(layout)
    return struct.iter_unpack(layout, data[start + 4 : start + 4 + size])
