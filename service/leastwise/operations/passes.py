"""Passes over a request's rows, whether they are in memory or come a chunk at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from leastwise.design.frame import Frame
from leastwise.design.recurrence import learn_recurrence
from leastwise.design.syntax import Node
from leastwise.design.tally import Tally
from leastwise.design.variables import Variable
from leastwise.operations.samples import Omissions, Plan, Sample
from leastwise.solver.extended import Floats
from leastwise.tables.chunks import Chunks
from leastwise.tables.columns import Table

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Passes:
    plan: Plan
    source: Sample | Chunks

    def map(self, step: Callable[[Plan, Sample], Outcome]) -> Iterable[Outcome]:
        if isinstance(self.source, Sample):
            return [step(self.plan, self.source)]
        return self.source.map(partial(_on_chunk, step, self.plan))

    def with_transforms(self) -> "Passes":
        """The same, once `scale` and `poly` have learned from the rows."""
        passes = self
        for call in self.plan.formula.learners:
            learned = learn_recurrence(partial(passes._over_values, call), Variable.of(call).degree or 1, str(call))
            recurrences = {**passes.plan.recurrences, call: learned}
            passes = replace(passes, plan=replace(passes.plan, recurrences=recurrences))
        return passes

    def _over_values(self, call: Node, measure: Callable[[Floats, Floats | None], Floats]) -> list[Floats]:
        return [found for found in self.map(partial(_measure, call, measure)) if found is not None]

    def tally(self, slices: int) -> tuple[Tally | None, Omissions]:
        """The tally is None if no row is usable."""
        total, omissions = None, None
        for tally, omitted in self.map(partial(_tally, slices)):
            total = total + tally if total and tally else total or tally
            omissions = omitted if omissions is None else omissions + omitted
        return total, omissions or Omissions(0)


# The steps are plain functions, so that they can be sent to other processes.


def _on_chunk(step: Callable[[Plan, Sample], Outcome], plan: Plan, table: Table) -> Outcome:
    return step(plan, plan.read(table).sample(plan.missing))


def _measure(
    call: Node, measure: Callable[[Floats, Floats | None], Floats], plan: Plan, sample: Sample
) -> Floats | None:
    frame = sample.used.body
    if not frame.count or not isinstance(frame, Frame):
        return None
    source = next(arg for arg in call.args if arg.kind != "keyword")
    return measure(frame.evaluate(source, plan.recurrences), sample.used.weights if plan.frequencies else None)


def _tally(slices: int, plan: Plan, sample: Sample) -> tuple[Tally | None, Omissions]:
    return plan.tally(sample, slices), sample.omissions
