"""polars' frames and series as tables and cells. Parquet, Arrow and text files pass through here too."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import polars as pl

from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.tables.cells import Cells, Factor, Unusable, Values, Words, from_list
from leastwise.tables.hints import Hints
from leastwise.tables.json_tables import ListTable
from leastwise.tables.table import CellTable

# A panic in Rust arrives as a BaseException.
FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_FEW_WORDS = 1000
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


def of_polars(data: Any, hints: Hints) -> CellTable:
    """A polars frame, lazy or not, or anything that offers an Arrow stream."""
    if isinstance(data, pl.LazyFrame):
        rows = data.select(pl.len()).collect().item()
        return StoredTable(*header_of(data), rows, lambda names: cells_of_frame(select(data, names)), hints)
    frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data)
    return ListTable(frame.columns, frame.height, frame.get_column, hints)


def header_of(frame: pl.LazyFrame) -> tuple[list[str], list[str]]:
    """The names of all the columns, and of those that are nested or binary."""
    schema = frame.collect_schema()
    return schema.names(), [name for name, kind in schema.items() if kind.is_nested() or kind == pl.Binary]


def select(frame: pl.LazyFrame, names: Sequence[str]) -> pl.DataFrame:
    # By position, since polars takes a name such as `*` or `^a.*$` for a pattern.
    positions = {name: position for position, name in enumerate(frame.collect_schema())}
    return frame.select(pl.nth([positions[name] for name in names])).collect()


def cells_of_frame(frame: pl.DataFrame, factors: Container[str] = ()) -> dict[str, Cells]:
    return {
        series.name: _as_factor(series) if series.name in factors and series.dtype.is_numeric() else from_polars(series)
        for series in frame.iter_columns()
    }


def _as_factor(series: pl.Series) -> Factor:
    codes = series.rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
    return Factor(codes, from_polars(series.drop_nulls().unique().sort()))


class StoredTable(CellTable):
    """Typed columns that are read when they are asked for. Those that hold lists or objects are never read."""

    def __init__(
        self,
        header: Sequence[str],
        nested: Iterable[str],
        n_rows: int,
        read: Callable[[list[str]], Mapping[str, Cells]],
        hints: Hints,
    ) -> None:
        super().__init__(header, hints)
        # pandas stores an index that has no name last, under one of its own making.
        self.names = [name for name in self.names if not name.startswith("__index_level_")]
        self._n_rows, self._read = n_rows, read
        self._cells: dict[str, Cells] = dict.fromkeys(nested, Unusable("a list, an object or bytes"))

    @property
    def n_rows(self) -> int:
        return self._n_rows

    def load(self, names: Iterable[str]) -> None:
        wanted = [name for name in dict.fromkeys(names) if name not in self._cells]
        super().load(wanted)
        if wanted:
            self._cells.update(self._read(wanted))

    def cells(self, name: str, *, written: bool = False) -> Cells:
        self.load([name])
        return self._cells[name]


@contextmanager
def damage(kind: str) -> Iterator[None]:
    """Whatever goes wrong in a reader of a binary format is the file's fault."""
    try:
        yield
    except (LeastwiseError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        # The service's overseer speaks through exceptions of its own, which must pass.
        if type(error).__module__.startswith("leastwise"):
            raise
        detail = f"The file can't be read as {kind}: it is damaged, cut off or of another kind. Export it again."
        raise LeastwiseError("invalid_file", detail) from error


def from_polars(series: pl.Series) -> Cells:
    kind = series.dtype
    if kind == pl.String:
        return words_of(series, "text")
    if isinstance(kind, pl.Categorical | pl.Enum):
        words = words_of(series.cast(pl.String), "text")
        return Factor(words.codes, Words(np.arange(len(words.words)), words.words, "text"))
    if kind == pl.Date:
        return Values(series.to_physical().cast(pl.Float64).to_numpy(), "date")
    if isinstance(kind, pl.Datetime | pl.Duration) or kind == pl.Time:
        ticks, scale = series.to_physical(), _PER_SECOND[getattr(kind, "time_unit", "ns")]
        seconds = (ticks // scale).cast(pl.Float64).to_numpy() + (ticks % scale).cast(pl.Float64).to_numpy() / scale
        return Values(seconds, "timestamp" if kind == pl.Datetime else "number")
    if kind.is_numeric() or kind in (pl.Boolean, pl.Null):
        if kind in (pl.Int64, pl.UInt64) and not series.null_count():
            return Values(series.to_numpy())
        # Through text, a decimal is rounded only once.
        values = (series.cast(pl.String) if kind.is_decimal() else series).cast(pl.Float64).to_numpy()
        if not kind.is_float() and np.count_nonzero(np.abs(values) >= 2.0**53):
            return words_of(series.cast(pl.String), "numbers")
        return Values(values)
    if kind == pl.Object:
        return from_list(series.to_list())
    return Unusable("a list or an object" if kind.is_nested() else f"{kind.base_type()} data")


def own_categories() -> pl.Categorical:
    """A categorical type whose codes count from 0 for one column alone, not for the whole process."""
    return pl.Categorical(pl.Categories.random())


def words_of(series: pl.Series, origin: Literal["file", "text", "numbers"]) -> Words:
    """A series of strings, or of `own_categories`."""
    if series.dtype == pl.String:
        # A dictionary lets a small file repeat a long string without end.
        length = int(series.str.len_bytes().cast(pl.Int64).sum())
        enforce("max_expanded_bytes", length, "A column of text expands to {} bytes", "Send it in batches")
        series = series.cast(own_categories())
    codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    if codes.max(initial=0) < _FEW_WORDS:
        assert isinstance(series.dtype, pl.Categorical)
        return Words(codes, series.dtype.categories.to_series().to_list(), origin)
    # polars hands over categories one at a time, so many are taken from a row that has each.
    rows = np.zeros(codes.max() + 2, dtype=np.int64)
    rows[codes] = np.arange(len(codes))
    return Words(codes, series.gather(rows[:-1]).cast(pl.String).to_list(), origin)
