"""The rank coefficients, against SciPy, R and enumeration."""

from itertools import permutations

import numpy as np
import pytest
from leastwise.solver.correlation.kendall import kendall
from leastwise.solver.correlation.ranks import Ranks
from leastwise.solver.correlation.spearman import spearman
from leastwise.solver.correlation.xi import xi
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats


def run(method, series):
    series = np.array(series, dtype=float)
    present = 1.0 - np.isnan(series)
    return method(Ranks.of(series), present @ present.T)


def mixed(n_rows, gaps):
    """Two continuous variables, then two with ties. The middle two have the gaps."""
    rng = np.random.default_rng(n_rows)
    series = rng.normal(size=(4, n_rows)) + rng.normal(size=n_rows) / 3
    series[2:] = np.round(series[2:] * [[1], [3]])
    series[1:3][rng.random((2, n_rows)) < gaps] = np.nan
    return series


def each_pair(method, series):
    found = run(method, series)
    for i, j in permutations(range(len(series)), 2):
        shared = ~np.isnan(series[i] + series[j])
        yield i, j, series[i, shared], series[j, shared], (found.coefficient[i, j], found.p_values[i, j])


SIZES = pytest.mark.parametrize("n_rows", [20, 32, 33, 49, 50, 65, 257, 4097])
GAPS = pytest.mark.parametrize("gaps", [0, 0.2])


@SIZES
@GAPS
def test_spearman_ranks_each_pair_afresh(n_rows, gaps):
    for _, _, a, b, found in each_pair(spearman, mixed(n_rows, gaps)):
        assert_allclose(found, stats.spearmanr(a, b), rtol=1e-11, atol=1e-300)


@SIZES
@GAPS
def test_kendall_is_exact_under_fifty_untied_rows_and_normal_otherwise(n_rows, gaps):
    for i, j, a, b, found in each_pair(kendall, mixed(n_rows, gaps)):
        method = "exact" if i + j == 1 and len(a) < 50 else "asymptotic"
        assert_allclose(found, stats.kendalltau(a, b, method=method), rtol=1e-11)


def test_kendall_counts_past_32_bits():
    a, b, _, c = mixed(150_000, 0)
    expected = [stats.kendalltau(a, other).statistic for other in (b, c)]
    assert_allclose(run(kendall, [a, b, c, -a]).coefficient[0, 1:], [*expected, -1], rtol=1e-13)


@SIZES
@GAPS
def test_xi_matches_scipy_where_x_has_no_ties(n_rows, gaps):
    for i, _, a, b, found in each_pair(xi, mixed(n_rows, gaps)):
        if i < 2:
            expected = stats.chatterjeexi(a, b)
            assert_allclose(found, [expected.statistic, expected.pvalue], rtol=1e-9, atol=1e-14)


def test_xi_is_not_fooled_by_sorted_rows_and_repeats_itself():
    rng = np.random.default_rng(0)
    series = [rng.integers(3, size=5000), np.sort(rng.normal(size=5000))]
    assert abs(run(xi, series).coefficient[0, 1]) < 0.03
    assert_array_equal(run(xi, series).coefficient, run(xi, series).coefficient)


def test_xi_sees_a_fold_in_one_direction():
    x = np.linspace(-1, 1, 1001)
    found = run(xi, [x, np.abs(x)]).coefficient
    assert found[0, 1] > 0.99
    assert found[1, 0] < 0.4


@pytest.mark.parametrize("n_rows", [2, 3, 6, 9])
def test_small_spearman_counts_every_ordering(n_rows):
    ranks = np.arange(n_rows)
    centred = ranks - ranks.mean()
    every = np.abs(np.array(list(permutations(centred))) @ centred)
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(centred)
        expected = np.mean(every >= abs(order @ centred))
        assert run(spearman, [[*ranks, 99], [*order, np.nan]]).p_values[0, 1] == pytest.approx(expected, rel=1e-14)


def test_small_samples_match_r():
    x, y = [3, 1, 4, 1.5, 9, 2.6, 5, 3.5], [2, 7, 1, 8, 2.8, 1.8, 4, 5]
    # R 4.2: cor.test(x, y, method = ...)
    assert run(spearman, [x, y]).p_values[0, 1] == pytest.approx(0.299206349206349, rel=1e-13)
    assert run(kendall, [x, y]).p_values[0, 1] == pytest.approx(0.398759920634921, rel=1e-13)
