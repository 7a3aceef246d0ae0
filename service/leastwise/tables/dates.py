"""Dates and times as people write them. The order of day and month is settled by the whole column, never guessed."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from leastwise.errors import LeastwiseError, quote
from leastwise.solver.arrays import Floats
from leastwise.tables.cells import SECONDS_A_DAY
from leastwise.tables.columns import Unit
from leastwise.tables.hints import AmbiguousError
from leastwise.tables.words import Source

_TIME = (
    r"(?:[T\s,]+(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?\s*(?<half>[AaPp][Mm])?"
    r"\s*(?:Z|UTC|GMT)?(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?)"
)
_WEEKDAY = r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+"
_SHAPES = {
    r"\d{4}([-/.])\d\d?\1\d\d?": ["%Y{0}%m{0}%d"],
    r"\d\d?([-/.])\d\d?\1\d{4}": ["%d{0}%m{0}%Y", "%m{0}%d{0}%Y"],
    r"\d\d?(/)\d\d?/\d\d": ["%d/%m/%y", "%m/%d/%y"],
    r"\d\d?(-)\d\d?-\d\d": ["%d-%m-%y", "%m-%d-%y", "%y-%m-%d"],
    r"\d\d(\.)\d\d\.\d\d": ["%d.%m.%y", "%m.%d.%y"],
    r"\d\d?([- /])[A-Za-z]{3,9}\1\d{4}": ["%d{0}%B{0}%Y"],
    r"\d\d?([- /])[A-Za-z]{3,9}\1\d\d": ["%d{0}%B{0}%y"],
    r"[A-Za-z]{3,9} \d\d?(,? )\d{4}": ["%B %d{0}%Y"],
    r"\d{4}(年)\d\d?月\d\d?日": ["%Y年%m月%d日"],
}
_SAMPLE = 64
_DIRECTIVES = re.compile(r"(?:[^%]|%[-_0]?[YymbBhdeaAjFDHkIlMSRTpPzs%]|%(?:\.?[369]?f|[:#]z))*")
_HAS_TIME = re.compile(r"%[-_0]?[HkIlRTs]")


def read_dates(source: Source, name: str, words: Sequence[str | None]) -> tuple[Floats, Unit] | None:
    """Each word as days or seconds since 1970, or NaN. None if the column is not one of dates."""
    text = pl.Series(words, dtype=pl.String)
    present = len(text) - text.null_count()
    if (given := source.hints.date_format) is not None:
        seconds = _by_format(text, given)
        if 2 * _count(seconds) > present:
            source.date_formats[name] = given
            return (seconds, "timestamp") if _HAS_TIME.search(given) else (seconds / SECONDS_A_DAY, "date")
    days_text = text.str.replace(_TIME + "$", "").str.replace(_WEEKDAY, "")
    readings = {form: _days(days_text, form) for form in _formats(days_text.drop_nulls())}
    best = max(map(_count, readings.values()), default=0)
    if not best or 2 * best < present:
        return None
    fitting = [form for form, days in readings.items() if _count(days) == best]
    form = _choose(source, name, text, {form: readings[form] for form in fitting})
    days = readings[fitting[0]] if form is None else readings[form] if form in readings else _days(days_text, form)
    if form is not None:
        source.date_formats[name] = form
    if not text.str.contains(":", literal=True).any():
        return days, "date"
    return days * SECONDS_A_DAY + _seconds_of_day(text), "timestamp"


def _choose(source: Source, name: str, text: pl.Series, readings: dict[str, Floats]) -> str | None:
    """None where all the formats agree, as on 01/01/2020, so that nothing is settled."""
    fitting = list(readings)
    if fitting[0].startswith("%Y") or "%B" in fitting[0]:
        return fitting[0]
    # A format for the date alone also settles the order where times follow.
    if (given := source.hints.date_format) is not None:
        if given in readings:
            return given
        detail = (
            f"Column {quote(name)} has dates such as {quote(text.drop_nulls()[0])}, which do not fit {quote(given)}."
        )
        raise LeastwiseError("invalid_value", f"{detail} Mend `date_format`.", loc=["date_format"], columns=[name])
    if (settled := source.date_format_elsewhere(name)) is not None:
        return settled
    first, *others = (np.nan_to_num(days, nan=np.inf) for days in readings.values())
    differ = np.any([days != first for days in others], axis=0)
    if not differ.any():
        return None if len(fitting) > 1 else fitting[0]
    example = text[int(differ.argmax())]
    detail = (
        f"Column {quote(name)} has dates such as {quote(example)}, where either the day or the month may come first. "
        f"Set `date_format` to {' or '.join(fitting)}."
    )
    raise AmbiguousError("invalid_file", detail, loc=["date_format"], columns=[name])


def _formats(text: pl.Series) -> list[str]:
    """The formats that the shapes of a sample of the words allow."""
    formats: dict[str, None] = {}
    for word in text.gather_every(len(text) // _SAMPLE + 1):
        for shape, forms in _SHAPES.items():
            if match := re.fullmatch(shape, word, re.ASCII):
                formats.update(dict.fromkeys(form.format(match[1]) for form in forms))
    return list(formats)


def _count(values: Floats) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _days(text: pl.Series, form: str) -> Floats:
    days = text.str.to_date(form, strict=False).cast(pl.Int32).cast(pl.Float64).to_numpy()
    # %Y takes a year of any length, and would put 1/2/20 in antiquity.
    return np.where(text.str.contains(r"\d{4}").fill_null(False).to_numpy(), days, np.nan) if "%Y" in form else days


def _seconds_of_day(text: pl.Series) -> Floats:
    """The time of day in UTC, which a time without a zone is taken to be in. NaN for an impossible time."""
    parts = text.str.extract_groups(_TIME + "$").struct.unnest()
    hour, minute, second, zone_hour, zone_minute = (
        parts[part].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0).to_numpy()
        for part in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half = parts["half"].str.to_lowercase()
    twelve = half.is_not_null().to_numpy()
    possible = (hour <= np.where(twelve, 12, 24)) & (minute < 60) & (second < 61)
    hour = np.where(twelve, hour % 12 + 12 * half.eq_missing("pm").to_numpy(), hour)
    zone = np.where(parts["sign"].eq_missing("-").to_numpy(), -1, 1) * (60 * zone_hour + zone_minute)
    return np.where(possible, 3600 * hour + 60 * (minute - zone) + second, np.nan)


def _by_format(text: pl.Series, form: str) -> Floats:
    remedy = "Write it with %Y, %m and %d, as in %d/%m/%Y, and %H:%M:%S for a time."
    refusal = LeastwiseError(
        "invalid_request", f"`date_format` {quote(form)} is not valid. {remedy}", loc=["date_format"]
    )
    if len(form) > 100 or not _DIRECTIVES.fullmatch(form) or not re.search("%[-_0]?[YyFDs]", form):
        raise refusal
    if not re.search("%[-_0]?[dejFDs]", form):
        # A month, or a year, counts from its first day.
        suffix = ("|%d", "|01") if re.search("%[-_0]?[mbBh]", form) else ("|%m|%d", "|01|01")
        form, text = form + suffix[0], text + suffix[1]
    if not _HAS_TIME.search(form):
        return _days(text, form) * SECONDS_A_DAY
    try:
        moments = text.str.to_datetime(form.replace(".%f", "%.f"), time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise refusal from None
    return moments.cast(pl.Int64).to_numpy().astype(np.float64) / 1e6
