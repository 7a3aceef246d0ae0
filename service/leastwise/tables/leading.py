"""What each column of chunked data holds, where the first chunk alone may not show it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.tables.columns import Categories, Numbers, Table, Unit

_ENOUGH_EVIDENCE = 8


class ListingTable(Table, Protocol):
    def numeric_names(self) -> list[str]: ...


class Leading:
    """The first chunk, but with each column from the early chunk that says most about it.

    Otherwise a column that starts empty would pass for numbers, and one that starts with a stray word for text.
    """

    def __init__(self, chunks: Callable[[], Iterator[ListingTable]]) -> None:
        self._chunks = chunks
        self._first = next(chunks())
        self._telling: dict[str, ListingTable] = {}

    @property
    def names(self) -> Sequence[str]:
        return self._first.names

    @property
    def reading(self) -> None:
        return None

    @property
    def n_rows(self) -> int:
        return self._first.n_rows

    def load(self, names: Iterable[str]) -> None:
        pending = [name for name in dict.fromkeys(names) if name not in self._telling]
        best, total = Counter[str](), Counter[str]()
        for number, chunk in enumerate(self._chunks() if pending else ()):
            table = chunk if number else self._first
            table.load(pending)
            for name in pending:
                evidence = _evidence(table, name)
                if not number or evidence > best[name]:
                    self._telling[name], best[name] = table, evidence
                total[name] += evidence
            if not (pending := [name for name in pending if total[name] < _ENOUGH_EVIDENCE]):
                return

    def column(self, name: str) -> Numbers | Categories:
        self.load([name])
        return self._telling[name].column(name)

    def numeric_names(self) -> list[str]:
        self.load(self.names)
        numeric = {table: set(table.numeric_names()) for table in set(self._telling.values())}
        return [name for name in self.names if name in numeric[self._telling[name]]]

    def numbers(self, name: str, unit: Unit | None = None) -> Numbers:
        return self._first.numbers(name, unit)

    def categories(self, name: str, *, text: bool = False) -> Categories:
        return self._first.categories(name, text=text)

    def place(self, row: int) -> str:
        return self._first.place(row)


def _evidence(table: Table, name: str) -> int:
    """How many numbers, or different words, a column has. One that can't be read is evidence enough."""
    try:
        column = table.column(name)
    except LeastwiseError:
        return _ENOUGH_EVIDENCE
    return int(np.count_nonzero(~np.isnan(column.values))) if isinstance(column, Numbers) else len(column.levels)
