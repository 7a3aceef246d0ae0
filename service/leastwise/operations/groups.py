"""One fit for each group of rows.

Groups of one size that need nothing special are summarised and solved together, by the same code as a single fit.
Any group that turns out to be irregular is then fitted by itself.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.budget import claim
from leastwise.design.columns import Categories
from leastwise.design.frame import Frame, Indices
from leastwise.design.layout import Design
from leastwise.design.tally import Tally
from leastwise.errors import LeastwiseError
from leastwise.limits import enforce
from leastwise.operations.fitted import Fit, Groups
from leastwise.operations.reporting import MAY_OVERFLOW, check_reply, constants, numbers, reply_size
from leastwise.operations.samples import Batch, Omissions, Plan, Sample
from leastwise.operations.single import fit_one, method_of
from leastwise.operations.solving import Solved
from leastwise.schemas.model import Model
from leastwise.schemas.requests import FitRequest
from leastwise.schemas.results import FailedGroup, FitResult, Notice, Problem
from leastwise.solver.statistics import Errors
from leastwise.solver.summarise import NotFinite, of_block

# A fault of the request or the service, not of one group's rows.
_NOT_A_GROUPS_FAULT = ("overloaded", "invalid_formula")
_CELLS_AT_A_TIME = 1 << 17


def fit_groups(request: FitRequest, plan: Plan, batch: Batch, keys: dict[str, Categories]) -> Groups:
    gaps = {name: gap for name, column in keys.items() if (gap := column.codes < 0).any()}
    keyed = Batch(batch.body, gaps).sample(plan.missing)
    group_of, labels = _number_groups(keys, batch.body.count)
    width = 1 + len(plan.formula.terms)
    check_reply(len(labels) * 3 * width * (width + len(plan.formula.targets)))
    claim(len(labels) * 12_000, len(labels) * 1e6)
    order = np.argsort(group_of, kind="stable")
    bounds = np.searchsorted(group_of[order], np.arange(len(labels) + 1))

    results: dict[int, FitResult | FailedGroup] = dict(_fit_together(request, plan, batch, group_of, labels))
    size = 0
    for group, key in enumerate(labels):
        if group not in results:
            result = results[group] = _fit_alone(request, plan, batch, order[bounds[group] : bounds[group + 1]], key)
            if isinstance(result, FitResult):
                numbers_held = len(result.model["numbers"]) // 10 + result.coefficients.size * 8
                check_reply(
                    size := size + numbers_held + (result.n_samples * len(result.targets) * len(request.include))
                )
                claim(30 * numbers_held)
    return Groups(groups=[results[group] for group in range(len(labels))], warnings=keyed.omissions.notices())


def _number_groups(keys: dict[str, Categories], count: int) -> tuple[Indices, list[dict[str, Any]]]:
    """Each row's group, in the order of the keys, or -1 if part of its key is missing; and each group's key."""
    rows = np.flatnonzero(np.all([column.codes >= 0 for column in keys.values()], axis=0))
    codes, firsts = np.zeros(len(rows), dtype=np.intp), rows
    for column in keys.values():
        _, firsts, codes = np.unique(codes * len(column.levels) + column.codes[rows], True, True)
        enforce("max_groups", len(firsts), "`by` makes {} groups", "Group by columns with fewer values")
    if not len(rows):
        raise LeastwiseError("too_few_samples", "No row has a value for `by`. Send rows that do.", loc=["by"])
    group_of = np.full(count, -1)
    group_of[rows] = codes
    values = [[column.levels[code] for code in column.codes[rows[firsts]].tolist()] for column in keys.values()]
    return group_of, [dict(zip(keys, key, strict=True)) for key in zip(*values, strict=True)]


def _fit_alone(request: FitRequest, plan: Plan, batch: Batch, rows: Indices, key: dict[str, Any]) -> Fit | FailedGroup:
    try:
        fit = fit_one(request, plan, batch.take(rows).sample(plan.missing))
    except LeastwiseError as error:
        if error.code in _NOT_A_GROUPS_FAULT:
            raise
        return FailedGroup(key, Problem(**error.problem()))
    notices = [replace(n, rows=rows[n.rows].tolist()) if n.rows else n for n in fit.warnings]
    by_row = any(extra in request.include for extra in ("fitted", "residuals", "influence"))
    return replace(fit, key=key, warnings=notices, rows=rows.tolist() if by_row else None)


def _fit_together(
    request: FitRequest, plan: Plan, batch: Batch, group_of: Indices, keys: list[dict[str, Any]]
) -> Iterator[tuple[int, Fit]]:
    simple = request.covariance_type == "classical" and set(request.include) <= {"covariance"}
    if not simple or request.hypotheses is not None or plan.frequencies or plan.formula.learners:
        return
    try:
        sample = batch.sample(plan.missing)
        groups = group_of if sample.kept is None else group_of[sample.kept]
        sizes = np.bincount(groups + 1, minlength=len(keys) + 1)[1:]
        if not sizes.any() or not (design := plan.design_of(sample)).formula.terms:
            return
        if any(len(levels) < 2 for levels in design.levels.values()):
            return
        # A group that lacks a level has a smaller design of its own, so it takes no room here.
        regular = (sizes > len(design.labels)) & (sizes <= 2048)
        sample.rows(design)
    except LeastwiseError as error:
        if error.code in _NOT_A_GROUPS_FAULT:
            raise
        return
    check_reply(size := int(regular.sum()) * reply_size(design, request))
    claim(30 * size, 100.0 * size * len(design.labels))
    order, starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes + np.sum(groups < 0)
    omitted = _omitted(batch, sample.omissions, group_of)
    for count in np.unique(sizes[regular]).tolist():
        members = np.flatnonzero(sizes == count)
        step = max(1, _CELLS_AT_A_TIME // (count * (len(design.columns) + len(design.target_labels))))
        for part in np.split(members, range(step, len(members), step)):
            rows = order[(starts[part, None] + np.arange(count)).ravel()]
            piece = Sample(batch, sample.used.take(rows), None, sample.omissions)
            try:
                yield from _fit_bucket(request, plan, design, piece, part.tolist(), keys, omitted)
            except (NotFinite, np.linalg.LinAlgError):
                continue


def _omitted(batch: Batch, omissions: Omissions, group_of: Indices) -> dict[int, tuple[int, list[Notice]]]:
    """For each group that lost rows, how many, and the warning."""
    rows = omissions.rows[np.argsort(group_of[omissions.rows], kind="stable")]
    groups, starts = np.unique(group_of[rows], return_index=True)
    found = {}
    for group, lost in zip(groups.tolist(), np.split(rows, starts[1:]), strict=False):
        columns = tuple(name for name in omissions.columns if batch.gaps[name][lost].any())
        found[group] = len(lost), Omissions(0, len(lost), lost, columns).notices()
    return found


def _fit_bucket(
    request: FitRequest,
    plan: Plan,
    design: Design,
    sample: Sample,
    groups: list[int],
    keys: list[dict[str, Any]],
    omitted: dict[int, tuple[int, list[Notice]]],
) -> Iterator[tuple[int, Fit]]:
    """`sample` has the same number of rows of each of these groups, one group after another."""
    frame, rows, shape = sample.used.body, sample.rows(design), (len(groups), -1)
    assert isinstance(frame, Frame)
    block = np.ascontiguousarray(
        rows.read(slice(0, rows.count)).reshape(rows.width + rows.targets, *shape).swapaxes(0, 1)
    )
    weights = None if rows.weights is None else rows.weights.reshape(shape)
    moments = of_block(block, rows.width, 2, weights)
    if design.plain:
        low, high = moments.low[:, 1 : rows.width], moments.high[:, 1 : rows.width]
    else:
        inputs = np.reshape([frame.numbers[name] for name in design.numeric_inputs], (-1, len(groups), moments.count))
        low, high = inputs.min(-1).T, inputs.max(-1).T
    log_weights = 0.0 if weights is None else np.log(weights).sum(1, keepdims=True)
    solved = Solved.of(Tally(design, moments, low, high, moments.count, log_weights))
    errors, method = Errors(solved.sigma, solved.df_residual), method_of(request, plan)
    lost = [omitted.get(group, (0, [])) for group in groups]
    model = Model(method, solved.tally, np.array([[count] for count, _ in lost], float), solved.projection, errors)

    fields = numbers(solved, errors, request)
    sound = solved.solution.slices_needed == 2
    for name in fields.keys() & MAY_OVERFLOW:
        sound &= np.isfinite(fields[name].reshape(shape)).all(1)
    if not design.formula.stacked:
        fields = {name: values[..., 0] for name, values in fields.items()}
    fields["condition_number"] = fields["condition_number"].ravel()
    columns = [
        values.tolist() if values.ndim == 1 else list(np.ascontiguousarray(values)) for values in fields.values()
    ]
    shared = constants(solved, errors, method, request)
    for group, fine, (count, notices), document, *values in zip(
        groups, sound.tolist(), lost, model.documents(), *columns, strict=True
    ):
        if fine:
            own = dict(zip(fields, values, strict=True))
            yield group, Fit(**shared, **own, key=keys[group], n_dropped=count, warnings=notices, model=document)
