"""A part of a file on disk: a small description that any process can turn into a table."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leastwise.errors import LeastwiseError
from leastwise.tables.columns import Categories, Numbers, Unit
from leastwise.tables.hints import Hints
from leastwise.tables.table import CellTable


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """A file that is cut into parts. `name` is the user's for it, and `location` where its plain bytes are."""

    name: str
    location: Path
    hints: Hints
    keep_blank_rows: bool
    # What each part covers, in bytes or rows.
    spans: list[tuple[int, int]] = field(default_factory=list, init=False)
    _settled: dict[tuple[str, str], str | None] = field(default_factory=dict, init=False)

    @abstractmethod
    def part(self, start: int, stop: int) -> CellTable: ...

    def decimal(self, name: str) -> str | None:
        return self._first_shown("decimals", name)

    def date_format(self, name: str) -> str | None:
        return self._first_shown("date_formats", name)

    def _first_shown(self, convention: str, name: str) -> str | None:
        """What the first part that settles it says, so that every part is read alike, in any order and any process."""
        if (convention, name) not in self._settled:
            shown = None
            for span in self.spans:
                table = self.part(*span)
                with suppress(LeastwiseError):
                    table.numbers(name)
                if shown := getattr(table, convention).get(name):
                    break
            self._settled[convention, name] = shown
        return self._settled[convention, name]


@dataclass(frozen=True)
class Piece:
    """`size` is this piece's share of the file's bytes."""

    source: Source
    start: int
    stop: int
    size: int

    @property
    def path(self) -> str:
        return self.source.name

    def table(self) -> "FileTable":
        with naming(self.path):
            table = self.source.part(self.start, self.stop)
        if len(self.source.spans) > 1:
            table.whole_file = self.source
        return FileTable(table, self.path)


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Errors say which file they are about."""
    try:
        yield
    except LeastwiseError as error:
        raise LeastwiseError(error.code, f"{path}: {error.detail}", loc=error.loc, columns=error.columns) from None
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise LeastwiseError("invalid_file", f"{path} can't be read: {reason}. Check the path and the file.") from None


class FileTable:
    """A `design.columns.Table` whose places and errors name its file."""

    def __init__(self, table: CellTable, path: str) -> None:
        self._table, self._path = table, path

    @property
    def names(self) -> Sequence[str]:
        return self._table.names

    @property
    def reading(self) -> dict[str, Any] | None:
        return self._table.reading

    @property
    def n_rows(self) -> int:
        with naming(self._path):
            return self._table.n_rows

    def load(self, names: Iterable[str]) -> None:
        with naming(self._path):
            self._table.load(names)

    def column(self, name: str) -> Numbers | Categories:
        with naming(self._path):
            return self._table.column(name)

    def numbers(self, name: str, unit: Unit | None = None) -> Numbers:
        with naming(self._path):
            return self._table.numbers(name, unit)

    def categories(self, name: str, *, text: bool = False) -> Categories:
        with naming(self._path):
            return self._table.categories(name, text=text)

    def numeric_names(self) -> list[str]:
        with naming(self._path):
            return self._table.numeric_names()

    def place(self, row: int) -> str:
        return f"{self._table.place(row)} of {self._path}"
