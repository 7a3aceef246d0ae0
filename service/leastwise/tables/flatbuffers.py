"""Enough of FlatBuffers for Arrow's metadata. A reader raises struct.error or ValueError on damage."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Flat:
    """One table of a FlatBuffer."""

    def __init__(self, data: memoryview, pointer: int) -> None:
        self._data = data
        self._start = pointer + self._read("<I", pointer)
        self._slots = self._start - self._read("<i", self._start)

    def _read(self, form: str, position: int) -> Any:
        if position < 0:
            raise ValueError("a pointer leads out of the message")
        return struct.unpack_from(form, self._data, position)[0]

    def find(self, slot: int) -> int:
        """Where a slot's value is, or 0 if it has none."""
        present = 4 + 2 * slot < self._read("<H", self._slots)
        offset = self._read("<H", self._slots + 4 + 2 * slot) if present else 0
        return self._start + offset if offset else 0

    def number(self, slot: int, form: str) -> int:
        return int(self._read(form, position)) if (position := self.find(slot)) else 0

    def table(self, slot: int) -> "Flat | None":
        return Flat(self._data, position) if (position := self.find(slot)) else None

    def _vector(self, slot: int, size: int) -> tuple[int, int]:
        if not (position := self.find(slot)):
            return 0, 0
        start = position + self._read("<I", position) + 4
        if (stop := start + size * self._read("<I", start - 4)) > len(self._data):
            raise ValueError("a vector is longer than the message")
        return start, stop

    def tables(self, slot: int) -> Iterator["Flat"]:
        return (Flat(self._data, position) for position in range(*self._vector(slot, 4), 4))

    def text(self, slot: int) -> str:
        return str(self._data[slice(*self._vector(slot, 1))], "utf-8")

    def longs(self, slot: int, width: int) -> NDArray[np.int64]:
        return np.frombuffer(self._data[slice(*self._vector(slot, 8 * width))], "<i8").reshape(-1, width)


def with_metadata(buffer: bytes, slot: int, metadata: Mapping[str, str]) -> bytes:
    """`buffer`, with these pairs in the Arrow schema that its root holds in `slot`.

    Pointers only lead forward. So a new schema follows the buffer, and finds its fields in a second copy.
    """
    root = Flat(memoryview(buffer), 0)
    old = root.table(slot)
    assert old is not None
    fields = old.find(1) + struct.unpack_from("<I", buffer, old.find(1))[0]
    out = bytearray(buffer)

    def append(data: bytes, pointer: int | None = None, skip: int = 0, align: int = 4) -> int:
        """Add `data`, and aim the pointer at position `pointer` to `skip` bytes into it."""
        out.extend(bytes(-len(out) % align))
        start = len(out) + skip
        if pointer is not None:
            struct.pack_into("<I", out, pointer, start - pointer)
        out.extend(data)
        return start

    # Each table comes after its list of slots: (none, fields, metadata) for a schema, (key, value) for a pair.
    schema = append(struct.pack("<6Hi8x", 10, 12, 0, 4, 8, 0, 12), root.find(slot), skip=12)
    pairs = append(struct.pack("<I", len(metadata)) + bytes(4 * len(metadata)), schema + 8)
    for number, texts in enumerate(metadata.items(), 1):
        pair = append(struct.pack("<4Hi8x", 8, 12, 4, 8, 8), pairs + 4 * number, skip=8)
        for place, text in zip((4, 8), map(str.encode, texts), strict=True):
            append(struct.pack("<I", len(text)) + text + b"\0", pair + place)
    append(buffer, schema + 4, skip=fields, align=8)
    return bytes(out + bytes(-len(out) % 8))
