"""Records, one object to a row, gathered into columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from leastwise.budget import claim
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.tables.cells import exact_floats
from leastwise.tables.json.number_lists import PIECE_BYTES, Body
from leastwise.tables.json.strict import decode_text

_BETWEEN = re.compile(rb"\}[ \t\r\n]*,(?=[ \t\r\n]*\{)")
_END = re.compile(rb"\}[ \t\r\n]*\]")
_FEW = 32


class Records:
    """Batches of records as columns. Numbers are packed as they come, and an absent key is missing."""

    def __init__(self) -> None:
        self.n_rows = 0
        # A column is a list of runs, each with the row where it begins, so that a rare key costs little.
        self._runs: dict[Any, list[tuple[int, Sequence[Any] | np.ndarray]]] = {}

    @property
    def keys(self) -> list[Any]:
        return list(self._runs)

    def extend(self, records: Sequence[Any]) -> None:
        for key, cells in self._transposed(records):
            packed = exact_floats(cells) if len(cells) > _FEW else None
            self._runs.setdefault(key, []).append((self.n_rows, cells if packed is None else packed))
        self.n_rows += len(records)

    def _transposed(self, records: Sequence[Any]) -> Iterator[tuple[Any, Sequence[Any]]]:
        if set(map(type, records)) != {dict}:
            for row, record in enumerate(records, self.n_rows):
                if not isinstance(record, Mapping):
                    detail = f'Row {row:,} is not an object. Send records such as {{"x": 1}}, or a matrix as `X`.'
                    raise LeastwiseError("invalid_request", detail, loc=["data", row])
        keys = dict.fromkeys(chain.from_iterable(records))
        width = len(self._runs) + sum(key not in self._runs for key in keys)
        enforce("max_columns", width, "The records have {} different keys", "Send only the columns that you need")
        enforce("max_cells", width * (self.n_rows + len(records)), "The records make {} cells", "Send them in batches")
        claim(16 * len(keys) * len(records), 500.0 * len(keys) * len(records))
        if len(keys) > 1 and sum(map(len, records)) == len(keys) * len(records):
            return zip(keys, zip(*map(itemgetter(*keys), records), strict=True), strict=True)
        return ((key, [record.get(key) for record in records]) for key in keys)

    def column(self, key: Any) -> Sequence[Any] | np.ndarray:
        runs = self._runs.get(key, [])
        if runs and len(runs[0][1]) == self.n_rows:
            return runs[0][1]
        packed = [(row, run if isinstance(run, np.ndarray) else exact_floats(run)) for row, run in runs]
        if all(run is not None for _, run in packed):
            values = np.full(self.n_rows, np.nan)
            for row, numbers in packed:
                assert numbers is not None
                values[row : row + len(numbers)] = numbers
            return values
        cells: list[Any] = [None] * self.n_rows
        for row, run in runs:
            cells[row : row + len(run)] = run.tolist() if isinstance(run, np.ndarray) else run
        return cells


def flat_records(piece: bytes) -> list[dict[str, Any]] | None:
    """A JSON list of records, if orjson reads it as the general decoder would."""
    try:
        records: list[Any] = orjson.loads(piece)
    except orjson.JSONDecodeError:
        return None
    if set(map(type, records)) != {dict}:
        return None
    text = np.frombuffer(piece, np.uint8)
    # Every key ends in a colon that follows a quote or a space. More of those than keys may be a key repeated.
    keys = np.count_nonzero((text[1:] == ord(":")) & (text[:-1] <= ord('"')))
    if keys != sum(map(len, records)) or piece.find(b"[", 1) >= 0:
        return None
    # orjson rounds an integer of more than 64 bits, which may be an identifier.
    edges = chain(records[0].values(), records[-1].values())
    return None if any(type(cell) is float and abs(cell) >= 2.0**63 for cell in edges) else records


def read_records(body: Body, start: int) -> tuple[Records, int] | None:
    """The list of objects that opens at `start`, and where it ends. None leaves it to the general decoder."""
    records, start = Records(), start + 1
    while True:
        between = _BETWEEN.search(body, start + PIECE_BYTES, start + 16 * PIECE_BYTES)
        limit = between.end() if between else start + 16 * PIECE_BYTES
        end = _END.search(body, start, limit) if body.find(b"]", start, limit) >= 0 else None
        if (cut := end or between) is None:
            return None
        # A cut that falls inside a string or a cell leaves a piece that does not parse.
        piece = b"[" + body[start : cut.start()] + b"}]"
        try:
            batch = flat_records(piece) or decode_text(piece, depth=1)
        except LeastwiseError as error:
            if error.code == "too_large":
                raise
            return None
        if set(map(type, batch)) != {dict}:
            return None
        records.extend(batch)
        start = cut.end()
        if end:
            return records, start
