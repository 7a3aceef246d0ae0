"""The update and merge operations: the fit on all the rows together, from moments alone."""

from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np

from leastwise.design.matrices import Matrices
from leastwise.design.tally import Tally, claim_square
from leastwise.errors import LeastwiseError, quote
from leastwise.model.document import Method, Model, read_model
from leastwise.notices import Notice
from leastwise.operations.intake import (
    listed_weights,
    on_matrices,
    require_columns,
    require_formula_columns,
    too_large_to_fit,
)
from leastwise.operations.reporting import check_reply, reply_size, report
from leastwise.operations.rowwise import ROW_EXTRAS
from leastwise.operations.samples import Omissions, Plan, Sample
from leastwise.operations.solving import Solved, check_rank, settle
from leastwise.report.results import Fit
from leastwise.schemas.options import ReportOptions, refusal
from leastwise.schemas.requests import MergeRequest, UpdateRequest
from leastwise.solver.statistics import Errors
from leastwise.solver.summarise import NotFinite
from leastwise.solver.threads import serial_blas
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table


@np.errstate(all="ignore")
@serial_blas
def update(request: UpdateRequest) -> Fit:
    model = _growable(request.model, request, ["model"])
    design, weights = model.tally.design, listed_weights(request)
    column = _weights_column(request, model.method)
    plan = Plan(design.formula, design.kinds, request.missing, column, model.method.weights_kind == "frequency")
    grow = partial(_grow, request, model, plan)
    try:
        if request.X is None:
            table = as_table(request.data, Hints.of(request))
            require_formula_columns(table, design.formula)
            require_columns(table, "sample_weights", [] if column is None else [column])
            return replace(grow(plan.read(table, weights).sample(plan.missing)), reading=table.reading)
        plain = design.plain and set(design.kinds.values()) == {"number"} and column is None
        if not plain or any(target.kind != "name" for target in design.formula.targets):
            raise refusal("X", "This model reads its columns by name, so send the new rows as a table in `data`.")
        body = Matrices.matching(design.formula, request.X, request.feature_names, request.y, request.target_names)
        return on_matrices(grow, plan, body, weights, None)
    except NotFinite:
        raise too_large_to_fit() from None


def _weights_column(request: UpdateRequest, method: Method) -> str | None:
    """The new rows must be weighted as the old ones were."""
    given = request.sample_weights
    if given is None and method.weights_kind is not None and method.weights_column is None:
        raise refusal(
            "sample_weights", "The model was fitted with weights. Send `sample_weights` for the new rows too."
        )
    restated = "weights_kind" in request.model_fields_set and request.weights_kind != method.weights_kind
    if given is not None and (method.weights_kind is None or restated):
        detail = f"The model was fitted with {method.weights_kind or 'no'} weights. Weight the new rows the same way."
        raise LeastwiseError("invalid_model", detail, loc=["sample_weights"])
    return method.weights_column if given is None else given if isinstance(given, str) else None


def _grow(request: UpdateRequest, model: Model, plan: Plan, sample: Sample) -> Fit:
    def tally_with(slices: int) -> tuple[Tally, Omissions]:
        new = plan.tally(sample, slices)
        return model.tally if new is None else model.tally + new, sample.omissions

    solved, omissions = settle(tally_with)
    return _report(request, solved, model.method, int(model.n_dropped) + omissions.count, omissions.notices())


@np.errstate(all="ignore")
@serial_blas
def merge(request: MergeRequest) -> Fit:
    first, *others = models = [_growable(item, request, ["models", i]) for i, item in enumerate(request.models)]
    for index, other in enumerate(others, 1):
        if (difference := _difference(first, other)) is not None:
            detail = f"models[0] and models[{index}] are unlike: {difference}. Fit them the same way."
            raise LeastwiseError("invalid_model", detail, loc=["models", index])
    tally = reduce(add, (model.tally for model in models))
    drop = any(model.method.on_collinear == "drop" for model in models)
    method = first.method.model_copy(update={"on_collinear": "drop" if drop else "error"})
    solved, _ = settle(lambda _: (tally, Omissions(0)))
    return _report(request, solved, method, sum(int(model.n_dropped) for model in models), [])


def _difference(a: Model, b: Model) -> str | None:
    left, right = a.tally.design, b.tally.design
    if left.formula != right.formula:
        if str(left.formula) == str(right.formula):
            return "only one has its own column of ones"
        return f"one is {str(left.formula)[:200]!r} and the other {str(right.formula)[:200]!r}"
    for name, kind in left.kinds.items():
        if kind != right.kinds[name]:
            return f"{quote(name)} is of the kind {kind} in one and {right.kinds[name]} in the other"
    if a.method.weights_kind != b.method.weights_kind:
        return f"one has {a.method.weights_kind or 'no'} weights and the other {b.method.weights_kind or 'no'} weights"
    return None


def _growable(document: object, options: ReportOptions, loc: list[str | int]) -> Model:
    for extra in options.include:
        if extra in ROW_EXTRAS:
            raise refusal(
                "include", f"`include: {extra}` needs all the rows, which a model does not hold. Leave it out."
            )
    try:
        model = read_model(document)
    except LeastwiseError as error:
        raise LeastwiseError(error.code, error.detail, loc=loc) from None
    design = model.tally.design
    if (kind := model.method.covariance_type) != "classical":
        detail = f"A model with {kind} errors can't grow, since they need every row's new residual. Fit all the rows."
        raise LeastwiseError("invalid_model", detail, loc=loc)
    if design.formula.learners:
        detail = (
            f"A model with {quote(design.formula.learners[0])} can't grow, since that term depends on all the rows. "
            "Use the column itself, or poly(x, d, raw=TRUE)."
        )
        raise LeastwiseError("invalid_model", detail, loc=loc)
    claim_square(len(design.columns), len(design.target_labels))
    return model


def _report(options: ReportOptions, solved: Solved, method: Method, n_dropped: int, notices: list[Notice]) -> Fit:
    if "on_collinear" in options.model_fields_set:
        method = method.model_copy(update={"on_collinear": options.on_collinear})
    check_reply(reply_size(solved.design, options))
    if n_dropped and not notices:
        notices = [Notice("rows_dropped", f"Earlier fits left out {n_dropped:,} of the rows, for a missing value.")]
    notices = notices + check_rank(solved, method.on_collinear)
    return report(solved, Errors(solved.sigma, solved.df_residual), method, options, n_dropped, notices, {})
