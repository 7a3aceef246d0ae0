"""The columns of a table, described before any is chosen."""

from dataclasses import replace

import numpy as np

from leastwise import costs
from leastwise.budget import checkpoint, reserve
from leastwise.design.syntax import Node
from leastwise.errors import LeastwiseError
from leastwise.schemas.previews import MOST_LEVELS_LISTED, Column, ColumnsResult, TableRequest
from leastwise.schemas.results import Problem
from leastwise.tables.cells import SECONDS_A_DAY, iso_text
from leastwise.tables.columns import Categories, Unit
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table
from leastwise.tables.table import Table


def preview(request: TableRequest) -> ColumnsResult:
    # A look at the columns should show similar levels, and not refuse them.
    table = as_table(request.data, replace(Hints.of(request), on_similar_levels=request.on_similar_levels or "keep"))
    table.load(table.names)
    reserve(costs.describing(table.n_rows, len(table.names)))
    columns = [_describe(table, name) for name in table.names]
    return ColumnsResult(n_rows=table.n_rows, columns=columns, reading=table.reading)


def _describe(table: Table, name: str) -> Column:
    checkpoint()
    spelt = str(Node("name", name))
    try:
        column = table.column(name)
    except LeastwiseError as error:
        if error.code not in ("invalid_value", "invalid_file"):
            raise
        return Column(name=name, in_formula=spelt, kind="unusable", error=Problem(**error.problem()))
    if isinstance(column, Categories):
        gaps, listed = int(np.count_nonzero(column.codes < 0)), list(column.levels[:MOST_LEVELS_LISTED])
        return Column(
            name=name, in_formula=spelt, kind="category", n_missing=gaps, n_distinct=len(column.levels), levels=listed
        )
    known = column.values[~np.isnan(column.values)]
    distinct = np.unique(known)
    low, high = (written(distinct[end], column.unit) if len(distinct) else None for end in (0, -1))
    gaps = table.n_rows - len(known)
    return Column(
        name=name, in_formula=spelt, kind=column.unit, n_missing=gaps, n_distinct=len(distinct), low=low, high=high
    )


def written(value: float, unit: Unit) -> float | str:
    """A value as a request would give it: a number, or a date in ISO form."""
    if unit == "number":
        return float(value)
    return str(iso_text(np.array([value * SECONDS_A_DAY if unit == "date" else value]))[0])
