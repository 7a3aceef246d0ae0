"""Products and powers are made of centred numbers, which keeps their digits. These maps lead back to the caller's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import comb, prod

import numpy as np

from leastwise.budget import claim
from leastwise.design.layout import Centre, Column, Design
from leastwise.errors import LeastwiseError
from leastwise.solver.extended import Extended, Floats, power_above
from leastwise.solver.summarise import LARGEST


def centre_of(values: Floats) -> Centre:
    """Near the mean, with so few bits that integers stay integers and their products exact."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return Centre(low, 0.0)
    step = float(power_above(np.array(high - low))) / 16
    value = round(float(np.sum(values / len(values))) / step) * step
    return Centre(value, max(high - value, value - low))


def expansion(design: Design, columns: Sequence[Column], origins: Mapping[int, Centre] | None = None) -> Extended:
    """The matrix M for which the design's `columns` are `others @ M`.

    The others are the same columns centred on `origins`, or by default not centred at all.
    """
    claim(16 * len(columns) ** 2)
    places = {column: index for index, column in enumerate(columns)}
    matrix = Extended.of(np.eye(len(columns)))
    for index, column in enumerate(columns):
        if tuple(place for place, _ in column) in design.centred_terms:
            for lower, weight in _expanded(design, column, origins).items():
                if abs(weight) > LARGEST:
                    raise LeastwiseError("invalid_value", "A product of columns overflows. Use larger units for them.")
                hi = float(weight)
                matrix.hi[places[lower], index], matrix.lo[places[lower], index] = hi, float(weight - Fraction(hi))
    return matrix


def _expanded(design: Design, column: Column, origins: Mapping[int, Centre] | None) -> dict[Column, Fraction]:
    """A centred column as a sum of the other columns, by the binomial theorem."""
    whole = _binomials(design, column, {p: _origin(origins, p) - Fraction(c.value) for p, c in design.centres.items()})
    total: dict[Column, Fraction] = {}
    for lower, weight in whole.items():
        # A term that is never centred, such as a number by itself, must be brought the rest of the way.
        parts = {lower: Fraction(1)}
        if origins and tuple(place for place, _ in lower) not in design.centred_terms:
            parts = _binomials(design, lower, {place: -_origin(origins, place) for place in design.centres})
        for part, share in parts.items():
            total[part] = total.get(part, Fraction(0)) + weight * share
    return total


def _origin(origins: Mapping[int, Centre] | None, place: int) -> Fraction:
    return Fraction(origins[place].value if origins else 0)


def _binomials(design: Design, column: Column, steps: Mapping[int, Fraction]) -> dict[Column, Fraction]:
    """The column with each x replaced by x + step."""
    numbers = design.shiftable(tuple(place for place, _ in column))
    options = [
        [
            (((place, lower),) * (lower > 0), comb(int(chosen), lower) * steps[place] ** (int(chosen) - lower))
            for lower in range(int(chosen) + 1)
        ]
        if place in numbers
        else [(((place, chosen),), Fraction(1))]
        for place, chosen in column
    ]
    claim(0, 20_000 * prod(map(len, options)))
    return {
        tuple(part for parts, _ in picked for part in parts): prod((weight for _, weight in picked), start=Fraction(1))
        for picked in product(*options)
    }


def roughness(design: Design) -> Floats:
    """How much more rounding each selected column and target holds than its size suggests, having been centred."""
    factors = np.ones(len(design.selected) + len(design.formula.targets))
    for index, column in enumerate(design.coefficients, start=not design.formula.intercept):
        if (term := tuple(place for place, _ in column)) in design.centred_terms:
            centres = (design.centres[place] for place in design.shiftable(term))
            factors[index] += sum(abs(centre.value) / centre.reach for centre in centres if centre.reach)
    return factors


def back_maps(design: Design) -> tuple[Extended, Floats]:
    """From the caller's coefficients' columns to the centred ones, and the inverse of that."""
    uncentred = replace(design, centres=dict.fromkeys(design.centres, Centre(0.0, 0.0)))
    return expansion(design, design.coefficients), expansion(uncentred, design.coefficients, design.centres).hi
