"""Arrow streams and files as tables. Plain numbers are used where they lie; polars decodes the other columns."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from leastwise.budget import claim
from leastwise.limits import enforce
from leastwise.tables.arrow_messages import Batch, Field, read_messages
from leastwise.tables.cells import EXACT_INTEGERS, Cells, Values
from leastwise.tables.hints import Hints
from leastwise.tables.parquet import check_expansion
from leastwise.tables.polars_frames import StoredTable, damage, from_polars
from leastwise.tables.text import Content

KIND = "Arrow"


def of_arrow(content: Content, hints: Hints) -> StoredTable:
    hints.forbid_layout("an Arrow file")
    claim(0, len(content))
    with damage(KIND):
        fields, messages = read_messages(memoryview(content))
    records = [batch for batch in messages if not batch.is_dictionary]
    n_rows = sum(batch.rows for batch in records)
    enforce("max_cells", n_rows, "The file has {} rows", "Send it in batches")
    by_name = {field.name: (position, field) for position, field in enumerate(fields)}

    def read(names: list[str]) -> Mapping[str, Cells]:
        with damage(KIND):
            if any(batch.nodes[by_name[name][1].node, 0] != batch.rows for batch in records for name in names):
                raise ValueError("a column is not as long as its batch")
            plain = not any(batch.compressed for batch in messages)
            check_expansion(n_rows * len(names), 0 if plain else sum(batch.expanded() for batch in messages))
            found = {name: _numbers(by_name[name][1], records) if plain else None for name in names}
            cells: dict[str, Cells] = {name: values for name, values in found.items() if values is not None}
            if rest := sorted((name for name in names if name not in cells), key=lambda name: by_name[name][0]):
                longest = sum(int(batch.nodes[:, 0].max(initial=0)) for batch in messages if batch.is_dictionary)
                check_expansion(longest, 2 * len(content))
                decode = pl.read_ipc if content[:6] == b"ARROW1" else pl.read_ipc_stream
                frame = decode(bytes(content), columns=[by_name[name][0] for name in rest])
                cells |= {name: from_polars(series) for name, series in zip(rest, frame.iter_columns(), strict=True)}
            return cells

    nested = [field.name for field in fields if field.nested]
    return StoredTable([field.name for field in fields], nested, n_rows, read, hints)


def _numbers(field: Field, batches: list[Batch]) -> Values | None:
    if field.dtype is None:
        return None
    parts = []
    for batch in batches:
        first = field.buffer + int(batch.view_buffers[: field.views].sum())
        validity, data = (batch.body[start : start + size] for start, size in batch.buffers[first : first + 2].tolist())
        values = np.frombuffer(data, field.dtype, batch.rows)
        if batch.nodes[field.node, 1]:
            present = np.unpackbits(np.frombuffer(validity, np.uint8, -(-batch.rows // 8)), bitorder="little")
            values = np.where(present[: batch.rows].view(bool), values, np.nan)
            if "f" not in field.dtype and np.count_nonzero(np.abs(values) >= EXACT_INTEGERS):
                return None
        parts.append(values)
    if len({part.dtype for part in parts}) > 1 and "f" not in field.dtype:
        return None
    return Values(np.require(parts[0], requirements="A") if len(parts) == 1 else np.concatenate(parts or [np.empty(0)]))
