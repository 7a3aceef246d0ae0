import leastwise
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from tests.synthetic import codes, refused, survey


@pytest.mark.parametrize(("interval", "prefix"), [("confidence", "mean"), ("prediction", "obs")])
def test_intervals_match_statsmodels(interval, prefix):
    data, new, formula = survey(), survey(70_000, seed=1), "y ~ x * g + z"
    found = leastwise.fit(formula, data).predict(new, interval=interval, confidence=0.8)
    expected = smf.ols(formula, data).fit().get_prediction(new).summary_frame(alpha=0.2)
    columns = expected[["mean", f"{prefix}_ci_lower", f"{prefix}_ci_upper", "mean_se"]].T
    assert_allclose([found.predictions, found.lower, found.upper, found.mean_std_errors], columns, atol=1e-10)


def test_a_row_predicts_the_same_alone_and_in_any_column_order():
    data = survey()
    fit = leastwise.fit(
        "log(v) ~ poly(x, 3) + I(scale(z)^2):g + factor(copies) + factor(copies * 2):u", data, include="fitted"
    )
    for row in range(5):
        record = dict(reversed(data.iloc[row].to_dict().items()))
        assert_allclose(leastwise.predict(fit.model, data=[record]).predictions, fit.fitted[row], rtol=1e-13)


def test_each_odd_row_is_named_by_its_own_warning():
    fit = leastwise.fit("y ~ x + g", survey())
    rows = {"x": [None, 2, 2, 99, 2], "g": ["a", "new", "b", "a", None]}
    found = fit.predict(rows, on_unseen="null")
    assert np.isnan(found.predictions).tolist() == [True, True, False, False, True]
    assert {n.code: n.rows for n in found.warnings} == {
        "rows_missing": [0, 4],
        "unseen_level": [1],
        "extrapolation": [3],
    }
    assert "'new' at row 1" in refused("unseen_level", fit.predict, rows).detail


def test_an_empty_cell_of_an_interaction_is_not_estimable():
    data = survey().query("not (g == 'c' and h == 'q')")
    fit = leastwise.fit("y ~ g * h", data, on_collinear="drop")
    found = fit.predict({"g": ["c", "c"], "h": ["p", "q"]}, interval="confidence")
    assert_allclose(found.predictions, [data.y[data.g == "c"].mean(), np.nan])
    assert (codes(found), found.warnings[0].rows) == (["not_estimable"], [1])


def test_rows_that_keep_a_rounded_dependency_are_estimable():
    start = 1.7e9 + np.arange(30) * 1000.1
    duration = np.round(np.random.default_rng(0).uniform(1, 20, 30), 1)
    X = np.column_stack([start, start + duration, duration])
    fit = leastwise.fit(X, duration**2, on_collinear="drop")
    assert codes(fit.predict(X)) == []
    assert "not_estimable" in codes(fit.predict(X + np.array([0, 0, 0.1])))


def test_dates_are_read_in_the_unit_of_the_fit():
    days = pd.date_range("2024-01-01", periods=5).date
    fit = leastwise.fit("y ~ day", {"day": [str(day) for day in days], "y": [1, 3, 2, 5, 4]})
    assert_allclose(fit.predict({"day": ["2024-01-03", "2024-01-04"]}).predictions, [3, 3.8])
    assert_allclose(fit.predict({"day": ["2024-01-03T12:00:00"]}).predictions, [3.4])


def test_a_matrix_serves_a_formula_of_numbers_only():
    data = survey()
    fit = leastwise.fit("y ~ log(x) * z", data)
    expected = fit.predict(data[:3]).predictions
    assert_allclose(fit.predict(data[["x", "z"]][:3].to_numpy()).predictions, expected)
    assert_allclose(fit.predict(data[["z", "x"]][:3].to_numpy(), feature_names=["z", "x"]).predictions, expected)
    refused("invalid_request", leastwise.fit("y ~ x + g", data).predict, [[1, 2]])


@pytest.mark.parametrize("rows", [{"X": []}, {"data": []}, {"data": {"x": [], "g": []}}])
def test_no_rows_give_no_predictions(rows):
    fit = leastwise.fit("y ~ x" if "X" in rows else "y ~ x + g", survey())
    assert leastwise.predict(fit, interval="prediction", **rows).upper.tolist() == []


def test_a_prediction_that_overflows_is_null():
    found = leastwise.fit([1, 2, 3, 4], [1e20, 3e20, 2e20, 5e20]).predict([2, 1e300])
    assert np.isnan(found.predictions).tolist() == [False, True]
    assert "overflow" in codes(found)


def test_bare_coefficients():
    found = leastwise.predict(X=[[1, 10], [None, 0]], coefficients=[[1, 0], [2, 1], [3, 0]])
    assert_allclose(found.predictions, [[33, 1], [np.nan, np.nan]])
    assert leastwise.predict(X=[[1, 10]], coefficients=[2, 3], intercept=False).predictions.tolist() == [32]
    assert "needs 3" in refused("shape_mismatch", leastwise.predict, X=[[1, 10]], coefficients=[2, 3]).detail
    refused("invalid_value", leastwise.predict, X=[1], coefficients=[2, None])
    refused("invalid_request", leastwise.predict, X=[1], coefficients=[2, 3], interval="confidence")


def test_a_word_among_numeric_levels_spoils_only_its_row():
    fit = leastwise.fit("y ~ factor(copies)", survey())
    expected = fit.predict({"copies": [1, 2]}).predictions
    assert_allclose(fit.predict({"copies": [1, "2.0", "other"]}, on_unseen="null").predictions, [*expected, np.nan])
    assert "'other'" in refused("unseen_level", fit.predict, {"copies": ["2", "other"]}).detail


def test_a_prediction_interval_follows_each_new_rows_weight():
    data = survey()
    fit, new = leastwise.fit("y ~ x", data, sample_weights="w"), data[:4]
    peer = smf.wls("y ~ x", data, weights=data.w).fit().get_prediction(new, weights=new.w).conf_int(obs=True)
    for rows, options in (
        (new, {}),
        (new[["x"]], {"sample_weights": new.w}),
        (new.assign(v=new.w, w=9), {"sample_weights": "v"}),
    ):
        found = fit.predict(rows, interval="prediction", **options)
        assert_allclose([found.lower, found.upper], peer.T)
    error = refused("invalid_request", fit.predict, new[["x"]], interval="prediction")
    assert error.loc == ["sample_weights"]
    assert fit.predict(new[["x"]], interval="confidence").warnings == []
    refused("invalid_value", fit.predict, new.assign(w=-1), interval="prediction")


def test_a_new_row_without_weight_has_a_prediction_and_no_interval():
    data = survey()
    found = leastwise.fit("y ~ x", data, sample_weights="w").predict(
        data[:3].assign(w=[1, 0, None]), interval="prediction"
    )
    assert np.isfinite(found.predictions).all()
    assert np.isnan(found.upper).tolist() == [False, True, True]
    assert [(warning.code, warning.rows) for warning in found.warnings] == [("no_weight", [1, 2])]


def test_square_coefficients_could_be_either_way_round():
    assert (
        "scikit-learn" in refused("shape_mismatch", leastwise.predict, X=[1, 2], coefficients=[[1, 2], [3, 4]]).detail
    )
    found = leastwise.predict(X=[10], coefficients=[[1, 2, 3], [4, 5, 6]])
    assert found.predictions.tolist() == [[41, 52, 63]]
