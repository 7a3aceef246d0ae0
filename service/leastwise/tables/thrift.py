"""Enough of Thrift's compact protocol to read the sizes in a Parquet file. A struct is a dict by field number."""

from typing import Any

_DEEPEST = 16


class Reader:
    """Raises IndexError or ValueError on anything that is not a whole struct."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data, self.position = data, position

    def struct(self, depth: int = 0) -> dict[int, Any]:
        members: dict[int, Any] = {}
        field = 0
        while head := self._byte():
            field = field + (head >> 4) if head >> 4 else self._signed()
            kind = head & 15
            members[field] = kind == 1 if kind in (1, 2) else self._value(kind, depth + 1)
        return members

    def _value(self, kind: int, depth: int) -> Any:
        if depth > _DEEPEST:
            raise ValueError("nested too deep")
        if 4 <= kind <= 6:
            return self._signed()
        if kind == 12:
            return self.struct(depth)
        if kind in (7, 8):
            length = 8 if kind == 7 else self._unsigned()
            self.position += length
            return self._data[self.position - length : self.position]
        if kind in (9, 10):
            head = self._byte()
            length = self._unsigned() if head >> 4 == 15 else head >> 4
            if length > len(self._data) - self.position:
                raise ValueError("a list is longer than the file")
            return [self._value(head & 15, depth + 1) for _ in range(length)]
        if 1 <= kind <= 3:
            return self._byte()
        raise ValueError("a type that Parquet does not use")

    def _byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]

    def _unsigned(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            number |= (byte & 127) << shift
            if byte < 128:
                return number
        raise ValueError("an endless number")

    def _signed(self) -> int:
        number = self._unsigned()
        return (number >> 1) ^ -(number & 1)
