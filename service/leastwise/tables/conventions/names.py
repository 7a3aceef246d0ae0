"""The names of a table's columns, and which column a request means by a name."""

import re
from collections.abc import Iterable, Mapping, Sequence

from leastwise.tables.conventions.spelling import tidy

# What pandas and R call a row index that was saved without a name.
_INDEX = re.compile(r"|Unnamed: 0|\.\.\.1")
# In Parquet and Arrow, pandas stores such an index last.
_STORED_INDEX = "__index_level_"


class Names:
    """The named columns of a header, by position. A row index is not among them."""

    def __init__(self, header: Sequence[str], renamed: Mapping[str, str]) -> None:
        self.has_index = len(header) > 1 and _INDEX.fullmatch(header[0]) is not None
        self.positions: dict[str, int] = {}
        self.repeated: set[str] = set()
        for position, written in enumerate(header):
            if not written or (self.has_index and not position) or written.startswith(_STORED_INDEX):
                continue
            name = renamed.get(written, written)
            if self.positions.setdefault(name, position) != position:
                self.repeated.add(name)

    @property
    def single(self) -> list[str]:
        """The names that only one column has."""
        return [name for name in self.positions if name not in self.repeated]

    def loose_matches(self, wanted: Iterable[str]) -> dict[str, str]:
        """For each column that a wanted name means though it is written otherwise, that name."""
        wanted = list(dict.fromkeys(wanted))
        if all(name in self.positions for name in wanted):
            return {}
        columns, askers = _by_loose_form(self.positions), _by_loose_form(wanted)
        return {
            columns[form][0]: names[0]
            for form, names in askers.items()
            if len(names) == 1 and len(columns.get(form, ())) == 1 and names != columns[form]
        }


def _by_loose_form(names: Iterable[str]) -> dict[str, list[str]]:
    """A text file's first name has lost any # before it, which a request may still write."""
    forms: dict[str, list[str]] = {}
    for name in names:
        forms.setdefault(tidy(name).removeprefix("#").casefold(), []).append(name)
    return forms
