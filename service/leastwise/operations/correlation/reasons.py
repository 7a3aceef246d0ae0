"""Why a correlation's reply has nulls, or should be read with care."""

from collections.abc import Iterator

import numpy as np

from leastwise.errors import listing
from leastwise.notices import Notice
from leastwise.schemas.results import CorrelationResult
from leastwise.solver.arrays import Flags
from leastwise.solver.correlation.significance import is_semidefinite


def about(code: str, message: str, names: list[str], marked: Flags) -> Iterator[Notice]:
    """A warning if any column is marked. `message` has a slot for their names."""
    if np.count_nonzero(marked):
        columns = [names[place] for place in np.flatnonzero(marked)]
        yield Notice(code, message.format(listing(columns)), columns)


def explain_nulls(result: CorrelationResult, flat: Flags, explained: Flags) -> Iterator[Notice]:
    """Cell i, j of `flat` says that i has one value on the rows that it shares with j."""
    names, count = result.columns, result.n_samples
    undefined = np.isnan(result.correlation)
    if undefined.any():
        message = "`given` leaves nothing of {} but rounding, so their partial correlations are null."
        yield from about("column_explained", message, names, explained)
        flat = flat & (count >= 2) & ~explained[:, np.newaxis]
        constant = flat.diagonal()
        message = "All the values of {} are equal, so their correlations are null."
        yield from about("constant_column", message, names, constant)
        message = "The values of {} are all equal on the rows shared with another column, so that correlation is null."
        yield from about("constant_column", message, names, flat.any(axis=1) & ~constant)
        message = "Some correlations and covariances of {} are null, because a pair needs two rows that have both."
        yield from about("too_few_pairs", message, names, _at_fault(count < 2))

    message = "Some p-values of {} are null, because too few rows have both columns to test them."
    yield from about("too_few_pairs", message, names, _at_fault(np.isnan(result.p_values) & ~undefined))
    if result.method == "pearson":
        message = "Some intervals of {} are null: an interval needs four rows, and another for each column in `given`."
        yield from about("too_few_pairs", message, names, _at_fault(np.isnan(result.conf_low) & ~undefined))
    message = "Some covariances of {} are null, because they are too large or too small for a float. Change the units."
    yield from about("out_of_range", message, names, _at_fault(np.isnan(result.covariance) & (count >= 2)))


def check_definiteness(result: CorrelationResult) -> Iterator[Notice]:
    if result.method != "xi" and len(result.columns) > 2 and not is_semidefinite(result.correlation):
        message = (
            "Each pair used its own rows, and the matrix is not positive semi-definite: no complete data has these "
            'correlations. Set `missing` to "drop" before you invert or factorise it.'
        )
        yield Notice("not_positive_semidefinite", message)


def _at_fault(cells: Flags) -> Flags:
    """The columns that fail on their own, and those that fail only as a pair."""
    alone = cells.diagonal()
    return np.asarray(alone | (cells & ~alone).any(axis=1)) if np.count_nonzero(cells) else alone
