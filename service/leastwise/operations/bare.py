"""Point predictions from bare coefficients, and what they share with a model's."""

import numpy as np

from leastwise.budget import claim
from leastwise.design.frame import Indices
from leastwise.design.matrices import as_columns
from leastwise.errors import LeastwiseError, listing
from leastwise.limits import enforce
from leastwise.notices import Notice
from leastwise.schemas.arrays import refuse_infinity
from leastwise.schemas.results import PredictResult
from leastwise.solver.extended import Floats

OVERFLOW = "with a result too large for a 64-bit float."


def claim_predictions(rows: int, width: int, targets: int, intervals: bool) -> None:
    size = rows * targets * (4 if intervals else 1)
    enforce("max_reply_numbers", size, "The reply would hold {} numbers", "Send the rows in batches")
    claim(40 * size, rows * width * (10 + targets + width * intervals))


def missing_rows(rows: Indices, columns: list[str] | None = None) -> Notice:
    where = f" in {listing(columns)}" if columns else ""
    return Notice.about_rows("rows_missing", f"with a missing value{where}, and so no prediction.", rows, columns)


def from_coefficients(coefficients: Floats, X: Floats, intercept: bool) -> PredictResult:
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
    claim_predictions(len(matrix), len(coefficients), as_columns(coefficients).shape[1], False)
    predictions = matrix @ coefficients[intercept:] + (coefficients[0] if intercept else 0)
    incomplete = np.isnan(matrix).any(1)
    overflowed = ~np.isfinite(as_columns(predictions)).all(1) & ~incomplete
    predictions[incomplete | overflowed] = np.nan
    notices = [missing_rows(np.flatnonzero(incomplete))] if incomplete.any() else []
    if overflowed.any():
        notices.append(Notice.about_rows("overflow", OVERFLOW, np.flatnonzero(overflowed)))
    return PredictResult(predictions=predictions, warnings=notices)
