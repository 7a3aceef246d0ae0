"""Coefficients of correlation, with their tests and intervals."""
