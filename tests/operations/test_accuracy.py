"""Thirteen digits against exact arithmetic."""

from fractions import Fraction

import leastwise
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.exact import digits, fit_digits
from tests.synthetic import codes, refused


def problem(seed, n, p, condition, noise, offset=0.0):
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(p, p)))[0]
    X = rng.normal(size=(n, p)) * np.geomspace(1, 1 / condition, p) @ rotation + offset
    return X, 3 + X @ rng.uniform(1, 2, p) + noise * rng.normal(size=n)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("noise", [1, 1e-4, 1e-8])
@pytest.mark.parametrize("condition", [1, 30, 1e3, 1e5, 1e8])
@pytest.mark.parametrize("n", [30, 5000])
def test_ill_conditioned_problems_keep_13_digits(n, condition, noise, intercept):
    X, y = problem(n, n, 5, condition, noise, offset=2.0)
    fit = leastwise.fit(X, y, intercept=intercept)
    assert fit_digits(fit, [np.ones(n)] * intercept + list(X.T), y) >= 13


@pytest.mark.parametrize("condition", [1, 100, 1e5, 1e8])
def test_many_blocks_keep_13_digits(condition):
    X, y = problem(1, 140_000, 2, condition, 1)
    fit = leastwise.fit(X, y)
    assert fit_digits(fit, [np.ones(len(y)), *X.T], y) >= 13


@pytest.mark.parametrize("condition", [1e2, 1e5, 1e6])
def test_outliers_cost_no_digits(condition):
    X, _ = problem(10, 20_000, 3, condition, 1)
    X *= np.random.default_rng(10).standard_cauchy((20_000, 1))
    y = X @ [1, 2, 3] + np.random.default_rng(11).normal(size=20_000)
    assert fit_digits(leastwise.fit(X, y), [np.ones(20_000), *X.T], y) >= 13


@pytest.mark.parametrize("seed", range(16))
def test_repeated_decimals_whose_rounding_does_not_average_out(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.choice([0.1, 0.7], 9000), np.repeat([0.3, 1.1, 2.9], 3000), rng.integers(0, 9, 9000) / 10])
    y = np.round(X @ [1, 2, 3] + 1 + rng.normal(size=9000) * 0.7**seed, 2)
    assert fit_digits(leastwise.fit(X, y), [np.ones(9000), *X.T], y) >= 13


@pytest.mark.parametrize("n", [40, 4000])
@pytest.mark.parametrize("condition", [1, 1e7])
@pytest.mark.parametrize("spread", [1, 8])
def test_weights_cost_no_digits(n, condition, spread):
    X, y = problem(2, n, 3, condition, 0.1)
    weights = 10 ** np.random.default_rng(3).uniform(-spread, spread, n)
    assert fit_digits(leastwise.fit(X, y, sample_weights=weights), [np.ones(n), *X.T], y, weights=weights) >= 13


def test_many_targets_match_their_single_fits():
    rng = np.random.default_rng(4)
    X, Y = rng.normal(size=(60, 2)) + 1e6, rng.normal(size=(60, 9))
    fit = leastwise.fit(X, Y)
    for target, y in enumerate(Y.T):
        assert digits(fit.coefficients[:, target], leastwise.fit(X, y).coefficients) > 14
        assert digits(fit.std_errors[:, target], leastwise.fit(X, y).std_errors) > 14


@settings(max_examples=60)
@given(st.integers(0, 99), st.sampled_from([12, 3000]), st.integers(-900, 900), st.integers(-(2**40), 2**40))
def test_results_do_not_depend_on_units_or_origin(seed, n, exponent, origin):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-1000, 1000, (n, 3)) / 8, rng.normal(size=n)
    y += X.sum(1) / 50
    base, moved = leastwise.fit(X, y), leastwise.fit((X + np.array([origin, 0, 0])) * [2.0**exponent, 1, 1], y)
    units = np.array([2.0**exponent, 1, 1])
    np.testing.assert_allclose(moved.coefficients[1:] * units, base.coefficients[1:], rtol=2e-13)
    np.testing.assert_allclose(moved.std_errors[1:] * units, base.std_errors[1:], rtol=2e-13)
    for field in ("r_squared", "f_statistic", "condition_number", "aic", "standardized_coefficients"):
        np.testing.assert_allclose(getattr(moved, field), getattr(base, field), rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_target_in_extreme_units(unit):
    X, y = problem(5, 30, 2, 1, 1)
    base, scaled = leastwise.fit(X, y), leastwise.fit(X, y * unit)
    np.testing.assert_allclose(scaled.std_errors / unit, base.std_errors, rtol=1e-13)
    np.testing.assert_allclose(scaled.p_values, base.p_values, rtol=1e-11)


def test_a_coefficient_beyond_float64_is_refused():
    X, y = problem(5, 30, 2, 1, 1)
    assert "units" in refused("invalid_value", leastwise.fit, X * 1e-200, y * 1e200).detail
    assert "units" in refused("invalid_value", leastwise.fit, X * 1e200, y * 1e-200).detail


@pytest.mark.parametrize(("low", "high", "degree"), [(-9, -3, 10), (1990, 2025, 4), (0, 1, 7)])
def test_raw_polynomials_match_exact_powers(low, high, degree):
    rng = np.random.default_rng(degree)
    x = rng.uniform(low, high, 80)
    y = np.sin(8 * (x - low) / (high - low)) + rng.normal(size=80) / 100
    fit = leastwise.fit(formula=f"y ~ poly(x, {degree}, raw=TRUE)", data={"x": x, "y": y})
    assert fit_digits(fit, [[Fraction(value) ** power for value in x] for power in range(degree + 1)], y) >= 13


def test_interactions_far_from_the_origin_match_exact_products():
    rng = np.random.default_rng(6)
    t, z, b = 1.7e12 + rng.integers(0, 50, 90), 1e6 + rng.normal(size=90), rng.integers(0, 2, 90)
    y = (t - 1.7e12) * (1 + b) + z + rng.normal(size=90)
    fit = leastwise.fit(formula="y ~ t * z + t * g", data={"t": t, "z": z, "g": np.where(b, "b", "a"), "y": y})
    products = [Fraction(first) * Fraction(second) for first, second in zip(t, z, strict=True)]
    assert fit_digits(fit, [np.ones(90), t, z, b, products, t * b], y) >= 13


def test_the_answer_does_not_depend_on_the_threads(monkeypatch):
    X, y = problem(7, 200_000, 6, 1, 1)
    documents = []
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        documents.append(leastwise.fit(X, y, covariance_type="HC3").model)
    assert documents[0] == documents[1] == documents[2]


@pytest.mark.parametrize("n", [8, 50_000])
def test_a_dependency_hidden_by_rounding_is_found_at_any_size(n):
    rng = np.random.default_rng(8)
    a, b = np.round(rng.normal(size=(2, n)), 1)
    error = refused("rank_deficient", leastwise.fit, np.column_stack([a, b, np.round(2 * a - b + 0.3, 1)]), a * b)
    assert "x3 = 2*x1 - x2 + 0.3" in error.detail
    assert error.columns == ["x1", "x2", "x3"]


@pytest.mark.parametrize("n", [8, 50_000])
def test_a_perfect_fit_is_found_at_any_size(n):
    X = np.random.default_rng(9).normal(size=(n, 2))
    fit = leastwise.fit(X, X @ [0.1, 0.7] + 5)
    assert codes(fit) == ["perfect_fit"]
    assert not fit.std_errors.any()
    assert np.isnan([*fit.p_values, fit.f_statistic, fit.aic]).all()
    np.testing.assert_allclose(fit.coefficients, [5, 0.1, 0.7], rtol=1e-13)
