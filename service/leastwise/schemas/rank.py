"""Whether the rows determine the coefficients: more rows than coefficients, and full column rank."""

from typing import Self

from pydantic import BaseModel, ValidationError, model_validator

from leastwise.errors import LeastwiseError, listing


class Dependency(BaseModel):
    """A term that the earlier ones determine, as the factorisation that solves the fit found it."""

    term: str
    weights: dict[str, float] = {}
    constant: float = 0.0
    sole_level: str | None = None

    def __str__(self) -> str:
        if self.sole_level is not None:
            return f"{self.term} has the single level {self.sole_level}"
        parts = [(weight, term[:60]) for term, weight in list(self.weights.items())[:12]]
        if self.constant or not parts:
            parts.append((self.constant, ""))
        pieces = []
        for weight, term in parts:
            size = f"{abs(weight):.10g}"
            pieces += [
                "-" if weight < 0 else "+",
                term if term and size == "1" else "*".join(filter(None, [size, term])),
            ]
        right = "-" * (pieces[0] == "-") + " ".join(pieces[1:]) + " + ..." * (len(self.weights) > 12)
        return f"{self.term[:60]} = {right}"


def spell_out(dependencies: list[Dependency]) -> str:
    more = f"; and {len(dependencies) - 3:,} more" if len(dependencies) > 3 else ""
    return "; ".join(map(str, dependencies[:3])) + more


class Identification(BaseModel):
    n_samples: int
    n_coefficients: int
    n_dropped: int = 0
    gaps: list[str] = []
    dependencies: list[Dependency] = []

    @classmethod
    def check(cls, **facts: object) -> None:
        try:
            cls.model_validate(facts)
        except ValidationError as error:
            raise error.errors()[0]["ctx"]["error"] from None

    @model_validator(mode="after")
    def _more_rows_than_coefficients(self) -> Self:
        if self.n_samples <= self.n_coefficients:
            gaps = f" ({self.n_dropped:,} more miss a value in {listing(self.gaps)})" if self.n_dropped else ""
            detail = (
                f"There are {self.n_samples:,} usable rows{gaps} for {self.n_coefficients:,} coefficients. "
                f"Send at least {self.n_coefficients + 1:,} rows, or use fewer terms."
            )
            raise LeastwiseError("too_few_samples", detail, columns=self.gaps)
        return self

    @model_validator(mode="after")
    def _full_column_rank(self) -> Self:
        if self.dependencies:
            columns = dict.fromkeys(name for found in self.dependencies for name in (*found.weights, found.term))
            detail = (
                f"The columns are not independent: {spell_out(self.dependencies)}. "
                f'Remove {listing(found.term for found in self.dependencies)}, or set `on_collinear` to "drop".'
            )
            raise LeastwiseError("rank_deficient", detail, columns=list(columns))
        return self
