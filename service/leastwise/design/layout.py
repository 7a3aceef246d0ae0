"""A design: a formula, what it has learned from the rows, and the columns that follow from both.

Rows are summarised over the *full* columns, which have a dummy for every level, so that a later batch can bring a
new level, even a new reference. The model's coding only *selects* among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from math import prod
from unicodedata import normalize

import numpy as np

from leastwise.budget import claim
from leastwise.design.formula import Formula
from leastwise.design.frame import Indices, Kinds, Recurrences, numeric_inputs
from leastwise.errors import LeastwiseError, listing, quote
from leastwise.limits import enforce
from leastwise.tables.columns import Level

INTERCEPT = "(Intercept)"

# A column is, for each variable of its term, that variable's place and a level or a power. The ones are ().
Column = tuple[tuple[int, Level], ...]


@dataclass(frozen=True, slots=True)
class Centre:
    """What is taken from a variable before it is multiplied, and how far its values reach from there."""

    value: float
    reach: float


@dataclass(frozen=True, eq=False)
class Design:
    formula: Formula
    kinds: Kinds
    recurrences: Recurrences
    levels: dict[int, tuple[Level, ...]]  # by a factor's place among the variables
    centres: dict[int, Centre]  # by place, for the variables in `centred_terms`

    def __post_init__(self) -> None:
        for place, levels in self.levels.items():
            what = f"{quote(self.formula.variables[place].node.label)} has {{}} levels"
            enforce("max_levels", len(levels), what, "If it is an identifier, leave it out of the formula")
        width = sum(prod(len(self.choices(place)) for place in term) for term in self.formula.terms)
        enforce("max_design_columns", min(width, 10**18), "The design has {} columns", "Use fewer terms or levels")
        enforce("max_reply_numbers", self.text_size, "The labels take the room of {} numbers", "Use shorter names")
        claim(64 * self.text_size)

    @cached_property
    def text_size(self) -> int:
        """A bound on the room that the labels take, in numbers of 16 characters, without making them."""
        lengths = [
            len(variable.node.label) + max(len(str(chosen)) for chosen in self.choices(place)) + 3
            for place, variable in enumerate(self.formula.variables)
        ]
        terms = (
            prod(len(self.choices(at)) for at in term) * sum(lengths[at] for at in term) for term in self.formula.terms
        )
        return (sum(terms) + sum(map(len, self.target_labels))) // 16

    def choices(self, place: int) -> tuple[Level, ...] | range:
        """A factor's levels, or a number's powers."""
        return (
            self.levels[place] if place in self.levels else range(1, max(self.formula.variables[place].degree, 1) + 1)
        )

    def _columns_of(self, term: tuple[int, ...]) -> Iterator[Column]:
        # As in R, the first variable changes fastest.
        for chosen in product(*(self.choices(place) for place in reversed(term))):
            yield tuple(zip(term, reversed(chosen), strict=True))

    @cached_property
    def columns(self) -> dict[Column, int]:
        """The full columns, the ones first, with their places."""
        every = (column for term in ((), *self.formula.terms) for column in self._columns_of(term))
        return {column: place for place, column in enumerate(every)}

    @cached_property
    def contrasts(self) -> dict[tuple[int, ...], set[int]]:
        """For each term, the factors that leave out their reference: those whose margin an earlier term holds."""
        found: dict[tuple[int, ...], set[int]] = {}
        earlier: list[set[int]] = [set()]
        for term in self.formula.terms:
            whole = set(term)
            margins = {place: whole - {place} for place in term if place in self.levels}
            found[term] = {place for place, margin in margins.items() if any(margin <= seen for seen in earlier)}
            earlier.append(whole)
        if not self.formula.intercept and self.levels:
            # The first factor keeps all its levels, to stand in for the intercept.
            term, place = next((term, place) for term in found for place in term if place in self.levels)
            found[term].discard(place)
        return found

    @cached_property
    def references(self) -> dict[int, Level]:
        return {place: self._reference(place) for place in self.levels}

    def _reference(self, place: int) -> Level:
        variable, levels = self.formula.variables[place], self.levels[place]
        if variable.reference is None:
            return levels[0]
        wanted = variable.reference.text if variable.reference.kind == "string" else str(variable.reference)
        for level in levels:
            if str(level) == wanted:
                return level
        detail = f"{quote(variable.source.label)} has no level {quote(wanted)}. Choose `ref` among {listing(levels)}."
        raise LeastwiseError("unseen_level", detail, loc=["formula", variable.reference.at])

    @cached_property
    def _coded(self) -> list[tuple[int, Column]]:
        return [
            (index, column)
            for index, term in enumerate(self.formula.terms)
            for column in self._columns_of(term)
            if not any(place in self.contrasts[term] and chosen == self.references[place] for place, chosen in column)
        ]

    @cached_property
    def selected(self) -> Indices:
        """The full columns that the coding uses, after the ones, which are always summarised."""
        return np.array([0, *(self.columns[column] for _, column in self._coded)], dtype=np.intp)

    @cached_property
    def coefficients(self) -> list[Column]:
        return [()] * self.formula.intercept + [column for _, column in self._coded]

    @cached_property
    def term_of(self) -> Indices:
        """Each coefficient's term, or -1 for the intercept."""
        return np.array([-1] * self.formula.intercept + [index for index, _ in self._coded], dtype=np.intp)

    @cached_property
    def labels(self) -> list[str]:
        return [":".join(self._label(*part) for part in column) or INTERCEPT for column in self.coefficients]

    def _label(self, place: int, chosen: Level) -> str:
        variable = self.formula.variables[place]
        return f"{variable.node.label}[{chosen}]" if place in self.levels or variable.degree else variable.node.label

    @cached_property
    def lookalikes(self) -> dict[str, list[Level]]:
        """By factor, some levels that differ only in case, spacing, letter width or a final full stop."""
        found = {}
        for place, levels in self.levels.items():
            spellings: dict[str, list[Level]] = {}
            for level in levels:
                plain = " ".join(normalize("NFKC", str(level)).casefold().split()).removesuffix(".")
                spellings.setdefault(plain, []).append(level)
            if len(spellings) < len(levels):
                found[self.formula.variables[place].source.label] = max(spellings.values(), key=len)
        return found

    @cached_property
    def target_labels(self) -> list[str]:
        return [target.label for target in self.formula.targets]

    @cached_property
    def numeric_inputs(self) -> list[str]:
        return numeric_inputs(self.formula, self.kinds)

    @cached_property
    def plain(self) -> bool:
        """Whether the full columns are just the input columns, in order."""
        named = all(variable.node.kind == "name" for variable in self.formula.variables)
        return named and not self.levels and self.formula.terms == tuple((i,) for i in range(len(self.formula.inputs)))

    def shiftable(self, term: tuple[int, ...]) -> list[int]:
        """A term's numbers and raw polynomials."""
        return [place for place in term if place not in self.levels and not self.formula.variables[place].orthogonal]

    @cached_property
    def centred_terms(self) -> set[tuple[int, ...]]:
        """The products that can be made of centred numbers, since the model holds all that this leaves over."""
        held = dict(self.contrasts)
        if self.formula.intercept:
            held[()] = set()
        found = set()
        for term, contrasts in self.contrasts.items():
            numbers = self.shiftable(term)
            if numbers and (len(term) > 1 or self.formula.variables[term[0]].degree > 1) and len(numbers) < 12:
                removed = (gone for size in range(len(numbers)) for gone in combinations(numbers, size + 1))
                lower = (tuple(place for place in term if place not in gone) for gone in removed)
                if all(rest in held and held[rest] <= contrasts for rest in lower):
                    found.add(term)
        return found

    def joined(self, other: "Design") -> "Design":
        """The design of both sets of rows, with this one's centres."""
        if self.levels == other.levels and not self.centres:
            return self
        levels = {}
        for place, own in self.levels.items():
            if isinstance(own[0], str) != isinstance(other.levels[place][0], str):
                label = self.formula.variables[place].source.label
                detail = f"{quote(label)} holds numbers in some rows and text in others. Write its levels one way."
                raise LeastwiseError("invalid_value", detail, columns=[label])
            levels[place] = tuple(sorted({*own, *other.levels[place]}))
        centres = {
            place: Centre(own.value, max(own.reach, theirs.reach + abs(own.value - theirs.value)))
            for place, own in self.centres.items()
            for theirs in [other.centres[place]]
        }
        return replace(self, levels=levels, centres=centres)
