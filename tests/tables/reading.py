"""Short ways to get a table and to look at it."""

import numpy as np
import pytest
from leastwise.errors import LeastwiseError
from leastwise.tables.columns import Numbers
from leastwise.tables.files import CSV, File
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table


def table_of(data, media_type=CSV, keep_blank_rows=False, **hints):
    data = data.encode() if isinstance(data, str) else data
    data = File(data, media_type) if isinstance(data, bytes) else data
    return as_table(data, Hints(**hints), keep_blank_rows=keep_blank_rows)


def listed(column):
    """A column as a list, with None for missing."""
    if isinstance(column, Numbers):
        return [None if np.isnan(value) else value for value in column.values.tolist()]
    return [None if code < 0 else column.levels[code] for code in column.codes]


def contents(table):
    table.load(table.names)
    columns = {name: listed(table.column(name)) for name in table.names}
    assert all(len(column) == table.n_rows for column in columns.values())
    return columns


def read(data, media_type=CSV, **options):
    return contents(table_of(data, media_type, **options))


def refusal(data, media_type=CSV, **options):
    with pytest.raises(LeastwiseError) as caught:
        read(data, media_type, **options)
    return caught.value
