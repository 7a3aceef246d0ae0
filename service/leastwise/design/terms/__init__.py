"""The kinds of term. A new one is a file in this folder, with a subclass of Number or Factor, and a place in KINDS."""

from leastwise.design.expressions import check_arithmetic
from leastwise.design.syntax import Node
from leastwise.design.terms.factor import Factor
from leastwise.design.terms.logical import Logical
from leastwise.design.terms.number import Number
from leastwise.design.terms.polynomial import OrthogonalPolynomial, Polynomial, RawPolynomial
from leastwise.design.terms.term import Term

__all__ = ["KINDS", "Factor", "Logical", "Number", "OrthogonalPolynomial", "Polynomial", "RawPolynomial", "Term"]

KINDS: list[type[Term]] = [Polynomial, Factor]


def read_term(node: Node) -> Term:
    """The term that a part of a formula stands for. Whatever no kind claims is arithmetic."""
    claiming = (kind for kind in KINDS if node.kind == "call" and node.text in kind.calls)
    term = next(claiming, Number).read(node)
    arithmetic(term.source)
    return term


def arithmetic(node: Node) -> Node:
    """Check that this is arithmetic on at least one column."""
    check_arithmetic(node, [name for kind in KINDS for name in kind.calls])
    return node
