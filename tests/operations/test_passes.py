from dataclasses import dataclass

import leastwise
import numpy as np
import pytest
from leastwise.tables.chunks import Chunks
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table
from numpy.testing import assert_allclose

from tests.operations.test_inference import COVARIANCES, name
from tests.synthetic import refused, survey


@dataclass
class Frames(Chunks):
    frames: list

    def head(self):
        return as_table(self.frames[0], Hints())

    def visit(self, step):
        return (step(as_table(frame, Hints())) for frame in self.frames)


@pytest.mark.parametrize("options", COVARIANCES, ids=name)
def test_chunks_give_the_fit_in_memory(options):
    data = survey(300).sort_values("g", ascending=False, ignore_index=True)
    data.loc[100:104, "y"] = np.nan
    chunks = Frames([data.loc[rows] for rows in np.split(np.arange(300), [3, 100, 105, 107, 250])])
    formula, options = "y ~ x * g + poly(z, 2) + scale(u)", options | {"sample_weights": "w", "include": "anova"}
    streamed, whole = (leastwise.fit(formula=formula, data=rows, **options) for rows in (chunks, data))
    assert (streamed.terms, streamed.warnings) == (whole.terms, whole.warnings)
    for field in ("coefficients", "std_errors", "f_statistic", "df_inference"):
        assert_allclose(getattr(streamed, field), getattr(whole, field), rtol=1e-12)


@pytest.mark.parametrize(("option", "value"), [("by", "g"), ("include", "residuals"), ("sample_weights", [1.0])])
def test_what_cannot_stream_is_refused_by_name(option, value):
    error = refused("invalid_request", leastwise.fit, formula="y ~ x", data=Frames([survey()]), **{option: value})
    assert error.loc == [option]
