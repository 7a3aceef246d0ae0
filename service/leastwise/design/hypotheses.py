"""Linear hypotheses written as text, such as `x1 = 2*x2, species[Gentoo] = 0`."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from leastwise.budget import checkpoint
from leastwise.design.syntax import Misreading, Node, parse
from leastwise.errors import LeastwiseError, did_you_mean, listing, quote
from leastwise.solver.arrays import Floats


def read_hypotheses(texts: Sequence[str], labels: Sequence[str]) -> Iterator[Floats]:
    """For each text, a row for each restriction: the coefficients' weights, then the value their sum should have."""
    reader = _Reader(labels)
    for index, text in enumerate(texts):
        reader.index = index
        try:
            rows = [reader.restriction(*sides) for sides in parse(text, "restrictions")]
        except Misreading as fault:
            raise fault.located(text, "hypotheses", index) from None
        yield np.array(rows)


def _label(node: Node) -> str:
    if node.kind == "chain" and ":" in node.text:
        return ":".join(map(_label, node.args))
    return f"{node.args[0].label}[{node.text}]" if node.kind == "level" else node.label


class _Reader:
    """Reads arithmetic as a vector: a weight for each coefficient, then a constant."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels, self.repeats = labels, Counter(labels)
        self.index = 0  # of the hypothesis that is being read

    def restriction(self, left: Node, right: Node | None = None) -> Floats:
        checkpoint()
        with np.errstate(all="ignore"):
            row = self.read(left) - (0 if right is None else self.read(right))
        if not np.isfinite(row).all() or not row[:-1].any():
            raise Misreading(left.at, "A restriction needs a term with a finite weight other than zero, as in x1 = 0.")
        row[-1] *= -1
        return row

    def read(self, node: Node) -> Floats:
        vector, label = np.zeros(len(self.labels) + 1), _label(node)
        if node.kind == "number":
            vector[-1] = float(node.text)
        elif self.repeats[label] > 1:
            raise Misreading(node.at, f"Several terms are labelled {quote(label)}. Rename a column.")
        elif self.repeats[label]:
            vector[self.labels.index(label)] = 1
        elif node.kind in ("brackets", "sign"):
            vector = self.read(node.args[0]) * (-1 if node.text == "-" else 1)
        elif node.kind == "chain" and ":" not in node.text:
            vector = self.read(node.args[0])
            for sign, arg in zip(node.text, node.args[1:], strict=True):
                vector = _combine(vector, sign, self.read(arg), arg.at)
        else:
            hint = f"{did_you_mean(label, self.labels)} The terms are {listing(self.labels)}.".lstrip()
            detail = f"The model has no term {quote(label)}. {hint}"
            raise LeastwiseError("unknown_column", detail, loc=["hypotheses", self.index, node.at], columns=[label])
        return vector


def _combine(left: Floats, sign: str, right: Floats, at: int) -> Floats:
    if sign in "+-":
        return left + right if sign == "+" else left - right
    if sign == "*" and not left[:-1].any():
        left, right = right, left
    if sign == "^" or right[:-1].any():
        raise Misreading(at, "A hypothesis must be linear: terms may only be added, and multiplied by numbers.")
    combined: Floats = left * right[-1] if sign == "*" else left / right[-1]
    return combined
