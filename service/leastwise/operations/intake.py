"""From a request to the rows that it brings, and the plan for reading them."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from leastwise.design.formula import Formula
from leastwise.design.matrices import Matrices
from leastwise.errors import LeastwiseError, quote, unknown_column
from leastwise.operations.samples import Plan, Sample
from leastwise.schemas.requests import TrainingRequest
from leastwise.solver.extended import Floats
from leastwise.solver.summarise import LARGEST, NotFinite
from leastwise.tables.columns import Categories, Table

Outcome = TypeVar("Outcome")


def listed_weights(request: TrainingRequest) -> Floats | None:
    return request.sample_weights if isinstance(request.sample_weights, np.ndarray) else None


def require_columns(table: Table, option: str, names: list[str]) -> None:
    known = set(table.names)
    for name in names:
        if name not in known:
            raise unknown_column(name, table.names, [option])


def require_formula_columns(table: Table, formula: Formula) -> None:
    """For a model that was not fitted to this table."""
    require_columns(table, "data", [*formula.inputs, *formula.outputs])
    plain = {variable.node for variable in formula.variables}
    if shared := [target.label for target in formula.targets if target in plain]:
        detail = f"{quote(shared[0])} names both a predictor and a target of this model. Send the rows as `X` and `y`."
        raise LeastwiseError("invalid_request", detail, loc=["data"])


def on_matrices(
    work: Callable[[Sample], Outcome], plan: Plan, body: Matrices, weights: Floats | None, clusters: Categories | None
) -> Outcome:
    """Do `work` on the hope that the matrices have no gaps, which the pass over them checks for free."""
    named = {} if clusters is None else {"cluster_ids": clusters}
    batch = plan.batch(body, {}, weights, named)
    if not batch.gaps and weights is None and body.formula.ones is None and body.count > 2 * body.X.shape[1] + 2:
        try:
            return work(batch.sample(plan.missing))
        except NotFinite:
            pass
    return work(plan.batch(body, body.gaps(), weights, named).sample(plan.missing))


def too_large_to_fit() -> LeastwiseError:
    detail = f"A column, or a product of columns, has values beyond {LARGEST:g}. Use larger units for it."
    return LeastwiseError("invalid_value", detail)
