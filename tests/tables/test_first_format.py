"""Models that release 0.1.0 fitted to columns that are now read otherwise, with what it made of more rows."""

import json
from pathlib import Path

import leastwise
import pandas as pd
import pytest
from leastwise.tables.files import CSV, File
from numpy.testing import assert_allclose

CASES = json.loads(Path(__file__).with_name("first_format_models.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_an_old_model_predicts_and_grows_as_it_did(name):
    case = CASES[name]
    rows = File(case["rows"].encode(), CSV)
    assert_allclose(leastwise.predict(case["model"], data=rows).predictions, case["predictions"], rtol=1e-9)
    grown = leastwise.update(case["model"], data=rows)
    assert grown.terms == case["terms"]
    assert_allclose(grown.coefficients, case["coefficients"], rtol=1e-9)


def test_an_old_model_keeps_its_reference_when_new_rows_declare_another():
    rows = pd.DataFrame({"b": pd.Categorical(["t", "f"], categories=["t", "f"]), "y": [2.4, 3.1]})
    grown = leastwise.update(CASES["t and f"]["model"], rows)
    assert_allclose(grown.coefficients, CASES["t and f"]["coefficients"], rtol=1e-9)
