"""The order of levels, which decides the reference: the declared one where there is one, and otherwise sorted."""

from collections.abc import Iterable, Sequence
from typing import Any

from leastwise import budget
from leastwise.tables.cells import WORDS_AT_A_TIME
from leastwise.tables.columns import Level


def in_order(levels: Iterable[Level], order: Sequence[Level] | None) -> list[Level]:
    """Distinct levels in the declared order, and then sorted for those that it does not name."""
    rest: dict[Any, None] = dict.fromkeys(levels)
    declared = [level for level in dict.fromkeys(order or ()) if level in rest]
    for level in declared:
        del rest[level]
    if len(rest) <= WORDS_AT_A_TIME:
        return declared + sorted(rest)
    # Sorted runs are merged much faster than all could be sorted, which can't be stopped.
    listed, runs = list(rest), []
    for start in range(0, len(listed), WORDS_AT_A_TIME):
        budget.checkpoint()
        runs += sorted(listed[start : start + WORDS_AT_A_TIME])
    return declared + sorted(runs)


def joined_orders(first: Sequence[Level] | None, second: Sequence[Level] | None) -> tuple[Level, ...] | None:
    """One declared order for two sources. The first keeps its own, and a new level follows the one it followed."""
    if first is None or second is None or first == second:
        order = second if first is None else first
        return None if order is None else tuple(order)
    levels: list[Any] = [*first, *second]
    if len({isinstance(level, str) for level in levels}) == 1 and _is_sorted(first) and _is_sorted(second):
        return tuple(sorted(set(levels)))
    known = set(first)
    if known.isdisjoint(second):
        return tuple(levels)
    following: dict[Level | None, list[Level]] = {}
    previous = None
    for level in second:
        if level in known:
            previous = level
        else:
            following.setdefault(previous, []).append(level)
    joined = following.get(None, [])
    for level in first:
        joined += [level, *following.get(level, [])]
    return tuple(joined)


def _is_sorted(levels: Sequence[Any]) -> bool:
    return list(levels) == sorted(levels)
