"""What a weight may be."""

from collections.abc import Callable

import numpy as np

from leastwise.errors import LeastwiseError
from leastwise.schemas.requests import check_length
from leastwise.solver.arrays import Floats

_LEAST, _MOST = 1e-100, 1e100
_MOST_OBSERVATIONS = 2**53


def checked_weights(weights: Floats, count: int, place: Callable[[int], str], *, frequencies: bool = False) -> Floats:
    """The weights of `count` rows, with NaN for a gap."""
    check_length("sample_weights", len(weights), count)
    if frequencies:
        rule = "Frequency weights are whole numbers from 0 up, with a sum below 2^53"
        running_total = np.nancumsum(weights.clip(0, _MOST_OBSERVATIONS))
        wrong = (weights < 0) | (weights > np.floor(weights)) | (running_total >= _MOST_OBSERVATIONS)
    else:
        rule = "Make each weight 0, or a number from 1e-100 to 1e100"
        wrong = (weights != 0) & ((weights < _LEAST) | (weights > _MOST))
    if wrong.any():
        row = int(wrong.argmax())
        detail = f"The weight at {place(row)} is {weights[row]:g}. {rule}."
        raise LeastwiseError("invalid_value", detail, loc=["sample_weights", row])
    return weights
