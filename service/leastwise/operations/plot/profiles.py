"""What a model's predictions depend on: each input's range, and the fitted line along a lone one."""

import numpy as np

from leastwise.design.frame import Frame
from leastwise.design.kinds import unit_of
from leastwise.errors import LeastwiseError
from leastwise.model.model import Model
from leastwise.model.prediction import Interval, predict
from leastwise.operations.plot.fitted_rows import FittedRows
from leastwise.operations.preview import written
from leastwise.schemas.plots import Input, Line
from leastwise.solver.arrays import Floats

_STEPS = np.linspace(0, 1, 61)


def inputs_of(rows: FittedRows) -> list[Input]:
    return [_input(rows, name) for name in rows.design.formula.inputs]


def _input(rows: FittedRows, name: str) -> Input:
    if (column := rows.frame.categories.get(name)) is not None:
        counts = np.bincount(column.codes)
        levels = [column.levels[code] for code in np.flatnonzero(counts).tolist()]
        return Input(name=name, kind="category", typical=column.levels[int(counts.argmax())], levels=levels)
    unit = unit_of(rows.design.kinds[name])
    low, middle, high = (written(x, unit) for x in np.quantile(rows.frame.numbers[name], [0, 0.5, 1], method="lower"))
    return Input(name=name, kind=unit, typical=middle, low=low, high=high)


def line_of(rows: FittedRows, model: Model, confidence: float) -> Line | None:
    if len(rows.design.formula.inputs) != 1 or rows.design.factors:
        return None
    [name] = rows.design.formula.inputs
    # Quantiles put more points where the rows are, which is where a transform such as log(x) bends most.
    seen = np.unique(np.quantile(rows.frame.numbers[name], _STEPS, method="lower"))
    between = (seen[0] + _STEPS[1:-1] * (seen[-1] - seen[0])).clip(seen[0], seen[-1])
    try:
        return _line(model, name, np.union1d(seen, between), confidence)
    except LeastwiseError as error:
        if error.code != "invalid_value":
            raise
        # A transform such as I(1/x) may have no value between two rows.
        return _line(model, name, seen, confidence)


def _line(model: Model, name: str, x: Floats, confidence: float) -> Line:
    unit = unit_of(model.design.kinds[name])
    x = np.unique(x.round()) if unit == "date" else x
    frame = Frame(len(x), {name: x}, {}, str)
    mean = predict(model, frame, Interval("confidence", confidence))[0][:, 0]
    new = predict(model, frame, Interval("prediction", confidence))[0][:, 0]
    return Line(
        column=name,
        unit=unit,
        x=x,
        fitted=mean[0],
        confidence_low=mean[1],
        confidence_high=mean[2],
        prediction_low=new[1],
        prediction_high=new[2],
    )
