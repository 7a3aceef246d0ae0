"""/columns and /plot. Expected numbers come from statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

from tests.servers import ROOT

SALARIES = pd.read_csv(ROOT / "examples/salaries.csv")


def send(http, route, table, **options):
    content = table if isinstance(table, str) else pd.DataFrame(table).to_csv(index=False)
    return http.post(route, params=options, content=content, headers={"Content-Type": "text/csv"}).json()


def test_columns_are_described_and_a_bad_one_spoils_no_other(http):
    text = "unit price,day,group,unclear,empty\n1.5,2024-03-01,b,01/02/2020,\nNA,2024-01-31,a,02/02/2020,\n-2,,b,,\n"
    reply = send(http, "/columns", text)
    price, day, group, unclear, empty = reply["columns"]
    assert (reply["n_rows"], reply["reading"]["separator"]) == (3, ",")
    counts = {"n_missing": 1, "n_distinct": 2}
    assert (
        price == {"name": "unit price", "in_formula": "`unit price`", "kind": "number", "low": -2, "high": 1.5} | counts
    )
    assert (day["kind"], day["low"], day["high"]) == ("date", "2024-01-31", "2024-03-01")
    assert (group["kind"], group["levels"]) == ("category", ["a", "b"])
    assert (unclear["kind"], unclear["error"]["loc"]) == ("unusable", ["date_format"])
    assert (empty["n_missing"], empty["n_distinct"]) == (3, 0)
    assert send(http, "/columns", text, date_format="%d/%m/%Y")["columns"][3]["high"] == "2020-02-02"


def test_points_and_bands_match_statsmodels(http):
    table = SALARIES.assign(gpa=SALARIES.gpa.mask(SALARIES.index == 4))
    options = {"formula": "log(salary) ~ poly(gpa, 2)", "confidence": 0.9}
    reply = send(http, "/plot", table, **options)
    expected = smf.ols("np.log(salary) ~ gpa + I(gpa**2)", table).fit()
    points, line, influence = reply["points"], reply["line"], expected.get_influence()
    assert reply["fit"] == send(http, "/fit", table, **options)
    assert points["rows"] == list(expected.resid.index)
    ranks = stats.rankdata(influence.resid_studentized_external)
    wanted = {
        "x": table.gpa.dropna(),
        "actual": expected.model.endog,
        "fitted": expected.fittedvalues,
        "residuals": expected.resid,
        "studentized_residuals": influence.resid_studentized_external,
        "normal_quantiles": stats.norm.ppf((ranks - 0.5) / len(ranks)),
        "leverage": influence.hat_matrix_diag,
        "cooks_distance": influence.cooks_distance[0],
    }
    for name, values in wanted.items():
        assert_allclose(points[name], values, rtol=1e-7, err_msg=name)
    bands = expected.get_prediction(pd.DataFrame({"gpa": line["x"]})).summary_frame(alpha=0.1)
    names = ["fitted", "confidence_low", "confidence_high", "prediction_low", "prediction_high"]
    assert_allclose([line[name] for name in names], bands.drop(columns="mean_se").T)
    assert (line["x"][0], line["x"][-1]) == (table.gpa.min(), table.gpa.max())


def test_standardized_intervals_are_those_of_standardized_columns(http):
    numbers = SALARIES.drop(columns="field")
    reply = send(http, "/plot", numbers, formula="salary ~ .")
    expected = smf.ols("salary ~ gpa + experience", numbers / numbers.std()).fit().conf_int()[1:]
    assert_allclose([reply["standardized"][end][1:] for end in ("low", "high")], expected.T)


def test_a_sample_keeps_every_outlier_and_ranks_among_all_the_rows(http):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 20_000))
    planted = random.choice(len(x), 150, replace=False)
    noise[planted[:120]] += 15
    x[planted[120:]] += 12
    table = pd.DataFrame({"x": x, "y": x + noise})
    points = send(http, "/plot", table, formula="y ~ x", max_points=500)["points"]
    assert (points["n_rows"], len(set(points["rows"]))) == (20_000, 500)
    assert set(planted) <= set(np.array(points["rows"])[points["extreme"]])
    ranks = stats.rankdata(smf.ols("y ~ x", table).fit().get_influence().resid_studentized_internal)
    assert_allclose(points["normal_quantiles"], stats.norm.ppf((ranks[points["rows"]] - 0.5) / 20_000))


@pytest.mark.parametrize(
    ("x", "formula"),
    [
        (["2024-01-01", "2024-01-02", "2024-01-05", "2024-03-01"], "y ~ x"),
        (["2024-01-01T00:00:01", "2024-01-01T00:00:02", "2024-01-01T00:00:04", "2024-01-01T00:00:08"], "y ~ x"),
        ([-3, -2, 2, 4], "y ~ sqrt(x^2 - 1)"),
    ],
)
def test_the_line_passes_through_the_fitted_values(http, x, formula):
    reply = send(http, "/plot", {"x": x, "y": [1, 3, 2, 7]}, formula=formula)
    points, line, [described] = reply["points"], reply["line"], reply["inputs"]
    assert_allclose(np.interp(points["x"], line["x"], line["fitted"]), points["fitted"], rtol=1e-6)
    assert (described["low"], described["typical"], described["high"]) == (x[0], x[1], x[3])


def troubled(code):
    """Synthetic rows that break one assumption."""
    random = np.random.default_rng(1)
    a, b, noise = random.uniform(1, 5, 300), random.uniform(1, 5, 300), random.normal(size=300)
    if code == "collinearity":
        b = a + b / 100
    if code == "influential_rows":
        a[7], noise[7] = 30, -30
    ys = {
        "nonlinearity": a + b**2 + noise / 3,
        "heteroskedasticity": a + b + noise * a**2,
        "autocorrelation": a + b + noise.cumsum(),
        "non_normal_residuals": np.exp((a + b) / 9 + noise),
    }
    return {"a": a.tolist(), "b b": b.tolist(), "y": ys.get(code, a + b + noise).tolist()}


@pytest.mark.parametrize(
    ("code", "label", "status"),
    [
        ("nonlinearity", "Let b b curve", "passed"),
        ("heteroskedasticity", "Use robust standard errors", "remedied"),
        ("autocorrelation", "Allow for the order of the rows", "remedied"),
        ("non_normal_residuals", "Use log(y)", "passed"),
        ("collinearity", "Remove", "passed"),
        ("influential_rows", "Fit without that row", "passed"),
    ],
)
def test_the_first_remedy_cures_its_fault_and_every_remedy_fits(http, code, label, status):
    request = {"data": troubled(code), "formula": "y ~ .", "include": ["diagnostics"]}

    def checks(changes):
        return {check["code"]: check for check in http.post("/plot", json=request | changes).json()["checks"]}

    before = checks({})
    first = before[code]["remedies"][0]
    assert (before[code]["status"], first["label"][: len(label)]) == ("failed", label)
    assert checks(first["options"])[code]["status"] == status
    for remedy in (remedy for check in before.values() for remedy in check["remedies"]):
        assert http.post("/fit", json=request | remedy["options"]).is_success


def test_a_perfect_fit_passes_no_check_of_its_errors(http):
    reply = send(http, "/plot", {"x": range(9), "y": range(9)}, formula="y ~ x", include="diagnostics")
    assert {check["status"] for check in reply["checks"] if check["code"] != "collinearity"} == {"undefined"}
    assert set(reply["points"]["normal_quantiles"]) == {None}


@pytest.mark.parametrize(
    ("route", "options", "loc"),
    [
        ("/plot", {"formula": "cbind(salary, gpa) ~ experience"}, ["formula", 0]),
        ("/plot", {"formula": "salary ~ gpa", "by": "field"}, ["by"]),
        ("/plot", {"formula": "salary ~ gpa", "store_as": "pay"}, ["store_as"]),
        ("/plot", {"formula": "salary ~ gpa", "max_points": 5}, ["max_points"]),
        ("/columns", {"formula": "salary ~ gpa"}, ["formula"]),
    ],
)
def test_what_cannot_apply_is_refused(http, route, options, loc):
    problem = send(http, route, SALARIES, **options)
    assert (problem["status"], problem["loc"]) == (422, loc)


@pytest.mark.parametrize("route", ["/columns", "/plot"])
def test_a_matrix_is_refused(http, route):
    assert http.post(route, json={"X": [1, 2, 3], "y": [1, 2, 4]}).json()["loc"] == ["data"]
