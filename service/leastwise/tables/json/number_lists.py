"""JSON arrays of numbers straight to NumPy, in pieces that several threads can read.

Whatever is unusual is declined, and left to the general decoder.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from leastwise import budget, costs
from leastwise.limits import enforce
from leastwise.solver.arrays import Floats
from leastwise.solver.kernels.compiling import Bytes
from leastwise.solver.threads import in_order
from leastwise.tables.json.number_kernels import MALFORMED, count_values, powers_of_ten, read_values
from leastwise.tables.readers.text.charsets import Text

# Enough to be worth handing to a thread.
_BYTES_IN_TASK = 1 << 20
_FIRST_ROW = re.compile(rb"\[[ \t\r\n]*\[")
_NUMBER = re.compile(rb"[-+.0-9eE]+")


def read_array(body: Text, start: int, stop: int) -> Floats | None:
    """The list of numbers, or of equal rows of them, in `body[start:stop]`, which holds no quotation mark."""
    width = 0
    if _FIRST_ROW.match(body, start):
        width = body[start : body.find(b"]", start, stop)].count(b",") + 1
        enforce("max_columns", width, "A row has {} values", "Send one list for each row, not for each column")
    pieces = list(_pieces(body, start + 1, stop - 1, width))
    ends = [0, *accumulate(map(count_values, pieces))]
    enforce("max_cells", ends[-1], "An array has {} values", "Send it in batches")
    budget.reserve(costs.decoding_json_numbers(stop - start, ends[-1]))
    values = np.empty(ends[-1])

    def read(place: int) -> bool:
        return _read_piece(pieces[place], width, values[ends[place] : ends[place + 1]])

    if not all(in_order(read, range(len(pieces)))):
        return None
    return values.reshape(-1, width) if width else values


def _pieces(body: Text, start: int, stop: int, width: int) -> Iterator[Bytes]:
    """The inside of an array, cut at commas between its items."""
    text = np.frombuffer(body, np.uint8)
    while start <= stop:
        cut = start + _BYTES_IN_TASK
        if width:
            cut = body.find(b"]", cut, stop)
        if cut < 0 or (cut := body.find(b",", cut, stop)) < 0:
            cut = stop
        yield text[start:cut]
        start = cut + 1


def _read_piece(text: Bytes, width: int, values: Floats) -> bool:
    starts = np.empty(len(values), np.intp)
    count = read_values(text, width, powers_of_ten(), values, starts)
    if count == MALFORMED:
        return False
    if count:
        found = (_NUMBER.match(text.data, at) for at in starts[:count].tolist())
        values[np.isinf(values)] = [float(number[0]) for number in found if number]
    return not (count and np.isinf(values).any())
