"""The fit operation: find the rows and the formula, then fit once, or once for each group."""

from dataclasses import replace
from functools import partial

import numpy as np

from leastwise.design.formula import read_formula
from leastwise.design.frame import find_kinds
from leastwise.design.matrices import Matrices, as_columns, design_of_matrices
from leastwise.errors import NeedsAllRows
from leastwise.operations.groups import fit_groups
from leastwise.operations.intake import listed_weights, on_matrices, require_columns, too_large_to_fit
from leastwise.operations.rowwise import ROW_EXTRAS
from leastwise.operations.samples import Plan
from leastwise.operations.single import fit_one
from leastwise.report.results import Fit, Groups
from leastwise.schemas.options import refusal
from leastwise.schemas.requests import FitRequest
from leastwise.solver.summarise import NotFinite
from leastwise.solver.threads import serial_blas
from leastwise.tables.chunks import Chunks
from leastwise.tables.columns import Categories, Table
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table, labels


# An undefined statistic is NaN by design, and the result's own warnings say why.
@np.errstate(all="ignore")
@serial_blas
def fit(request: FitRequest) -> Fit | Groups:
    if request.covariance_type == "HAC" and request.weights_kind == "frequency":
        raise refusal(
            "weights_kind", "HAC errors need each row in its place in time, so frequency weights can't apply."
        )
    clusters = None if request.cluster_ids is None else labels(request.cluster_ids, "cluster_ids")
    try:
        if request.X is not None:
            return _fit_matrices(request, clusters)
        return _fit_chunks(request, request.data) if isinstance(request.data, Chunks) else _fit_table(request, clusters)
    except NotFinite:
        raise too_large_to_fit() from None


def _fit_matrices(request: FitRequest, clusters: Categories | None) -> Fit:
    X, y = request.X, request.y
    assert X is not None
    assert y is not None
    design = design_of_matrices(X, y, request.feature_names, request.target_names, request.intercept)
    plan = Plan(design.formula, design.kinds, request.missing, None, request.weights_kind == "frequency", design=design)
    body = Matrices(design.formula, as_columns(X), as_columns(y))
    return on_matrices(partial(fit_one, request, plan), plan, body, listed_weights(request), clusters)


def _fit_table(request: FitRequest, clusters: Categories | None) -> Fit | Groups:
    table = as_table(request.data, Hints.of(request))
    plan = _plan(request, table)
    batch = plan.read(table, listed_weights(request), clusters)
    result: Fit | Groups
    if request.by:
        result = fit_groups(request, plan, batch, {name: table.categories(name) for name in request.by})
    else:
        result = fit_one(request, plan, batch.sample(plan.missing))
    return result if table.reading is None else replace(result, reading=table.reading)


def _fit_chunks(request: FitRequest, chunks: Chunks) -> Fit:
    because = "needs all the rows in memory, so it can't be used on streamed data"
    if request.by:
        raise NeedsAllRows("invalid_request", f"`by` {because}. Fit each group's rows by themselves.", loc=["by"])
    if request.cluster_ids is not None:
        detail = f"`cluster_ids` {because}. Name a column in `cluster`."
        raise NeedsAllRows("invalid_request", detail, loc=["cluster_ids"])
    if listed_weights(request) is not None:
        detail = f"A list of `sample_weights` {because}. Name a column."
        raise NeedsAllRows("invalid_request", detail, loc=["sample_weights"])
    for extra in request.include:
        if extra in ROW_EXTRAS:
            raise NeedsAllRows("invalid_request", f"`include: {extra}` {because}. Leave it out.", loc=["include"])
    return replace(fit_one(request, _plan(request, chunks.first()), chunks), reading=chunks.reading)


def _plan(request: FitRequest, table: Table) -> Plan:
    weights = request.sample_weights if isinstance(request.sample_weights, str) else None
    roles = {"sample_weights": [] if weights is None else [weights], "cluster": request.cluster, "by": request.by}
    for option, names in roles.items():
        require_columns(table, option, names or [])
    reserved = [name for names in roles.values() for name in names or []]
    formula = read_formula(request.formula or "", table.names, reserved)
    table.load([*formula.inputs, *formula.outputs, *reserved])
    frequencies = request.weights_kind == "frequency"
    return Plan(formula, find_kinds(formula, table), request.missing, weights, frequencies, request.cluster or ())
