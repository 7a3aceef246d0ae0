"""Least squares in exact rational arithmetic: the independent answer for the accuracy tests."""

import math
from fractions import Fraction

import numpy as np


def _integers(column):
    """A column of floats or fractions as whole numbers and their common denominator."""
    ratios = [value.as_integer_ratio() for value in (column.tolist() if hasattr(column, "tolist") else column)]
    denominator = max(d for _, d in ratios)
    return np.array([n * (denominator // d) for n, d in ratios], dtype=object), denominator


def exact_fit(columns, y, weights=None, n=None):
    """Coefficients, standard errors and the residual standard error, each rounded once at the end."""
    scaled = [_integers(column) for column in (*columns, y)]
    w, unit = _integers(np.ones(len(y)) if weights is None else weights)
    k = len(columns)
    gram = [[Fraction((a * w) @ b, da * db * unit) for b, db in scaled] for a, da in scaled]
    table = [[*gram[i], *(Fraction(i == j) for j in range(k))] for i in range(k)]
    for i in range(k):
        table[i] = [value / table[i][i] for value in table[i]]
        for j in set(range(k)) - {i}:
            table[j] = [a - table[j][i] * b for a, b in zip(table[j], table[i], strict=True)]
    coefficients = [row[k] for row in table]
    variance = (gram[k][k] - sum(b * gram[i][k] for i, b in enumerate(coefficients))) / ((n or len(y)) - k)
    errors = [math.sqrt(variance * row[k + 1 + i]) for i, row in enumerate(table)]
    return np.array([float(b) for b in coefficients]), np.array(errors), math.sqrt(variance)


def digits(found, exact):
    """The fewest correct significant digits in any entry."""
    return -math.log10(max(np.max(np.abs(np.asarray(found) / exact - 1)), 1e-16))


def fit_digits(fit, columns, y, **options):
    found = fit.coefficients, fit.std_errors, fit.residual_std_error
    return min(map(digits, found, exact_fit(columns, y, **options)))
