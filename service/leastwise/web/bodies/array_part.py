"""The `arrays` part of an upload: a table whose columns are the options that have an entry for each row."""

import re

import numpy as np

from leastwise import budget, costs
from leastwise.errors import LeastwiseError, quote
from leastwise.solver.arrays import Floats
from leastwise.tables.files import File
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table

_COLUMN = re.compile(r"(X|y)(\.\d+)?|(sample_weights)")


def unpack(file: File) -> dict[str, Floats]:
    """A column `y` is that list, and the columns `X.0`, `X.1` and so on are that matrix."""
    table = as_table(file, Hints(), keep_blank_rows=True)
    columns: dict[str, list[str]] = {}
    for name in table.names:
        if not (match := _COLUMN.fullmatch(name)):
            raise _misnamed(name)
        columns.setdefault(match[1] or match[3], []).append(name)
    table.load(table.names)
    budget.reserve(costs.stacking_columns(table.n_rows * len(table.names)))
    arrays = {}
    for option, names in columns.items():
        if names == [option]:
            arrays[option] = table.numbers(option).values
            continue
        for place, name in enumerate(names):
            if name != f"{option}.{place}":
                raise _misnamed(name)
        arrays[option] = np.array([table.numbers(name).values for name in names]).T
    return arrays


def _misnamed(name: str) -> LeastwiseError:
    detail = (
        f"`arrays` has a column {quote(name)} out of place. Name its columns X, y or sample_weights, "
        "and those of a matrix X.0, X.1, ... or y.0, y.1, ..., in order."
    )
    return LeastwiseError("invalid_request", detail, loc=["arrays"])
