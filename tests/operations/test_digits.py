"""Digits against exact arithmetic, on columns of mixed scale with outliers."""

from fractions import Fraction

import leastwise
import numpy as np
import pytest
from leastwise import LeastwiseError
from numpy.testing import assert_allclose

from tests.exact import digits, exact_influence, fit_digits
from tests.synthetic import awkward_columns, codes

FORMULAS = {
    "x * g": lambda x, z, b: [x, b, x * b],
    "x * z": lambda x, z, b: [x, z, x * z],
    "z + x * g": lambda x, z, b: [z, x, b, x * b],
    "poly(x, 2, raw=TRUE) + z": lambda x, z, b: [x, x * x, z],
    "poly(x, 3, raw=TRUE)": lambda x, z, b: [x, x * x, x * x * x],
    "x * z * g": lambda x, z, b: [x, z, b, x * z, x * b, z * b, x * z * b],
}
fractions = np.vectorize(Fraction, otypes=[object])


def awkward_table(seed, n=60):
    rng = np.random.default_rng(seed)
    x, z = awkward_columns(rng, n, 2).T
    return {"x": x, "z": z, "g": np.where(np.arange(n) % 2, "b", "a"), "y": rng.normal(size=n)}


def exact_columns(data, terms):
    x, z, b = (fractions(values) for values in (data["x"], data["z"], (data["g"] == "b").astype(float)))
    return [np.ones(len(x)), *FORMULAS[terms](x, z, b)]


def digits_as_a_matrix(columns, y):
    rounded = np.array(columns[1:], dtype=float)
    try:
        return fit_digits(leastwise.fit(rounded.T, y), [columns[0], *rounded], y)
    except LeastwiseError:
        return 0


@pytest.mark.parametrize("terms", FORMULAS)
def test_a_formula_keeps_13_digits_wherever_its_columns_do_as_a_matrix(terms):
    compared = 0
    for seed in range(40):
        data = awkward_table(seed)
        columns = exact_columns(data, terms)
        # Half a digit is left for chance, since the two round differently.
        if digits_as_a_matrix(columns, data["y"]) >= 13.5:
            compared += 1
            assert fit_digits(leastwise.fit(f"y ~ {terms}", data), columns, data["y"]) >= 13, seed
    assert compared >= 15


def timestamps_in_one_level():
    data = awkward_table(0, 200)
    data["x"] = np.random.default_rng(1).normal(size=200)
    data["x"][:30:2] += 1.7e12
    return data


def test_far_values_in_one_level_cost_the_others_nothing():
    data = timestamps_in_one_level()
    assert fit_digits(leastwise.fit("y ~ x * g", data), exact_columns(data, "x * g"), data["y"]) >= 13


def test_nor_do_they_when_they_come_first_and_the_others_are_added():
    data = timestamps_in_one_level()
    far = data["x"] > 1e12
    first, second = ({name: values[rows] for name, values in data.items()} for rows in (far, ~far))
    grown = leastwise.update(leastwise.fit("y ~ x * g", first, on_collinear="drop"), data=second)
    assert fit_digits(grown, exact_columns(data, "x * g"), data["y"]) >= 13


@pytest.mark.parametrize("terms", ["x * g", "x * z", "poly(x, 3, raw=TRUE)"])
def test_groups_keep_the_digits_of_separate_fits(terms):
    tables = [awkward_table(seed, 24) for seed in range(30)]
    data = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    groups = leastwise.fit(f"y ~ {terms}", data | {"k": np.arange(30).repeat(24)}, by="k").groups
    fitted = [(group, table) for group, table in zip(groups, tables, strict=True) if not hasattr(group, "error")]
    assert len(fitted) > 20
    for group, table in fitted:
        alone = leastwise.fit(f"y ~ {terms}", table)
        assert np.array_equal([group.coefficients, group.std_errors], [alone.coefficients, alone.std_errors])


def assert_11_digits_of_influence(X, y, weights=None):
    exact = exact_influence([np.ones(len(y)), *X.T], y, weights)
    for kind in "HC2", "HC3":
        fit = leastwise.fit(X, y, covariance_type=kind, include="influence", sample_weights=weights)
        assert digits(fit.std_errors, exact[kind]) >= 11, kind
        assert "leverage_one" not in codes(fit)
    for field in "leverage", "studentized_residuals", "cooks_distance":
        assert digits(getattr(fit.influence, field), exact[field]) >= 11, field
    return fit, exact


@pytest.mark.parametrize("follows", [False, True], ids=["a typo", "a real extreme"])
@pytest.mark.parametrize("far", [1e2, 1e4, 1e5, 1e6, 99999999, 1e10, 1e12])
def test_one_far_row_leaves_11_digits(far, follows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    y = X @ [2, 1] + rng.normal(size=100)
    X[7, 0] = far
    y[7] += 2 * far * follows
    fit, exact = assert_11_digits_of_influence(X, y)
    # The document keeps them too.
    errors = leastwise.predict(fit.model, [[0, 0]], interval="confidence").mean_std_errors
    assert digits(errors, exact["HC3"][0]) >= 11


@pytest.mark.parametrize("far", [1e13, 1e16, 1e30, 1e100])
def test_however_near_the_leverage_is_to_one(far):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    X[3, 0], X[30, 1] = far, -1e9
    assert_11_digits_of_influence(X, y)


def test_one_far_target_leaves_11_digits():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    y[9] = 99999999
    assert_11_digits_of_influence(X, y)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_columns_leave_11_digits_of_influence(seed):
    rng = np.random.default_rng(seed)
    X, y = awkward_columns(rng, 30, 3), awkward_columns(rng, 30, 1)[:, 0]
    assert_11_digits_of_influence(X, y, 10 ** rng.uniform(-3, 3, 30) if seed % 2 else None)


def test_a_quiet_level_keeps_its_own_small_error():
    rng = np.random.default_rng(3)
    loud = np.arange(60) % 2
    assert_11_digits_of_influence(loud[:, None] * 1.0, rng.normal(size=60) * np.where(loud, 1, 1e-7))


def test_a_lone_level_is_told_from_a_far_row():
    rng = np.random.default_rng(4)
    data = {"x": rng.normal(size=50), "g": ["p", "q", "r"] + ["a"] * 47, "y": rng.normal(size=50)}
    data["x"][20] = 1e14
    fit = leastwise.fit("y ~ x + g", data, covariance_type="HC3")
    assert fit.warnings[0].code == "leverage_one"
    assert fit.warnings[0].rows == [0, 1, 2]
    assert digits(fit.std_errors[:2], exact_influence([np.ones(47), data["x"][3:]], data["y"][3:])["HC3"]) >= 11
    assert np.isnan(fit.std_errors[2:]).all()


def extremes(rng, n):
    unit = 10.0 ** rng.choice([-323, -310, -300, -160, 0, 0, 0, 0, 0, 160, 299])
    return rng.choice([rng.normal(size=n) * unit, np.eye(n)[-1] * unit, unit + rng.integers(0, 3, n) * unit / 4])


@pytest.mark.parametrize("terms", ["x * z", "poly(x, 3, raw=TRUE)", "0 + x + z", "x * g"])
def test_the_ends_of_float64_give_a_fit_or_a_refusal(terms):
    rng, outcomes = np.random.default_rng(5), []
    for _ in range(150):
        first, second = ({name: extremes(rng, 8) for name in "xzy"} | {"g": [*"abababab"]} for _ in range(2))
        kind = rng.choice(["classical", "classical", "HC3"])
        options = {"include": ["anova", "covariance"], "on_collinear": rng.choice(["error", "drop"])}
        try:
            fit = leastwise.fit(f"y ~ {terms}", first, covariance_type=kind, **options)
            fit = leastwise.update(fit.model, data=second) if kind == "classical" else fit
        except LeastwiseError as error:
            outcomes.append(error.code)
            continue
        outcomes.append("fitted")
        assert np.isfinite(fit.coefficients).all() or "terms_dropped" in codes(fit)
        assert len(leastwise.predict(fit.model, data=first, interval="confidence").predictions) == 8
    assert set(outcomes) <= {"fitted", "invalid_value", "rank_deficient", "invalid_request"}
    assert outcomes.count("fitted") > 10


def test_the_least_float_is_refused_with_a_remedy():
    data = {"x": [0, 0, 0, 0, 0, 5e-324], "z": [1, 2, 3, 4, 5, 7], "y": [1, 3, 2, 5, 4, 6]}
    with pytest.raises(LeastwiseError) as refusal:
        leastwise.fit("y ~ x * z", data)
    assert refusal.value.status == 422


def test_an_update_hundreds_of_orders_away_equals_one_fit():
    rng = np.random.default_rng(6)
    X, y = rng.normal(size=(20, 2)), rng.normal(size=20)
    X[:10, 0] *= 1e-200
    X[10:, 0] *= 1e200
    grown = leastwise.update(leastwise.fit(X[:10], y[:10]).model, X[10:], y[10:])
    assert_allclose(grown.coefficients, leastwise.fit(X, y).coefficients, rtol=1e-13)
