"""The extras that need the rows again: fitted values, residuals, influence and the checks of the assumptions."""

from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.budget import claim
from leastwise.design.encoding import encodable
from leastwise.design.frame import Frame
from leastwise.notices import Notice
from leastwise.operations.robust import interruption
from leastwise.operations.samples import Sample
from leastwise.operations.solving import Solved
from leastwise.schemas.results import Check, Diagnostics, Influence
from leastwise.solver.diagnostics import Residuals
from leastwise.solver.extended import Floats
from leastwise.solver.statistics import lengths, spreads

PER_ROW_EXTRAS = ("fitted", "residuals", "influence")
ROW_EXTRAS = (*PER_ROW_EXTRAS, "diagnostics")
SIGNIFICANCE = 0.05
HIGH_VIF = 10
HIGH_COOKS_DISTANCE = 1

# For each check: the warning's code, what a failure means, the remedy, and the errors that already are the remedy.
FAILURES = {
    "reset": ("nonlinearity", "The relation looks curved", "Add a term such as poly(x, 2) or log(x)", ()),
    "breusch_pagan": (
        "heteroskedasticity",
        "The errors' variance is not constant, so classical standard errors mislead",
        'Use `covariance_type: "HC3"`',
        ("HC0", "HC1", "HC2", "HC3", "cluster", "HAC"),
    ),
    "breusch_godfrey": (
        "autocorrelation",
        "Neighbouring rows have correlated errors",
        'If the rows are in time order, use `covariance_type: "HAC"` with `lags`; if they come in groups, "cluster"',
        ("cluster", "HAC"),
    ),
    "jarque_bera": (
        "non_normal_residuals",
        "The residuals are not normal, which matters for prediction intervals and in small samples",
        "Look for outliers, or transform the target, as in log(y)",
        (),
    ),
}


def row_extras(
    solved: Solved, sample: Sample, include: set[str], frequencies: bool, covariance_type: str
) -> tuple[dict[str, Any], list[Notice]]:
    """The result's fields, by name, each with a last axis or a list for the targets."""
    q, t, n = len(solved.design.labels), len(solved.design.target_labels), sample.omissions.total
    checks = not include.isdisjoint({"diagnostics", "influence"})
    claim(8 * n * t * (20 if checks else 4), n * q * (t + q * checks) * (20 if checks else 2))
    fields: dict[str, Any] = {}
    notices: list[Notice] = []
    if not include.isdisjoint({"fitted", "residuals"}):
        fields |= {name: values for name, values in _fitted(solved, sample).items() if name in include}
    if checks:
        residuals = Residuals(sample.rows(solved.design), solved.solution, solved.projection, solved.sigma, frequencies)
        cooks = residuals.cooks_distance()
        if "influence" in include:
            leverage, studentized = _spread(sample, residuals.leverage), _spread(sample, residuals.studentized())
            pairs = zip(studentized, _spread(sample, cooks), strict=True)
            fields["influence"] = [Influence(leverage, *pair) for pair in pairs]
            if len(exact := np.flatnonzero((np.isnan(studentized) & (leverage < 1))[solved.sigma > 0].any(0))):
                message = "with no studentized residual, since the other rows fit perfectly."
                notices.append(Notice.about_rows("check_undefined", message, exact))
        if "diagnostics" in include:
            fields["diagnostics"], found = _diagnostics(solved, sample, residuals, covariance_type)
            notices += found
        if len(decisive := np.flatnonzero(residuals.leverage == 1)):
            message = "of leverage one: the fit must pass through such a row, so nothing that leaves it out is defined."
            notices.append(Notice.about_rows("leverage_one", message, sample.positions(decisive)))
        if len(influential := np.flatnonzero((cooks > HIGH_COOKS_DISTANCE).any(0))):
            message = (
                "with a Cook's distance above 1: such a row moves the fit by itself. Check it, and fit without it."
            )
            notices.append(Notice.about_rows("influential_rows", message, sample.positions(influential)))
    return fields, notices


def _spread(sample: Sample, values: Floats) -> Floats:
    """From the rows that were used to all the rows, along the last axis."""
    if sample.kept is None:
        return values
    spread = np.full((*values.shape[:-1], sample.omissions.total), np.nan)
    spread[..., sample.kept] = values
    return spread


def _fitted(solved: Solved, sample: Sample) -> dict[str, Floats]:
    projection, given = solved.projection, sample.given
    if given.weights is not None and not given.weights.all():
        # As in R, a row of weight zero has a fitted value too, where the model determines one.
        kept = np.flatnonzero(~given.incomplete())
        if isinstance(given.body, Frame):
            kept = kept[encodable(solved.design, given.body.take(kept))]
        sample = replace(sample, used=given.take(kept), kept=kept)
    rows = sample.rows(solved.design)
    fitted, residuals = values = np.empty((2, rows.targets, rows.count))

    def work(at: slice, block: Floats) -> None:
        fitted[:, at], residuals[:, at] = projection.fitted(block), projection.residuals(block)
        if projection.slack.size and rows.weights is not None:
            values[..., at][..., projection.undetermined(block) & (rows.weights[at] == 0)] = np.nan

    projection.each(rows, work)
    return {"fitted": _spread(sample, fitted).T, "residuals": _spread(sample, residuals).T}


def _diagnostics(
    solved: Solved, sample: Sample, residuals: Residuals, covariance_type: str
) -> tuple[list[Diagnostics], list[Notice]]:
    design, first = solved.design, int(solved.solution.intercept)
    vif = (spreads(solved.solution, solved.estimates) * lengths(solved.estimates.root, 1)) ** 2
    vif[:first] = vif[solved.solution.dependent] = np.nan
    tests = {name: np.array(getattr(residuals, name)()) for name in FAILURES}
    scalars = np.transpose([residuals.durbin_watson(), residuals.loo_rmse()]).tolist()
    results = [
        Diagnostics(vif, durbin_watson, loo, **{name: Check(*test[:, target].tolist()) for name, test in tests.items()})
        for target, (durbin_watson, loo) in enumerate(scalars)
    ]
    kept, targets = sample.kept, np.array(design.target_labels, dtype=object)
    notices = interruption(kept is not None and bool(kept[-1] - kept[0] >= len(kept)))
    for name, (code, meaning, remedy, remedied) in FAILURES.items():
        if (failed := tests[name][1] < SIGNIFICANCE).any() and covariance_type not in remedied:
            message = f"{meaning} ({name}, p = {tests[name][1][failed].min():.2g}). {remedy}."
            notices.append(Notice(code, message, targets[failed].tolist()))
    if undefined := [name for name, test in tests.items() if np.isnan(test[0][solved.sigma > 0]).any()]:
        message = f"The model leaves too few rows, or too few different values, for {' and '.join(undefined)}."
        notices.append(Notice("check_undefined", message))
    if inflated := [design.labels[place] for place in np.flatnonzero(vif > HIGH_VIF)]:
        message = (
            f"Some predictors nearly determine each other (VIF up to {np.nanmax(vif):.3g}), so their separate "
            "coefficients are imprecise. Remove or combine some, or centre them with scale()."
        )
        notices.append(Notice("collinearity", message, inflated))
    return results, notices
