"""NIST's reference files for linear least squares."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

_CERTIFIED_DIGITS = 15


@dataclass(frozen=True)
class Problem:
    """`X` has no column of ones. Where `degree` is above 1, it holds the powers of its first column."""

    name: str
    X: np.ndarray
    y: np.ndarray
    intercept: bool
    degree: int
    certified: dict[str, list[Decimal]]

    @property
    def design(self) -> np.ndarray:
        return np.column_stack([np.ones(len(self.y)), self.X]) if self.intercept else self.X

    def digits(self, field: str, estimates: np.ndarray) -> float:
        """The fewest correct digits: NIST's log relative error, or log absolute error where the truth is 0."""
        if len(estimates) != len(self.certified[field]) or not np.isfinite(estimates).all():
            return 0.0
        pairs = zip(map(Decimal, map(float, estimates)), self.certified[field], strict=True)
        worst = max(abs(estimate - truth) / (abs(truth) or 1) for estimate, truth in pairs)
        return max(0.0, min(-float(worst.log10()), _CERTIFIED_DIGITS))


def read(path: Path) -> Problem:
    text = path.read_text()
    first, last = map(int, re.findall(r"Data\s+\(lines (\d+) to (\d+)\)", text)[0])
    cells = [line.split() for line in text.splitlines()[first - 1 : last]]
    terms, coefficients, errors = zip(*re.findall(r"^\s+B(\d+) +(\S+) +(\S+) *$", text, re.MULTILINE), strict=True)
    degree = int(terms[-1]) if len(cells[0]) == 2 else 1
    # Powers of the printed decimals, rounded once, are the best matrix that anyone could be given.
    X = [[Decimal(cell) ** power for cell in row[1:] for power in range(1, degree + 1)] for row in cells]
    certified = {"coefficients": list(map(Decimal, coefficients)), "std_errors": list(map(Decimal, errors))}
    y = np.array([row[0] for row in cells], float)
    return Problem(path.stem, np.array(X, float), y, terms[0] == "0", degree, certified)
