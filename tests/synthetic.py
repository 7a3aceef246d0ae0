"""Synthetic data, and a way to catch a refusal."""

import numpy as np
import pandas as pd
import pytest
from leastwise import LeastwiseError


def survey(n=200, seed=0):
    """Numbers, categories, weights and clusters, with errors whose variance grows with x."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.uniform(1, 5, n),
            "z": rng.normal(10, 2, n),
            "u": rng.normal(size=n),
            "g": rng.choice(["a", "b", "c"], n),
            "h": rng.choice(["p", "q"], n),
            "w": rng.uniform(0.5, 3, n),
            "copies": rng.integers(1, 4, n),
            "firm": rng.integers(0, 40, n),
            "year": rng.integers(2000, 2035, n),
        }
    )
    data["y"] = 1 + 2 * data.x - data.z + (data.g == "b") * data.x + rng.normal(size=n) * data.x
    data["v"] = data.z + rng.normal(size=n)
    return data


def awkward_columns(rng, n, count):
    """Columns of mixed scale. Some lie far from the origin, and some have a few values far from the others."""
    columns = rng.normal(size=(n, count))
    for column in columns.T:
        kind = rng.integers(4)
        if kind == 0:
            column += 10.0 ** rng.integers(1, 9)
        elif kind == 1:
            column[rng.integers(n, size=rng.integers(1, 4))] *= 10.0 ** rng.integers(2, 9)
    return columns * 10.0 ** rng.integers(-9, 10, count)


def refused(code, call, *args, **options):
    with pytest.raises(LeastwiseError) as caught:
        call(*args, **options)
    assert caught.value.code == code, caught.value.detail
    return caught.value


def codes(result):
    return [notice.code for notice in result.warnings]
