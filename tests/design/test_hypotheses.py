import leastwise
import pytest
from leastwise.design.hypotheses import read_hypotheses

from tests.synthetic import refused, survey

LABELS = ["(Intercept)", "x", "log(a b)", "g[New York]", "x:g[New York]", "poly(z, 2)[1]"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("x", [[0, 1, 0, 0, 0, 0, 0]]),
        ("(Intercept) == 3", [[1, 0, 0, 0, 0, 0, 3]]),
        ("2*(x + 1) = -x:g[New York]/4", [[0, 2, 0, 0, 0.25, 0, -2]]),
        ("poly(z,2)[1] = 0, g[New York] = `log(a b)`", [[0, 0, 0, 0, 0, 1, 0], [0, 0, -1, 1, 0, 0, 0]]),
    ],
)
def test_text_becomes_restrictions(text, rows):
    assert next(read_hypotheses([text], LABELS)).tolist() == rows


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("x * z = 0", "invalid_formula", "linear"),
        ("x = x", "invalid_formula", "needs a term"),
        ("x = 1/0", "invalid_formula", "finite"),
        ("x > 0", "invalid_formula", "'>'"),
        ("g[a] = 0", "unknown_column", "g[b]"),
        ("x = 0, 2*x = 1", "invalid_request", "contradicts"),
        ("I(2*x) = 0", "invalid_request", "dropped"),
    ],
)
def test_a_bad_hypothesis_is_refused(text, code, words):
    options = {"hypotheses": ["x = 1", text], "on_collinear": "drop"}
    error = refused(code, leastwise.fit, "y ~ x + z + g + I(2*x)", survey(), **options)
    assert error.loc[:2] == ["hypotheses", 1]
    assert words in error.detail
