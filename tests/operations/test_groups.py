import json
import pickle

import leastwise
import numpy as np
import pytest
from leastwise.tables.json.encoder import encode_json
from numpy.testing import assert_allclose

from tests.synthetic import codes, refused, survey

FIELDS = [
    *("coefficients", "std_errors", "p_values", "conf_low", "standardized_coefficients", "r_squared", "f_statistic"),
    *("aic", "condition_number", "n_samples", "n_dropped", "df_residual", "covariance"),
]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z", {}),
        ("y ~ 0 + x + log(z)", {"sample_weights": "w"}),
        ("cbind(y, v) ~ x * g", {}),
        ("y ~ scale(x)", {"covariance_type": "HC1"}),
        ("y ~ x", {"sample_weights": "copies", "weights_kind": "frequency"}),
    ],
)
def test_each_group_equals_its_own_fit(formula, options):
    data = survey(900)
    data.loc[::37, "x"] = np.nan
    result = leastwise.fit(formula, data, by=["firm", "h"], include="covariance", **options)
    parts = list(data.groupby(["firm", "h"]))
    assert [tuple(group.key.values()) for group in result.groups] == [key for key, _ in parts]
    fitted = 0
    for group, (_, rows) in zip(result.groups, parts, strict=True):
        if hasattr(group, "error"):
            refused(group.error.code, leastwise.fit, formula, rows, **options)
            continue
        alone, fitted = leastwise.fit(formula, rows, include="covariance", **options), fitted + 1
        assert (group.terms, codes(group)) == (alone.terms, codes(alone))
        for field in FIELDS:
            assert_allclose(getattr(group, field), getattr(alone, field), rtol=1e-9, err_msg=field)
        if group.n_dropped:
            assert group.warnings[0].rows == rows.index[rows.x.isna()].tolist()
        ours, theirs = (
            leastwise.predict(m.model, data=data[:9], interval="prediction", on_unseen="null") for m in (group, alone)
        )
        assert_allclose(ours.upper, theirs.upper, rtol=1e-9)
        assert ours.warnings == theirs.warnings
    assert fitted > 20


def test_a_bad_group_gets_its_own_error():
    data = survey().assign(part=np.arange(200) % 5)
    data.loc[data.part == 1, "x"] = 3.0
    data.loc[7, "x"] = -1.0
    data.loc[data.part == 3, "y"] = np.log(data.x.abs())
    data.loc[4, "part"] = np.nan
    result = leastwise.fit("y ~ log(x)", data, by="part")
    outcomes = [group.error.code if hasattr(group, "error") else codes(group) for group in result.groups]
    assert outcomes == [[], "rank_deficient", "invalid_value", ["perfect_fit"], []]
    assert "row 7" in result.groups[2].error.detail
    assert (result.warnings[0].code, result.warnings[0].rows) == ("rows_dropped", [4])


def test_a_groups_extras_say_which_rows_they_belong_to():
    data = survey()
    for group in leastwise.fit("y ~ x", data, by="g", include=["fitted", "residuals"]).groups:
        assert_allclose(group.fitted + group.residuals, data.y[group.rows])


def test_the_groups_merge_into_the_whole():
    data = survey(600)
    groups = leastwise.fit("y ~ x * z", data, by="firm").groups
    assert_allclose(leastwise.merge(groups).std_errors, leastwise.fit("y ~ x * z", data).std_errors, rtol=1e-12)


def assert_equal_replies(found, wanted):
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys()
        found, wanted = list(found.values()), list(wanted.values())
    if isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_equal_replies(*pair)
    else:
        assert found == (pytest.approx(wanted, rel=1e-9, abs=1e-12) if isinstance(wanted, float) else wanted)


@pytest.mark.parametrize("formula", ["y ~ x + z + h", "cbind(y, v) ~ x * z"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"covariance_type": "HC0"},
        {"covariance_type": "HC3"},
        {"cluster": "g"},
        {"cluster": ["year", "copies"]},
        {"lags": 3},
    ],
    ids=str,
)
def test_every_option_gives_a_group_what_it_gives_a_single_fit(formula, options):
    data = survey(700).assign(part=lambda d: d.firm // 3)
    data.loc[::41, "x"], data.loc[5, "z"], data.loc[6, "w"] = np.nan, 1e9, 0
    data.loc[data.part == 2, "z"] = 7
    extras = ["covariance", "fitted", "residuals", "anova" if not options else "fitted", "diagnostics", "influence"]
    options = options | {"include": extras, "hypotheses": "x = 2", "sample_weights": "w", "on_collinear": "drop"}
    groups = leastwise.fit(formula, data, by="part", **options).groups
    for group, (_, rows) in zip(groups, data.groupby("part"), strict=True):
        found, wanted = (json.loads(encode_json(fit)) for fit in (group, leastwise.fit(formula, rows, **options)))
        assert found.pop("rows") == rows.index.tolist()
        for warning in wanted["warnings"]:
            if "rows" in warning:
                warning["rows"] = rows.index[warning["rows"]].tolist()
        del found["key"], found["model"], wanted["model"]
        assert_equal_replies(found, wanted)


def test_groups_share_nothing_and_can_be_pickled():
    result = leastwise.fit("y ~ x", survey(), by="g")
    first, second, _ = result.groups
    first.terms.append("mine")
    first.coefficients[:] = 0
    assert second.terms == ["(Intercept)", "x"]
    assert result.groups[0] is first
    assert first.predict({"x": [2]}).predictions[0] != 0
    assert pickle.loads(pickle.dumps(result)).groups[1].model == second.model
