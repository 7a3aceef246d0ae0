"""The predict operation."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.design.encoding import encode, level_codes
from leastwise.design.frame import Frame, Indices
from leastwise.design.layout import Design
from leastwise.design.matrices import Matrices
from leastwise.errors import LeastwiseError, listing, quote
from leastwise.model.document import Model, read_model
from leastwise.notices import Notice
from leastwise.operations.bare import OVERFLOW, claim_predictions, from_coefficients, missing_rows
from leastwise.operations.intake import require_columns
from leastwise.report.results import PER_ROW
from leastwise.schemas.requests import PredictRequest
from leastwise.schemas.results import PredictResult
from leastwise.solver.distributions import t_quantile
from leastwise.solver.extended import Floats
from leastwise.solver.summarise import Rows
from leastwise.solver.threads import serial_blas
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table

Mask = NDArray[np.bool_]


@np.errstate(all="ignore")
@serial_blas
def predict(request: PredictRequest) -> PredictResult:
    if request.coefficients is not None and request.X is not None:
        return from_coefficients(request.coefficients, request.X, request.intercept)
    model = read_model(request.model)
    design, formula = model.tally.design, model.tally.design.formula
    given, reading = _read(design, request)
    claim_predictions(given.count, len(design.columns), len(formula.targets), request.interval is not None)

    body, rows, kept, notices = _usable(design, given, request.on_unseen)
    values, outside = _evaluate(model, rows, request)
    if isinstance(body, Frame) and not design.plain:
        inputs = np.array([body.numbers[name] for name in design.numeric_inputs]).reshape(
            len(model.tally.low), body.count
        )
        outside = (inputs < model.tally.low[:, None]) | (inputs > model.tally.high[:, None])
    if np.count_nonzero(outside):
        columns = [design.numeric_inputs[place] for place in np.nonzero(outside.any(1))[0].tolist()]
        far, message = np.nonzero(outside.any(0))[0], f"outside the fitted range of {listing(columns)}."
        notices.append(Notice.about_rows("extrapolation", message, far if kept is None else kept[far], columns))
    if np.count_nonzero(np.isfinite(values)) < values.size:
        notices += _explain(model, rows, values, kept)
    if kept is not None:
        values, known = np.full((len(values), given.count, len(formula.targets)), np.nan), values
        values[:, kept] = known
    fields = dict(zip(PER_ROW, values if formula.stacked else values[..., 0], strict=False))
    targets = list(design.target_labels) if formula.stacked else None
    return PredictResult(**fields, targets=targets, reading=reading, warnings=notices)


def _read(design: Design, request: PredictRequest) -> tuple[Frame | Matrices, dict[str, Any] | None]:
    formula, data = design.formula, request.data
    if request.X is not None:
        matrices = Matrices.matching(formula, request.X, request.feature_names)
        if design.plain:
            return matrices, None
        if others := [name for name in formula.inputs if design.kinds[name] not in ("number", "category")]:
            detail = f"The model reads text or dates from {listing(others)}, so send the rows as a table in `data`."
            raise LeastwiseError("invalid_request", detail, loc=["X"], columns=others)
        data = dict(zip(formula.inputs, matrices.predictors.T, strict=True))
    table = as_table(data, Hints.of(request), keep_blank_rows=True)
    if not (table.names or table.n_rows):
        table = as_table({name: [] for name in formula.inputs}, Hints())
    require_columns(table, "data", formula.inputs)
    table.load(formula.inputs)
    return Frame.read(table, formula, design.kinds, design.numeric_inputs), table.reading


def _usable(
    design: Design, body: Frame | Matrices, on_unseen: str
) -> tuple[Frame | Matrices, Rows, Indices | None, list[Notice]]:
    """The rows that can be predicted, as they came and encoded, and their places unless that is all of them."""
    kept, notices = None, []
    if gaps := body.gaps():
        incomplete = reduce(np.logical_or, gaps.values())
        notices.append(missing_rows(np.flatnonzero(incomplete), list(gaps)))
        kept = np.flatnonzero(~incomplete)
        body = body.take(kept)
    if isinstance(body, Matrices):
        return body, Rows.of(body.predictors), kept, notices
    codes = level_codes(design, body)
    if unseen := {place: gap for place, found in codes.items() if np.count_nonzero(gap := found < 0)}:
        kept = np.arange(body.count) if kept is None else kept
        unknown = reduce(np.logical_or, unseen.values())
        notices.append(_unseen(design, body, unseen, kept[unknown], on_unseen))
        body, kept = body.take(np.flatnonzero(~unknown)), kept[~unknown]
        codes = {place: found[~unknown] for place, found in codes.items()}
    return body, encode(design, body, targets=False, codes=codes), kept, notices


def _unseen(design: Design, frame: Frame, unseen: dict[int, Mask], rows: Indices, on_unseen: str) -> Notice:
    sources = {place: design.formula.variables[place].source for place in unseen}
    columns = [source.label for source in sources.values()]
    if on_unseen == "null":
        message = f"with a level of {listing(columns)} that the model has not seen, and so no prediction."
        return Notice.about_rows("unseen_level", message, rows, columns)
    place = next(iter(unseen))
    row, column = int(unseen[place].argmax()), frame.factor(sources[place], design.recurrences)
    detail = (
        f"{quote(columns[0])} is {quote(column.levels[column.codes[row]])} at {frame.place(row)}, but the model knows "
        f'only {listing(design.levels[place])}. Correct it, or set `on_unseen` to "null".'
    )
    raise LeastwiseError("unseen_level", detail, columns=columns[:1])


def _evaluate(model: Model, rows: Rows, request: PredictRequest) -> tuple[Floats, Mask]:
    """(1 or 4, n, t) predictions, then any bounds and the standard errors of the mean.

    Where the columns are the inputs themselves, the same pass finds (inputs, n) which lie outside their range.
    """
    projection, errors, tally = model.projection, model.errors, model.tally
    values = np.empty((4 if request.interval else 1, rows.count, len(errors.sigma)))
    outside = np.empty((len(tally.low) * tally.design.plain, rows.count), dtype=np.bool_)

    def work(at: slice, block: Floats) -> None:
        values[0, at] = centre = projection.fitted(block).T
        if tally.design.plain:
            shift, inputs = projection.shift[1 : len(block)], block[1:]
            np.logical_or(inputs < (tally.low - shift)[:, None], inputs > (tally.high - shift)[:, None], outside[:, at])
        if request.interval:
            values[3, at] = error = errors.of(projection.coordinates(block).T)
            spread = np.hypot(error, errors.sigma) if request.interval == "prediction" else error
            margin = t_quantile(request.confidence, errors.df) * spread
            values[1, at], values[2, at] = centre - margin, centre + margin
        if projection.slack.size:
            values[:, at][:, projection.undetermined(block)] = np.nan

    projection.each(rows, work)
    return values, outside


def _explain(model: Model, rows: Rows, values: Floats, kept: Indices | None) -> Iterator[Notice]:
    """Say why complete rows have a null, and make any infinity one."""
    undetermined = np.zeros(rows.count, dtype=np.bool_)
    model.projection.each(rows, lambda at, block: np.copyto(undetermined[at], model.projection.undetermined(block)))
    overflowed = (np.isnan(values[0]) | np.isinf(values).any(0)).any(1) & ~undetermined
    values[np.isinf(values)] = np.nan
    causes = {
        "not_estimable": (undetermined, "that the dropped terms would affect, which the model can't determine."),
        "overflow": (overflowed, OVERFLOW),
        "singular_covariance": (
            np.isnan(values).any((0, 2)) & ~undetermined & ~overflowed,
            "with no interval, since the model's robust covariance is singular there.",
        ),
    }
    for code, (affected, message) in causes.items():
        if len(found := np.flatnonzero(affected)):
            yield Notice.about_rows(code, message, found if kept is None else kept[found])
