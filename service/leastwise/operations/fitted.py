"""The result of a fit, with what a Python caller does next."""

from leastwise.schemas.results import FitResult


class Fit(FitResult):
    """A fitted model."""
