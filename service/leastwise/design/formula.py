"""From a formula's tree to its terms, by R's rules and in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb

from leastwise.budget import claim
from leastwise.design.syntax import Misreading, Node, parse
from leastwise.design.variables import Variable, arithmetic, learners
from leastwise.errors import quote, unknown_column
from leastwise.limits import enforce

Term = frozenset[int]
Terms = dict[Term, None]  # an ordered set


@dataclass(frozen=True)
class Formula:
    targets: tuple[Node, ...]
    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]  # each an ascending tuple of places in `variables`
    intercept: bool
    stacked: bool = False  # the targets are a matrix, so results have an axis for them
    ones: str | None = None  # the caller's own column of ones, which stands for the intercept

    @classmethod
    def of_columns(
        cls, features: Sequence[str], targets: Sequence[str], intercept: bool, stacked: bool, ones: str | None
    ) -> "Formula":
        """What a matrix means: each column is a term."""
        variables = tuple(Variable.of(Node("name", name)) for name in features)
        terms = tuple((place,) for place in range(len(variables)))
        return cls(tuple(Node("name", name) for name in targets), variables, terms, intercept, stacked, ones)

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that a prediction needs."""
        return _names(variable.source for variable in self.variables)

    @cached_property
    def outputs(self) -> list[str]:
        return _names(self.targets)

    @cached_property
    def learners(self) -> list[Node]:
        nodes = (*self.targets, *(variable.node for variable in self.variables))
        return list(dict.fromkeys(call for node in nodes for call in learners(node)))

    @cached_property
    def term_labels(self) -> list[str]:
        return [":".join(self.variables[place].node.label for place in term) for term in self.terms]

    def __str__(self) -> str:
        left = f"cbind({', '.join(map(str, self.targets))})" if self.stacked else str(self.targets[0])
        terms = [":".join(str(self.variables[place].node) for place in term) for term in self.terms]
        return f"{left} ~ {' + '.join(['0'] * (not self.intercept) + terms) or '1'}"


def _names(nodes: Iterable[Node]) -> list[str]:
    return list(dict.fromkeys(name.text for node in nodes for name in node.columns()))


def read_formula(text: str, columns: Sequence[str], reserved: Iterable[str] = ()) -> Formula:
    """`.` stands for the `columns` that are neither on the left side nor `reserved` for another purpose."""
    try:
        left, right = parse(text, "formula")
        if "pi" in text and "pi" not in columns:
            left, right = left.with_pi(), right.with_pi()
        stacked = left.kind == "call" and left.text == "cbind"
        targets = _targets(left, stacked)
        taken = {*_names(targets), *reserved}
        expansion = _Expansion([name for name in columns if name not in taken], targets)
        terms = sorted(expansion.terms(right), key=len)
        if not terms and not expansion.intercept:
            raise Misreading(right.at, "The model has no terms. Add a predictor, or 1 for the intercept.")
    except Misreading as fault:
        raise fault.located(text, "formula") from None
    known = set(columns)
    for node in (*targets, *(variable.source for variable in expansion.variables)):
        for name in node.columns():
            if name.text not in known:
                raise unknown_column(name.text, columns, ["formula", name.at])
    places = {place: rank for rank, place in enumerate(sorted(set().union(*terms)))}
    variables = tuple(expansion.variables[place] for place in places)
    ranked = tuple(tuple(sorted(places[place] for place in term)) for term in terms)
    return Formula(targets, variables, ranked, expansion.intercept, stacked)


def _targets(left: Node, stacked: bool) -> tuple[Node, ...]:
    if left.kind == "chain" and "+" in left.text:
        names = ", ".join(map(str, left.args[:3]))
        raise Misreading(left.at, f"For several targets write cbind({names}), and for their sum I({str(left)[:60]}).")
    targets = left.args if stacked else (left,)
    enforce("max_targets", len(targets), "The formula has {} targets", "Fit them in batches")
    if not targets or len(set(targets)) < len(targets):
        raise Misreading(left.at, "cbind() needs one or more different targets.")
    return tuple(arithmetic(target).bare for target in targets)


def _bounded(count: int) -> None:
    enforce("max_formula_terms", count, "The formula expands to {} terms or more", "Ask for fewer interactions")


class _Expansion:
    def __init__(self, dot: list[str], targets: tuple[Node, ...]) -> None:
        self.dot, self.targets, self.intercept = dot, set(targets), True
        self.variables: list[Variable] = []
        self.places: dict[Node, int] = {}
        self.steps = 0

    def terms(self, node: Node, adding: bool | None = True) -> Terms:
        """`adding` is False under a minus, and None inside an interaction, where 0 and 1 mean nothing."""
        match node.kind, node.text[:1]:
            case "brackets", _:
                return self.terms(node.args[0], adding)
            case "sign", sign:
                return self._sum(sign, node.args, adding)
            case "chain", "+" | "-":
                return self._sum("+" + node.text, node.args, adding)
            case "chain", "^":
                return self._power(node)
            case "chain", _:
                return self._product(node)
            case "number", _ if node.text in ("0", "1") and adding is not None:
                self.intercept = (node.text == "1") == adding
                return {}
            case "number", _:
                hint = f"Put arithmetic inside I(), and a column named {node.text} in backticks."
                raise Misreading(node.at, f"The only numbers among terms are 0 and 1, for the intercept. {hint}")
            case "dot", _:
                _bounded(len(self.dot))
                self._spend(20 * len(self.dot))
                return {self._term(Node("name", name, at=node.at)): None for name in self.dot}
        if node in self.targets and adding is not False:
            raise Misreading(node.at, f"{quote(node)} is the target, so it can't be a predictor too. Remove it.")
        return {self._term(node): None}

    def _term(self, node: Node) -> Term:
        if node not in self.places:
            self.places[node] = len(self.variables)
            self.variables.append(Variable.of(node))
        return frozenset([self.places[node]])

    def _spend(self, steps: int) -> None:
        # Terms that cancel or repeat cost time without ever adding up to many.
        self.steps += steps
        _bounded(self.steps // 500)
        claim(0, 1000 * steps)

    def _sum(self, signs: str, parts: Sequence[Node], adding: bool | None) -> Terms:
        total: Terms = {}
        for sign, part in zip(signs, parts, strict=True):
            if sign == "+":
                total |= self.terms(part, adding)
                _bounded(len(total))
            else:
                for term in self.terms(part, None if adding is None else not adding):
                    total.pop(term, None)
        return total

    def _product(self, node: Node) -> Terms:
        if "/" in node.text:
            hint = f"For a ratio write I({str(node)[:60]}), and for b nested in a write a + a:b."
            raise Misreading(node.at, f"`/` does not divide among terms. {hint}")
        total = self.terms(node.args[0], None)
        for part in node.args[1:]:
            terms = self.terms(part, None)
            if len(terms) == 1 and terms == total:
                raise Misreading(part.at, f"A term times itself is that term. For a square write I({part}^2).")
            total = self._interact(total, terms) if ":" in node.text else total | terms | self._interact(total, terms)
            _bounded(len(total))
        return total

    def _power(self, node: Node) -> Terms:
        base, exponent = node.args
        terms = total = self.terms(base, None)
        whole = exponent.kind == "number" and exponent.text.isdigit() and exponent.text != "0"
        if not whole or (len(terms) < 2 and base.bare.kind != "dot"):
            hint = f"For a power write I({str(node)[:60]})."
            raise Misreading(node.at, f"Among terms, `^` makes interactions, as in (a + b)^2. {hint}")
        singles, order = sum(len(term) == 1 for term in terms), min(int(exponent.text), len(terms))
        _bounded(sum(comb(singles, size) for size in range(1, min(order, 5) + 1)))
        for _ in range(order - 1):
            total = self._interact(terms, total)
        return total

    def _interact(self, left: Terms, right: Terms) -> Terms:
        total: Terms = {}
        for a in left:
            self._spend(len(right) * (1 + len(a) // 16))
            total |= {a | b: None for b in right}
            _bounded(len(total))
        return total
