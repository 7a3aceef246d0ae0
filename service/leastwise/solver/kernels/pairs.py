"""Arithmetic of about 106 bits, on pairs (high, low) of floats or of lanes. The steps are Knuth's and Dekker's."""

import math
from typing import Any

from leastwise.solver.arrays import Extended
from leastwise.solver.kernels.compiling import step
from leastwise.solver.kernels.lanes import fma, load, repeat_at, store

Pair = tuple[Any, Any]


@step
def exact_sum(a: Any, b: Any) -> Pair:
    high = a + b
    kept = high - a
    return high, (a - (high - kept)) + (b - kept)


@step
def plus(a: Pair, b: Pair) -> Pair:
    high, low = exact_sum(a[0], b[0])
    return exact_sum(high, low + (a[1] + b[1]))


@step
def negated(a: Pair) -> Pair:
    return -a[0], -a[1]


@step
def times(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    low = fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -high)))
    rounded = high + low
    return rounded, low - (rounded - high)


@step
def plus_product(running: Pair, a: Pair, b: Pair) -> Pair:
    """running + a * b, as one step of a long sum. End the sum with `tidied`."""
    product = a[0] * b[0]
    high, lost = exact_sum(running[0], product)
    return high, running[1] + (lost + fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -product))))


@step
def tidied(running: Pair) -> Pair:
    return exact_sum(running[0], running[1])


@step
def scaled(a: Pair, power_of_two: Any) -> Pair:
    return a[0] * power_of_two, a[1] * power_of_two


@step
def square_root(value: float) -> Pair:
    high = math.sqrt(value)
    return high, fma(-high, high, value) / (2 * high)


@step
def inverse_root(a: Pair) -> Pair:
    """1 / sqrt(a), by two of Newton's steps from the float64 value."""
    guess = 1 / math.sqrt(a[0]), 0.0
    for _ in range(2):
        shortfall = plus((1.0, 0.0), negated(times(times(a, guess), guess)))
        guess = plus(guess, (guess[0] * shortfall[0] / 2, 0.0))
    return guess


@step
def get(matrices: Extended, g: int, i: int, j: int) -> Pair:
    return matrices[g, 0, i, j], matrices[g, 1, i, j]


@step
def put(matrices: Extended, g: int, i: int, j: int, value: Pair) -> None:
    matrices[g, 0, i, j] = value[0]
    matrices[g, 1, i, j] = value[1]


@step
def get_lanes(matrices: Extended, g: int, i: int, j: int) -> Pair:
    """Eight entries of row i, from column j on."""
    return load(matrices, (g, 0, i, j)), load(matrices, (g, 1, i, j))


@step
def put_lanes(matrices: Extended, g: int, i: int, j: int, value: Pair) -> None:
    store(matrices, (g, 0, i, j), value[0])
    store(matrices, (g, 1, i, j), value[1])


@step
def get_repeated(matrices: Extended, g: int, i: int, j: int) -> Pair:
    """One entry, in every lane."""
    return repeat_at(matrices, (g, 0, i, j)), repeat_at(matrices, (g, 1, i, j))
