"""Tables of Python lists and arrays, in the four shapes that JSON brings."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from leastwise.errors import LeastwiseError, quote
from leastwise.limits import enforce
from leastwise.tables import marks
from leastwise.tables.cells import Cells, from_array, from_list
from leastwise.tables.hints import Hints
from leastwise.tables.json.record_lists import Records
from leastwise.tables.table import CellTable

_SPLIT_KEYS = frozenset({"index", "columns", "data"})


class ListTable(CellTable):
    """`fetch` gives the list, array or series that a key of the header stands for."""

    def __init__(self, keys: Sequence[Any], n_rows: int, fetch: Callable[[Any], Any], hints: Hints) -> None:
        super().__init__([str(key) for key in keys], hints)
        enforce("max_cells", n_rows * len(keys), "The table has {} cells", "Send it in batches")
        self._keys, self._n_rows, self._fetch = keys, n_rows, fetch

    @property
    def n_rows(self) -> int:
        return self._n_rows

    def cells(self, name: str, *, written: bool = False) -> Cells:
        column = self._fetch(self._keys[self.positions[name]])
        if isinstance(column, list | tuple):
            return from_list(column, marks.marks(self.hints.na_values, marks.AMONG_NUMBERS))
        return _cells_of(column)


def _cells_of(column: Any) -> Cells:
    if isinstance(column, np.ndarray):
        return from_array(column)
    if isinstance(column, Sequence):
        return from_list(column)
    library = type(column).__module__.partition(".")[0]
    if library == "pandas":
        from leastwise.tables.pandas_frames import from_pandas

        return from_pandas(column)
    if library == "polars":
        from leastwise.tables.polars_frames import from_polars

        return from_polars(column)
    return from_array(np.asarray(column))


def is_column(value: Any) -> bool:
    kind = type(value)
    if kind is list:
        return True
    return hasattr(kind, "__len__") and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0


def of_records(records: Sequence[Any] | Records, hints: Hints) -> ListTable:
    if not isinstance(records, Records):
        listed, records = records, Records()
        records.extend(listed)
    return ListTable(records.keys, records.n_rows, records.column, hints)


def of_mapping(data: Mapping[Any, Any], hints: Hints) -> ListTable:
    if _is_split(data):
        return _of_split(data["columns"], data["data"], hints)
    if data and all(isinstance(column, Mapping) for column in data.values()):
        return _of_indexed(data, hints)
    # R's jsonlite sends a list of one item as the item.
    columns = {key: column if is_column(column) else [column] for key, column in data.items()}
    first = next(iter(columns), None)
    n_rows = len(columns[first]) if columns else 0
    for key, column in columns.items():
        if len(column) != n_rows:
            detail = (
                f"Column {quote(key)} has {len(column):,} values but {quote(first)} has {n_rows:,}. "
                "Send one value for each row, with null for a missing one."
            )
            raise LeastwiseError("shape_mismatch", detail, loc=["data", str(key)], columns=[str(key)])
    return ListTable(list(columns), n_rows, columns.__getitem__, hints)


def _is_split(data: Mapping[Any, Any]) -> bool:
    if not ("columns" in data and "data" in data and data.keys() <= _SPLIT_KEYS):
        return False
    names, rows = data["columns"], data["data"]
    return is_column(names) and isinstance(rows, list | tuple | np.ndarray) and (not len(rows) or is_column(rows[0]))


def _of_split(names: Sequence[Any], rows: Any, hints: Hints) -> ListTable:
    is_matrix = isinstance(rows, np.ndarray) and rows.ndim == 2
    for index, row in enumerate(rows[:1] if is_matrix else rows):
        if not is_column(row) or len(row) != len(names):
            found = f"has {len(row):,} values" if is_column(row) else "is not a list"
            detail = f"Row {index:,} {found}, but `columns` has {len(names):,} names. Send one value for each column."
            raise LeastwiseError("shape_mismatch", detail, loc=["data", "data", index])
    positions = {str(name): position for position, name in enumerate(names)}

    def fetch(name: str) -> Any:
        return rows[:, positions[name]] if is_matrix else list(map(itemgetter(positions[name]), rows))

    return ListTable([str(name) for name in names], len(rows), fetch, hints)


def _of_indexed(data: Mapping[Any, Mapping[Any, Any]], hints: Hints) -> ListTable:
    """pandas' default shape. Cells meet by their index, in the order in which it first appears."""
    index: dict[Any, Any] = {}
    for column in data.values():
        index.update(column)
    return ListTable(list(data), len(index), lambda key: list(map(data[key].get, index)), hints)
