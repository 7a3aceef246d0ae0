"""Which columns a request correlates, and their values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leastwise import budget
from leastwise.errors import LeastwiseError, listing, quote, unknown_column
from leastwise.limits import enforce
from leastwise.notices import Notice
from leastwise.schemas.arrays import Floats, refuse_infinity
from leastwise.schemas.options import refusal
from leastwise.schemas.requests import CorrelationRequest
from leastwise.solver.correlation.pairwise import Flags
from leastwise.solver.summarise import LARGEST, Rows
from leastwise.tables.columns import Table
from leastwise.tables.leading import ListingTable

_MATRICES_IN_REPLY = 6


@dataclass(frozen=True)
class Variables:
    """The `given` columns, then those to correlate. `parts` hold their values, as views of shape (some, rows)."""

    names: list[str]
    parts: list[Floats]
    table: Table | None = None
    matrices: tuple[tuple[str, Floats], ...] = ()

    @classmethod
    def of_table(cls, table: Table, names: list[str]) -> "Variables":
        table.load(names)
        return cls(names, [table.numbers(name).values[np.newaxis] for name in names], table)

    @classmethod
    def of_matrices(cls, request: CorrelationRequest) -> "Variables":
        matrices = tuple((name, array) for name, array in (("X", request.X), ("y", request.y)) if array is not None)
        parts = [np.atleast_2d(array.T) for _, array in matrices]
        names = list(request.feature_names or _numbered("x", len(parts[0])))
        if request.y is not None:
            names += request.target_names or (["y"] if request.y.ndim == 1 else _numbered("y", len(parts[1])))
        require_rows(parts[0].shape[1], request)
        if request.columns is None and not request.given:
            _check_count(len(names))
            return cls(names, parts, matrices=matrices)
        if twice := _repeated(names):
            raise refusal("target_names", f"X and y both have a column {quote(twice)}. Give each its own name.")
        chosen = _choose(request, names, names)
        values = dict(zip(names, (column for part in parts for column in part), strict=True))
        return cls(chosen, [values[name][np.newaxis] for name in chosen], matrices=matrices)

    @property
    def n_rows(self) -> int:
        return int(self.parts[0].shape[1])

    def holding(self, series: Floats) -> "Variables":
        return replace(self, parts=[series])

    def rows(self) -> Rows:
        def fill(out: Floats, rows: slice) -> None:
            np.concatenate([part[:, rows] for part in self.parts], out=out)

        return Rows(self.n_rows, 1 + len(self.names), 0, fill)

    def series(self) -> Floats:
        """All the values as one array, variables × rows."""
        if len(self.parts) == 1 and self.parts[0].flags.c_contiguous:
            return self.parts[0]
        budget.claim(8 * len(self.names) * self.n_rows)
        return np.concatenate(self.parts, out=np.empty((len(self.names), self.n_rows)))

    def refuse_extremes(self, series: Floats) -> None:
        if max(np.fmax.reduce(series, None), -np.fmin.reduce(series, None)) > LARGEST:
            for name, array in self.matrices:
                refuse_infinity(array, name)
            raise self.fault(np.abs(series) > LARGEST, f"is beyond ±{LARGEST:g}", "Send it in larger units")

    def fault(self, cells: Flags, what: str, remedy: str) -> LeastwiseError:
        """An error about the first marked cell of `series()`."""
        row = int(cells.any(axis=0).argmax())
        name = self.names[int(cells[:, row].argmax())]
        place = f"row {row:,}" if self.table is None else self.table.place(row)
        loc: list[str | int] = [] if self.table is None else ["data", name, row]
        detail = f"Column {quote(name)} {what} in {place}. {remedy}."
        return LeastwiseError("invalid_value", detail, loc=loc, columns=[name])


def choose_columns(request: CorrelationRequest, table: ListingTable) -> tuple[list[str], list[Notice]]:
    """The names of a table's variables, and a warning about the columns that are not among them."""
    if request.columns is not None:
        return _choose(request, table.names, []), []
    chosen = _choose(request, table.names, table.numeric_names())
    taken = set(chosen)
    if not (skipped := [name for name in table.names if name not in taken]):
        return chosen, []
    message = f"Left out because they do not hold numbers: {listing(skipped)}. List `columns` to choose for yourself."
    return chosen, [Notice("columns_skipped", message, skipped)]


def require_rows(usable: int, request: CorrelationRequest, dropped: int = 0) -> None:
    if usable < (needed := 2 + len(request.given or ())):
        gaps = f" once {dropped:,} with a gap are left out" if dropped else ""
        remedy = "Send more rows, or leave out the columns with the most gaps" if dropped else "Send more rows"
        detail = f"This correlation needs at least {needed:,} rows, but the data has {usable:,}{gaps}. {remedy}."
        raise LeastwiseError("too_few_samples", detail)


def _choose(request: CorrelationRequest, known: Sequence[str], usual: list[str]) -> list[str]:
    given, present = request.given or [], set(known)
    for option, names in (("given", given), ("columns", request.columns or [])):
        _check_count(max(len(names), 1))
        if twice := _repeated(names):
            raise refusal(option, f"`{option}` has {quote(twice)} more than once. List each column once.")
        for place, name in enumerate(names):
            if name not in present:
                raise unknown_column(name, known, [option, place])
    held = set(given)
    if both := [name for name in request.columns or () if name in held]:
        raise refusal("given", f"{quote(both[0])} is in both `columns` and `given`. Keep it in one of them.")
    columns = [name for name in usual if name not in held] if request.columns is None else request.columns
    _check_count(len(columns), len(given))
    return given + columns


def _check_count(columns: int, given: int = 0) -> None:
    if not columns:
        raise refusal("columns", "There is no column of numbers to correlate. Name at least one in `columns`.")
    remedy = "Choose fewer with `columns`"
    enforce("max_design_columns", columns + given, "There are {} variables to correlate", remedy)
    enforce("max_reply_numbers", _MATRICES_IN_REPLY * columns**2, "The reply would hold {} numbers", remedy)


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _repeated(names: list[str]) -> str | None:
    return Counter(names).most_common(1)[0][0] if len(set(names)) < len(names) else None
