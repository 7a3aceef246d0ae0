"""Numbers as people write them: decimal commas, thousands marks, currency signs and percentages."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leastwise.errors import quote
from leastwise.tables.hints import AmbiguousError
from leastwise.tables.words import Source

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\b\.?|zł)"
_SPACES = " \u00a0\u202f\u2009"


def _pattern(decimal: str, thousands: str) -> str:
    # A first group never begins with 0. India groups in twos, before the last three digits.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}'’{_SPACES}][0-9]{{3}})+"
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    whole = f"(?:[0-9]+|{grouped}{indian})"
    return rf"^[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$|^[+-]?(?i:inf|infinity)$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def read_numbers(source: Source, name: str, words: Sequence[str | None]) -> NDArray[np.float64]:
    """Each word's value, or NaN."""
    text = pl.Series(words, dtype=pl.String)
    bare = _undressed(text)
    fits = {mark: bare.str.contains(pattern).fill_null(False) for mark, pattern in _PATTERNS.items()}
    mark = source.hints.decimal or _decimal(source, name, bare, fits)
    if bare.filter(fits[mark]).str.contains("[.,]").any():
        source.decimals[name] = mark
    plain = bare.str.replace_all(f"[{',' if mark == '.' else '.'}'’{_SPACES}]", "").str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).to_numpy()
    return np.where(fits[mark].to_numpy(), values, np.nan)


def _decimal(source: Source, name: str, bare: pl.Series, fits: dict[str, pl.Series]) -> str:
    """The mark under which more of the words are numbers, unless a mere slip of typing could be what decides."""
    needing = {".": bare.filter(fits["."] & ~fits[","]), ",": bare.filter(fits[","] & ~fits["."])}
    mark = max(needing, key=lambda mark: len(needing[mark]))
    lead = abs(len(needing["."]) - len(needing[","]))
    either = bare.filter(fits["."] & fits[","] & bare.str.contains("[.,]"))
    # Where most words are no numbers, the column is read as text or refused whichever mark it has.
    if len(either) <= lead or 2 * fits[mark].sum() < len(bare) - bare.null_count():
        return mark
    seen = "," if either.str.contains(",").any() else "."
    elsewhere = source.decimal_elsewhere(name, seen)
    if elsewhere is not None and (not lead or elsewhere != mark):
        return elsewhere
    if lead and (20 * lead >= len(either) or needing[mark].str.contains(seen, literal=True).any()):
        return mark
    detail = (
        f"Column {quote(name)} has numbers such as {quote(either[0])}, where the mark may be a decimal one or "
        'part thousands. Set `decimal` to "." or ",".'
    )
    raise AmbiguousError("invalid_file", detail, loc=["decimal"], columns=[name])


def shown_decimal(words: Sequence[str]) -> str | None:
    """The decimal mark that some of these words need, if hardly any need the other."""
    bare = _undressed(pl.Series(words, dtype=pl.String).str.strip_chars())
    point, comma = (bare.str.contains(pattern) for pattern in _PATTERNS.values())
    points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
    return "." if points > 20 * commas else "," if commas > 20 * points else None


def _undressed(text: pl.Series) -> pl.Series:
    """Without what a spreadsheet's cell format adds. A percentage becomes the fraction that the cell held."""
    if not text.str.contains("[^0-9.,eE+-]|-$").any():
        return text
    text = text.str.replace_many(list("０１２３４５６７８９．，－−–"), list("0123456789.,---"))
    # Amounts in two currencies are not one variable: the rarer sign stays, and makes its cells strays.
    signs = text.str.extract(f"({_CURRENCY})").drop_nulls()
    if len(signs):
        sign = pl.escape_regex(signs.mode().sort()[0])
        text = text.str.replace(rf"^([-+(]?)\s*{sign}\s*|\s*{sign}(\)?)$", "${1}${2}")
    text = text.str.replace(r"^\((.*)\)$", "-${1}").str.replace(r'^(?:\'|="(.*)"$)', "${1}")
    text = text.str.replace(r"^([0-9][0-9.,]*)-$", "-${1}")
    # Beside 12%, a bare 15 may mean 15% as well as 1500%, so cells of the rarer form are strays.
    bare = text.str.contains("^[+-]?[0-9.,]*[1-9][0-9.,]*$")
    if bare.sum() >= text.str.ends_with("%").sum():
        return text
    return text.str.replace(r"\s*%$", "e-2").set(bare.fill_null(False), "?")
