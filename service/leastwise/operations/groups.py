"""One fit for each group of rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.budget import claim
from leastwise.design.cells import crossed, rows_by_cell
from leastwise.design.frame import Indices
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.operations.buckets import NOT_A_GROUPS_FAULT, fit_together
from leastwise.operations.reporting import check_reply
from leastwise.operations.rowwise import PER_ROW_EXTRAS
from leastwise.operations.samples import Batch, Plan, Sample
from leastwise.operations.single import fit_one
from leastwise.report.results import Fit, Groups
from leastwise.schemas.requests import FitRequest
from leastwise.schemas.results import FailedGroup, FitResult, Problem
from leastwise.tables.columns import Categories


def fit_groups(request: FitRequest, plan: Plan, batch: Batch, columns: dict[str, Categories]) -> Groups:
    gaps = {name: gap for name, column in columns.items() if (gap := column.codes < 0).any()}
    keyed = Batch(batch.body, gaps, None, list(columns.values())).sample(plan.missing)
    group_of, keys = _number_groups(keyed, list(columns))
    width = 1 + len(plan.formula.terms)
    # Every group repeats the names, in its key and in its terms or its error.
    names = len(keys) * 4 * len(str(plan.formula)) + sum(len(n) + len(str(v)) for key in keys for n, v in key.items())
    check_reply(len(keys) * 3 * width * (width + len(plan.formula.targets)) + names // 16)
    claim(len(keys) * 12_000 + 4 * names, len(keys) * 1e6)

    results: dict[int, FitResult | FailedGroup] = dict(fit_together(request, plan, batch, group_of, keys))
    if len(results) < len(keys):
        (order, bounds), size = rows_by_cell(group_of, len(keys)), 0
        for group in sorted(set(range(len(keys))) - results.keys()):
            rows = order[bounds[group] : bounds[group + 1]]
            result = results[group] = _fit_alone(request, plan, batch, rows, keys[group])
            if isinstance(result, FitResult):
                text = sum(map(len, (result.model["numbers"], result.model["structure"], *result.terms)))
                extras = len(request.include) * max(len(rows), len(result.terms) ** 2) + 30 * len(
                    request.hypotheses or ()
                )
                held = text // 10 + len(result.targets) * extras
                check_reply(size := size + held)
                claim(30 * held)
    return Groups(groups=[results[group] for group in range(len(keys))], warnings=keyed.omissions.notices())


def _number_groups(keyed: Sample, names: list[str]) -> tuple[Indices, list[dict[str, Any]]]:
    """Each row's group, in the order of the keys, or -1 if part of its key is missing; and each group's key."""
    if not keyed.used.body.count:
        raise LeastwiseError("too_few_samples", "No row has a value for `by`. Send rows that do.", loc=["by"])
    codes, cells = crossed(keyed.used.labels)
    enforce("max_groups", len(cells[0].codes), "`by` makes {} groups", "Group by columns with fewer values")
    group_of = np.full(keyed.omissions.total, -1)
    group_of[slice(None) if keyed.kept is None else keyed.kept] = codes
    values = [[column.levels[code] for code in column.codes.tolist()] for column in cells]
    return group_of, [dict(zip(names, key, strict=True)) for key in zip(*values, strict=True)]


def _fit_alone(request: FitRequest, plan: Plan, batch: Batch, rows: Indices, key: dict[str, Any]) -> Fit | FailedGroup:
    try:
        fit = fit_one(request, plan, batch.take(rows).sample(plan.missing))
    except LeastwiseError as error:
        if error.code in NOT_A_GROUPS_FAULT:
            raise
        return FailedGroup(key, Problem(**error.problem()))
    notices = [replace(notice, rows=rows[notice.rows].tolist()) if notice.rows else notice for notice in fit.warnings]
    by_row = any(extra in request.include for extra in PER_ROW_EXTRAS)
    return replace(fit, key=key, warnings=notices, rows=rows.tolist() if by_row else None)
