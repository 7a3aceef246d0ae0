"""The predict operation."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from leastwise.budget import claim
from leastwise.design.encoding import encode, level_codes
from leastwise.design.frame import Frame, Indices
from leastwise.design.matrices import Matrices, as_columns
from leastwise.errors import LeastwiseError, listing, quote
from leastwise.formats.hints import Hints
from leastwise.formats.tables import as_table
from leastwise.limits import enforce
from leastwise.operations.intake import require_columns
from leastwise.schemas.arrays import refuse_infinity
from leastwise.schemas.model import Model, read_model
from leastwise.schemas.requests import PredictRequest
from leastwise.schemas.results import Notice, PredictResult
from leastwise.solver.distributions import t_quantile
from leastwise.solver.extended import Floats
from leastwise.solver.summarise import Rows
from leastwise.solver.threads import serial_blas


@np.errstate(all="ignore")
@serial_blas
def predict(request: PredictRequest) -> PredictResult:
    if request.coefficients is not None and request.X is not None:
        return _from_coefficients(request.coefficients, request.X, request.intercept)
    model = read_model(request.model)
    design, formula, reading = model.tally.design, model.tally.design.formula, None
    body: Frame | Matrices
    data = request.data
    if request.X is not None:
        body = Matrices.matching(formula, request.X, request.feature_names)
        if not design.plain:
            data = _as_data(model, body)
    if data is not None:
        table = as_table(data, Hints.of(request), keep_blank_rows=True)
        if table.names or table.n_rows:
            require_columns(table, "data", formula.inputs)
        else:
            table = as_table({name: [] for name in formula.inputs}, Hints())
        table.load(formula.inputs)
        body, reading = Frame.read(table, formula, design.kinds, design.numeric_inputs), table.reading
    _claim(body.count, len(design.columns), len(formula.targets), request.interval is not None)

    rows, kept, notices = _usable(model, body, request.on_unseen)
    values = _evaluate(model, rows, request)
    if not np.isfinite(values).all():
        notices += _explain(model, rows, values, kept)
    if kept is not None:
        values, known = np.full((len(values), body.count, len(formula.targets)), np.nan), values
        values[:, kept] = known
    names = ("predictions", "lower", "upper", "mean_std_errors")
    fields = dict(zip(names, values if formula.stacked else values[..., 0], strict=False))
    targets = list(design.target_labels) if formula.stacked else None
    return PredictResult(**fields, targets=targets, reading=reading, warnings=notices)


def _claim(rows: int, width: int, targets: int, intervals: bool) -> None:
    size = rows * targets * (4 if intervals else 1)
    enforce("max_reply_numbers", size, "The reply would hold {} numbers", "Send the rows in batches")
    claim(40 * size, rows * width * (10 + targets + width * intervals))


def _as_data(model: Model, body: Matrices) -> dict[str, Floats]:
    """A matrix for a model whose formula does more than list its columns."""
    design = model.tally.design
    if others := [name for name in design.formula.inputs if design.kinds[name] not in ("number", "category")]:
        detail = f"The model reads text or dates from {listing(others)}, so send the rows as a table in `data`."
        raise LeastwiseError("invalid_request", detail, loc=["X"], columns=others)
    return dict(zip(design.formula.inputs, body.predictors.T, strict=True))


def _missing(rows: Indices, columns: list[str] | None) -> Notice:
    where = f" in {listing(columns)}" if columns else ""
    return Notice.about_rows("rows_missing", f"with a missing value{where}, and so no prediction.", rows, columns)


def _usable(model: Model, body: Frame | Matrices, on_unseen: str) -> tuple[Rows, Indices | None, list[Notice]]:
    """The rows that can be predicted, and their places unless that is all of them."""
    design, tally, kept, notices = model.tally.design, model.tally, None, []
    if gaps := body.gaps():
        incomplete = reduce(np.logical_or, gaps.values())
        notices.append(_missing(np.flatnonzero(incomplete), list(gaps)))
        kept = np.flatnonzero(~incomplete)
        body = body.take(kept)
    if isinstance(body, Matrices):
        rows, outside = Rows.of(body.predictors), ((body.predictors < tally.low) | (body.predictors > tally.high)).T
    else:
        codes = level_codes(design, body)
        if unseen := {place: found < 0 for place, found in codes.items() if len(found) and found.min() < 0}:
            kept = np.arange(body.count) if kept is None else kept
            unknown = reduce(np.logical_or, unseen.values())
            notices.append(_unseen(model, body, unseen, kept[unknown], on_unseen))
            body, kept = body.take(np.flatnonzero(~unknown)), kept[~unknown]
            codes = {place: found[~unknown] for place, found in codes.items()}
        rows = encode(design, body, targets=False, codes=codes)
        ranges = zip(design.numeric_inputs, tally.low.tolist(), tally.high.tolist(), strict=True)
        outside = np.array([(body.numbers[name] < low) | (body.numbers[name] > high) for name, low, high in ranges])
    if outside.any():
        columns = [design.numeric_inputs[place] for place in np.flatnonzero(outside.any(1))]
        far, message = np.flatnonzero(outside.any(0)), f"outside the fitted range of {listing(columns)}."
        notices.append(Notice.about_rows("extrapolation", message, far if kept is None else kept[far], columns))
    return rows, kept, notices


def _unseen(model: Model, frame: Frame, unseen: dict[int, np.ndarray], rows: Indices, on_unseen: str) -> Notice:
    design = model.tally.design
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


def _evaluate(model: Model, rows: Rows, request: PredictRequest) -> Floats:
    """(1 or 4, n, t) predictions, then any bounds and the standard errors of the mean."""
    projection, errors = model.projection, model.errors
    values = np.empty((4 if request.interval else 1, rows.count, len(errors.sigma)))

    def work(at: slice, block: Floats) -> None:
        values[0, at] = centre = projection.fitted(block).T
        if request.interval:
            values[3, at] = error = errors.of(projection.coordinates(block).T)
            spread = np.hypot(error, errors.sigma) if request.interval == "prediction" else error
            margin = t_quantile(request.confidence, errors.df) * spread
            values[1, at], values[2, at] = centre - margin, centre + margin
        if projection.slack.size:
            values[:, at][:, projection.undetermined(block)] = np.nan

    projection.each(rows, work)
    return values


def _explain(model: Model, rows: Rows, values: Floats, kept: Indices | None) -> Iterator[Notice]:
    """Say why complete rows have a null, and make any infinity one."""
    undetermined = np.zeros(rows.count, dtype=np.bool_)
    model.projection.each(rows, lambda at, block: undetermined.__setitem__(at, model.projection.undetermined(block)))
    overflowed = (np.isnan(values[0]) | np.isinf(values).any(0)).any(1) & ~undetermined
    values[np.isinf(values)] = np.nan
    causes = {
        "not_estimable": (undetermined, "that the dropped terms would affect, which the model can't determine."),
        "overflow": (overflowed, _OVERFLOW),
        "singular_covariance": (
            np.isnan(values).any((0, 2)) & ~undetermined & ~overflowed,
            "with no interval, since the model's robust covariance is singular there.",
        ),
    }
    for code, (affected, message) in causes.items():
        if len(found := np.flatnonzero(affected)):
            yield Notice.about_rows(code, message, found if kept is None else kept[found])


_OVERFLOW = "with a result too large for a 64-bit float."


def _from_coefficients(coefficients: Floats, X: Floats, intercept: bool) -> PredictResult:
    refuse_infinity(X, "X")
    if not np.isfinite(coefficients).all():
        detail = "`coefficients` has a null or an infinity. For a fit with dropped terms, send its `model`."
        raise LeastwiseError("invalid_value", detail, loc=["coefficients"])
    matrix = as_columns(X) if len(X) else np.empty((0, max(len(coefficients) - intercept, 0)))
    if matrix.shape[1] + intercept != len(coefficients):
        detail = (
            f"X has {matrix.shape[1]} columns, so `coefficients` needs {matrix.shape[1] + intercept} entries"
            f"{', the intercept first' * intercept}, but it has {len(coefficients)}. Check both, and `intercept`."
        )
        raise LeastwiseError("shape_mismatch", detail, loc=["coefficients"])
    _claim(len(matrix), len(coefficients), as_columns(coefficients).shape[1], False)
    predictions = matrix @ coefficients[intercept:] + (coefficients[0] if intercept else 0)
    incomplete = np.isnan(matrix).any(1)
    overflowed = ~np.isfinite(as_columns(predictions)).all(1) & ~incomplete
    predictions[incomplete | overflowed] = np.nan
    notices = [_missing(np.flatnonzero(incomplete), None)] if incomplete.any() else []
    if overflowed.any():
        notices.append(Notice.about_rows("overflow", _OVERFLOW, np.flatnonzero(overflowed)))
    return PredictResult(predictions=predictions, warnings=notices)
