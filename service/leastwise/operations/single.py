"""One fit, from its rows to its result."""

from typing import Any

from leastwise.model.document import Method
from leastwise.notices import Notice
from leastwise.operations.passes import Passes
from leastwise.operations.reporting import check_reply, reply_size, report
from leastwise.operations.robust import robust_errors
from leastwise.operations.rowwise import ROW_EXTRAS, row_extras
from leastwise.operations.samples import Plan, Sample
from leastwise.operations.solving import check_rank, settle
from leastwise.report.results import Fit
from leastwise.schemas.requests import FitRequest
from leastwise.solver.statistics import Errors
from leastwise.tables.chunks import Chunks


def method_of(request: FitRequest, plan: Plan) -> Method:
    return Method(
        covariance_type=request.covariance_type,
        on_collinear=request.on_collinear,
        weights_kind=None if request.sample_weights is None else request.weights_kind,
        weights_column=plan.weights_column,
    )


def fit_one(request: FitRequest, plan: Plan, source: Sample | Chunks) -> Fit:
    formula, passes = plan.formula, Passes(plan, source).with_transforms()
    # Reading files a second time would cost more than a second slice does.
    slices = 1 if isinstance(source, Sample) else 2
    solved, omissions = settle(passes.tally, formula.intercept + len(formula.terms), slices)
    check_reply(reply_size(solved.design, request, omissions.total))
    notices = omissions.notices() + check_rank(solved, request.on_collinear)
    if formula.ones is not None:
        message = "The first column of X is all ones, so it is taken as the intercept. Predictions take it too."
        notices.append(Notice("intercept_column", message, [formula.ones]))

    errors = Errors(solved.sigma, solved.df_residual)
    if request.covariance_type != "classical":
        errors, found = robust_errors(solved, passes, request.covariance_type, request.lags or 0)
        notices += found

    extras: dict[str, Any] = {}
    if isinstance(source, Sample) and (include := {str(extra) for extra in request.include if extra in ROW_EXTRAS}):
        extras, found = row_extras(solved, source, include, plan.frequencies, request.covariance_type)
        notices += [notice for notice in found if notice not in notices]
    return report(solved, errors, method_of(request, plan), request, omissions.count, notices, extras)
