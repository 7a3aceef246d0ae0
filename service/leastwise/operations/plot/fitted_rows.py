"""The rows that a fit used, each with what the fit made of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from leastwise.design.design import Design
from leastwise.design.frame import Frame
from leastwise.report.checks import HIGH_COOKS_DISTANCE
from leastwise.schemas.results import FitResult, Influence
from leastwise.solver.arrays import Floats, Indices


@dataclass(frozen=True)
class FittedRows:
    design: Design
    n_given: int
    places: Indices  # in the caller's data
    frame: Frame
    actual: Floats
    fitted: Floats
    residuals: Floats
    studentized: Floats
    leverage: Floats
    cooks: Floats

    @classmethod
    def of(cls, result: FitResult, design: Design, given: Frame) -> Self:
        """From a fit of one target that includes `fitted`, `residuals` and `influence`."""
        influence = result.influence
        assert isinstance(influence, Influence)
        places = np.flatnonzero(~np.isnan(influence.leverage))
        frame = given if len(places) == given.count else given.take(places)
        actual = frame.evaluate(design.formula.targets[0], design.scales)
        measures = (influence.studentized_residuals, influence.leverage, influence.cooks_distance)
        columns = (np.asarray(values)[places] for values in (result.fitted, result.residuals, *measures))
        return cls(design, given.count, places, frame, actual, *columns)

    @property
    def influential(self) -> NDArray[np.bool_]:
        return self.cooks > HIGH_COOKS_DISTANCE
