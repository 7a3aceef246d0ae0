"""A verdict on each assumption, taken from a fit's diagnostics and warnings."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from leastwise.operations.plot import remedies
from leastwise.operations.plot.fitted_rows import FittedRows
from leastwise.report.checks import FAILURES, SIGNIFICANCE
from leastwise.schemas.plots import PlotRequest, Remedy, Verdict
from leastwise.schemas.results import Diagnostics, FitResult


def verdicts(result: FitResult, rows: FittedRows, request: PlotRequest) -> list[Verdict]:
    diagnostics, warned = result.diagnostics, {notice.code for notice in result.warnings}
    assert isinstance(diagnostics, Diagnostics)
    # Generators, so that only a failed check pays for finding its remedies.
    offers: dict[str, Iterator[Remedy]] = {
        "nonlinearity": remedies.for_curvature(rows),
        "heteroskedasticity": remedies.for_unequal_spread(rows),
        "autocorrelation": remedies.for_serial_errors(rows, request),
        "non_normal_residuals": remedies.for_skew(rows),
        "collinearity": remedies.for_overlap(rows, diagnostics.vif),
        "influential_rows": remedies.for_influence(rows, request),
    }

    def verdict(code: str, p_value: float | None = None, largest: float | None = None) -> Verdict:
        status: Literal["passed", "failed", "remedied", "undefined"] = "passed"
        if code in warned:
            status = "failed"
        elif np.isnan([value for value in (p_value, largest) if value is not None]).any():
            status = "undefined"
        elif p_value is not None and p_value < SIGNIFICANCE:
            status = "remedied"
        offered = list(offers[code]) if status == "failed" else []
        return Verdict(code=code, status=status, p_value=p_value, largest=largest, remedies=offered)

    return [
        *(verdict(failure.code, getattr(diagnostics, test).p_value) for test, failure in FAILURES.items()),
        verdict("collinearity", largest=float(np.fmax.reduce(diagnostics.vif))),
        verdict("influential_rows", largest=float(np.fmax.reduce(rows.cooks))),
    ]
