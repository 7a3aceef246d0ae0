"""Libraries that correlate in process. Those that give no p-values or intervals are not asked for any."""

from collections.abc import Callable
from itertools import combinations, permutations

import numpy as np
from scipy import stats

from benchmarks.case import Side


def numpy(X: np.ndarray) -> Side:
    return _side("NumPy", lambda: np.corrcoef(X, rowvar=False))


def pandas(X: np.ndarray) -> Side:
    from pandas import DataFrame

    return _side("pandas", DataFrame(X).corr)


def spearman(X: np.ndarray) -> Side:
    return _side("SciPy", lambda: stats.spearmanr(X).statistic)


def kendall(X: np.ndarray) -> Side:
    def run() -> np.ndarray:
        matrix = np.eye(X.shape[1])
        for i, j in combinations(range(len(matrix)), 2):
            matrix[i, j] = matrix[j, i] = stats.kendalltau(X[:, i], X[:, j]).statistic
        return matrix

    return _side("SciPy", run)


def xi(X: np.ndarray) -> Side:
    def run() -> np.ndarray:
        matrix = np.eye(X.shape[1])
        for i, j in permutations(range(len(matrix)), 2):
            matrix[i, j] = stats.chatterjeexi(X[:, i], X[:, j], y_continuous=True).statistic
        return matrix

    return _side("SciPy", run)


def _side(name: str, run: Callable[[], object]) -> Side:
    return Side(name, run, lambda matrix: {"correlation": matrix})
