"""The options that say how to read a table, where the table itself leaves it open."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

from leastwise.errors import LeastwiseError


@dataclass(frozen=True)
class Hints:
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    date_format: str | None = None
    na_values: Sequence[str] | None = None

    @classmethod
    def of(cls, request: object) -> Self:
        """The hints among a request's options."""
        return cls(*[getattr(request, name) for name in _NAMES])

    def forbid(self, *names: str, source: str) -> None:
        """Refuse the first of these hints that was given, since it means nothing for `source`."""
        for name in names:
            if getattr(self, name) is not None:
                detail = f"`{name}` does not apply to {source}. Leave it out."
                raise LeastwiseError("invalid_request", detail, loc=[name])

    def forbid_layout(self, source: str) -> None:
        """For a source that comes with its columns already named and told apart."""
        self.forbid("separator", "encoding", "header_row", "sheet", source=source)


_NAMES = [field.name for field in fields(Hints)]


class AmbiguousError(LeastwiseError):
    """Two readings of a column both fit. `loc` names the option that settles it."""
