"""From a frame's complete rows to a design, and to the design matrix, a block at a time."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from leastwise.design.centring import centre_of
from leastwise.design.formula import Formula
from leastwise.design.frame import Frame, Indices, Kinds, Recurrences, is_factor
from leastwise.design.layout import Design
from leastwise.solver.extended import Floats
from leastwise.solver.summarise import LARGEST, Rows
from leastwise.tables.columns import Categories, Level

_NUMERAL = re.compile(r"[-+]?[0-9]{1,300}(\.[0-9]*)?([eE][-+]?[0-9]+)?")


def learn_design(formula: Formula, kinds: Kinds, recurrences: Recurrences, frame: Frame) -> Design:
    levels = {}
    for place, variable in enumerate(formula.variables):
        if is_factor(variable, kinds):
            column = frame.factor(variable.source, recurrences)
            levels[place] = tuple(column.levels[code] for code in np.flatnonzero(np.bincount(column.codes)).tolist())
    design = Design(formula, kinds, recurrences, levels, {})
    places = sorted({place for term in design.centred_terms for place in design.shiftable(term)})
    centres = {place: centre_of(frame.evaluate(formula.variables[place].source, recurrences)) for place in places}
    return replace(design, centres=centres) if centres else design


def recode(column: Categories, levels: tuple[Level, ...]) -> Indices:
    """Each row's place among `levels`, or -1 for a level that is not there."""
    places = {level: place for place, level in enumerate(levels)}
    # One word among new rows makes their whole column text, but the numbers beside it are still known levels.
    found = column.levels if isinstance(levels[0], str) else map(_as_number, column.levels)
    return np.array([places.get(level, -1) for level in found], dtype=np.intp).take(column.codes)


def _as_number(level: Level) -> Level:
    if not isinstance(level, str) or not _NUMERAL.fullmatch(level):
        return level
    return int(level) if level.lstrip("+-").isdigit() else float(level)


def level_codes(design: Design, frame: Frame) -> dict[int, Indices]:
    variables = design.formula.variables
    return {
        place: recode(frame.factor(variables[place].source, design.recurrences), levels)
        for place, levels in design.levels.items()
    }


def encodable(design: Design, frame: Frame) -> NDArray[np.bool_]:
    """The complete rows whose transforms are finite and whose levels the design knows."""
    fine, formula = np.ones(frame.count, dtype=np.bool_), design.formula
    for source in (*formula.targets, *(variable.source for variable in formula.variables)):
        if source.kind != "name":
            fine &= np.abs(frame.compute(source, design.recurrences)) <= LARGEST
    rows = np.flatnonzero(fine)
    for codes in level_codes(design, frame.take(rows)).values():
        fine[rows[codes < 0]] = False
    return fine


def encode(
    design: Design,
    frame: Frame,
    *,
    targets: bool = True,
    weights: Floats | None = None,
    codes: dict[int, Indices] | None = None,
) -> Rows:
    """The full columns, for rows whose levels the design knows. `codes` saves finding the `level_codes` again."""
    formula = design.formula
    known = level_codes(design, frame) if codes is None else codes
    values = {
        place: frame.evaluate(variable.source, design.recurrences)
        for place, variable in enumerate(formula.variables)
        if place not in known
    }
    outputs = [frame.evaluate(target, design.recurrences) for target in formula.targets] if targets else []
    width = len(design.columns)

    def powers(place: int, rows: slice, centred: bool) -> list[Floats]:
        variable, x = formula.variables[place], values[place][rows]
        if variable.orthogonal:
            return design.recurrences[variable.node].poly(x)
        found = [x - design.centres[place].value if centred else x]
        while len(found) < variable.degree:
            found.append(found[-1] * found[0])
        return found

    def fill_term(out: Floats, term: tuple[int, ...], rows: slice) -> int:
        if len(term) == 1 and term[0] in values and not formula.variables[term[0]].degree:
            out[0] = values[term[0]][rows]
            return 1
        # Only one cell of the factors is nonzero in a row, so dummies are placed and never multiplied.
        stride, cells, numbers = 1, None, []
        for place in term:
            if place in known:
                cells = known[place][rows] * stride + (0 if cells is None else cells)
            else:
                columns = powers(place, rows, term in design.centred_terms)
                numbers.append([(power * stride, column) for power, column in enumerate(columns)])
            stride *= len(design.choices(place))
        if cells is not None:
            out[:stride] = 0
        for parts in product(*numbers):
            offset, value = parts[0] if parts else (0, 1.0)
            for step, column in parts[1:]:
                offset, value = offset + step, value * column
            out[offset if cells is None else (cells + offset, np.arange(len(cells)))] = value
        return stride

    @np.errstate(over="ignore", invalid="ignore")
    def fill(out: Floats, rows: slice) -> None:
        start = 0
        for term in formula.terms:
            start += fill_term(out[start:], term, rows)
        for index, output in enumerate(outputs, start):
            out[index] = output[rows]

    return Rows(frame.count, width, len(outputs), fill, weights)
