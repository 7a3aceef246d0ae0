"""Many small groups at once. Those of one size are stacked and go through the same code as a single fit.

This only saves time: a group that is left out here, or that turns out to be irregular, is fitted by itself.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from leastwise.budget import claim
from leastwise.design.cells import rows_by_cell
from leastwise.design.frame import Frame, Indices
from leastwise.design.layout import Design
from leastwise.design.tally import Tally
from leastwise.errors import LeastwiseError
from leastwise.model.document import Model
from leastwise.operations.reporting import MAY_OVERFLOW, check_reply, constants, numbers, reply_size
from leastwise.operations.samples import Batch, Omissions, Plan, Sample
from leastwise.operations.single import method_of
from leastwise.operations.solving import Solved
from leastwise.report.results import Fit
from leastwise.schemas.requests import FitRequest
from leastwise.solver.statistics import Errors
from leastwise.solver.summarise import NotFinite, of_block

# A fault of the request or the service, not of one group's rows.
NOT_A_GROUPS_FAULT = ("overloaded", "invalid_formula")
_LARGEST_GROUP = 2048
_CELLS_AT_A_TIME = 1 << 17


def fit_together(
    request: FitRequest, plan: Plan, batch: Batch, group_of: Indices, keys: list[dict[str, Any]]
) -> Iterator[tuple[int, Fit]]:
    simple = request.covariance_type == "classical" and set(request.include) <= {"covariance"}
    if not simple or request.hypotheses is not None or plan.frequencies or plan.formula.learners:
        return
    if (found := _common_design(plan, batch)) is None:
        return
    sample, design = found
    order, bounds = rows_by_cell(group_of if sample.kept is None else group_of[sample.kept], len(keys))
    sizes = np.diff(bounds)
    regular = (sizes > len(design.labels)) & (sizes <= _LARGEST_GROUP)
    check_reply(size := int(regular.sum()) * reply_size(design, request))
    claim(30 * size, 100.0 * size * len(design.labels))
    buckets = _Buckets(request, plan, design, keys, _omitted(sample, group_of))
    for count in np.unique(sizes[regular]).tolist():
        members = np.flatnonzero(sizes == count)
        step = max(1, _CELLS_AT_A_TIME // (count * (len(design.columns) + len(design.target_labels))))
        for groups in np.split(members, range(step, len(members), step)):
            rows = order[(bounds[groups, None] + np.arange(count)).ravel()]
            try:
                yield from buckets.fit(Sample(batch, sample.used.take(rows), None, sample.omissions), groups.tolist())
            except (NotFinite, np.linalg.LinAlgError):
                continue


def _common_design(plan: Plan, batch: Batch) -> tuple[Sample, Design] | None:
    """The design of all the groups' rows together, if they have one that a group could share."""
    try:
        sample = batch.sample(plan.missing)
        if not (sample.used.body.count and plan.formula.terms):
            return None
        design = plan.design_of(sample)
        sample.rows(design)
        ordinary = all(len(levels) > 1 for levels in design.levels.values()) and not design.lookalikes
        return (sample, design) if design.labels and ordinary else None
    except LeastwiseError as error:
        if error.code in NOT_A_GROUPS_FAULT:
            raise
        return None


def _omitted(sample: Sample, group_of: Indices) -> dict[int, Omissions]:
    """For each group that lost rows, which."""
    rows = sample.omissions.rows[np.argsort(group_of[sample.omissions.rows], kind="stable")]
    groups, starts = np.unique(group_of[rows], return_index=True)
    gaps, names = sample.given.gaps, sample.omissions.columns
    return {
        group: Omissions(0, len(lost), lost, tuple(name for name in names if gaps[name][lost].any()))
        for group, lost in zip(groups.tolist(), np.split(rows, starts[1:]), strict=False)
    }


@dataclass(frozen=True)
class _Buckets:
    request: FitRequest
    plan: Plan
    design: Design
    keys: list[dict[str, Any]]
    omitted: dict[int, Omissions]

    def _tally(self, sample: Sample, groups: int) -> Tally:
        frame, rows = sample.used.body, sample.rows(self.design)
        assert isinstance(frame, Frame)
        block = rows.read(slice(0, rows.count)).reshape(rows.width + rows.targets, groups, -1)
        weights = None if rows.weights is None else rows.weights.reshape(groups, -1)
        moments = of_block(np.ascontiguousarray(block.swapaxes(0, 1)), rows.width, 2, weights)
        if self.design.plain:
            low, high = moments.low[:, 1 : rows.width], moments.high[:, 1 : rows.width]
        else:
            inputs = np.reshape([frame.numbers[name] for name in self.design.numeric_inputs], (-1, *block.shape[1:]))
            low, high = inputs.min(-1).T, inputs.max(-1).T
        log_weights = 0.0 if weights is None else np.log(weights).sum(1, keepdims=True)
        return Tally(self.design, moments, low, high, moments.count, log_weights)

    def fit(self, sample: Sample, groups: list[int]) -> Iterator[tuple[int, Fit]]:
        """`sample` has the same number of rows of each of these groups, one group after another."""
        solved, none = Solved.of(self._tally(sample, len(groups))), Omissions(0)
        errors, method = Errors(solved.sigma, solved.df_residual), method_of(self.request, self.plan)
        lost = [self.omitted.get(group, none) for group in groups]
        model = Model(method, solved.tally, np.array([[each.count] for each in lost], float), solved.projection, errors)

        fields = numbers(solved, errors, self.request)
        sound = (solved.solution.slices_needed == 2) & solved.representable()
        for name in fields.keys() & MAY_OVERFLOW:
            sound &= np.isfinite(fields[name].reshape(len(groups), -1)).all(1)
        sound &= np.isfinite(fields["standardized_coefficients"][:, -1]).all(1)
        if not self.design.formula.stacked:
            fields = {name: values[..., 0] for name, values in fields.items()}
        fields["condition_number"] = fields["condition_number"].ravel()
        columns: dict[str, Iterable[Any]] = {
            **{name: repeat(value) for name, value in constants(solved, errors, method, self.request).items()},
            **{name: each.tolist() if each.ndim == 1 else np.ascontiguousarray(each) for name, each in fields.items()},
            "key": [self.keys[group] for group in groups],
            "reference_levels": [{} for _ in groups],
            "n_dropped": [each.count for each in lost],
            "warnings": [each.notices() for each in lost],
            "model": model.documents(),
        }
        for group, fine, values in zip(groups, sound.tolist(), zip(*columns.values(), strict=False), strict=True):
            if fine:
                # A frozen dataclass sets its forty fields one by one, which would take a quarter of all the time.
                fit = Fit.__new__(Fit)
                object.__setattr__(fit, "__dict__", dict(zip(columns, values, strict=False)))
                yield group, fit
