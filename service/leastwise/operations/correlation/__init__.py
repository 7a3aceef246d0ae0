"""Covariances and correlations among the columns of a matrix or a table."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add

import numpy as np

from leastwise import budget
from leastwise.errors import NeedsAllRows
from leastwise.limits import enforce
from leastwise.notices import Notice
from leastwise.operations.correlation import notices
from leastwise.operations.correlation.tally import Tally, moments_of, tally, tally_chunk
from leastwise.operations.correlation.variables import Variables, choose_columns, require_rows
from leastwise.report.results import Correlations
from leastwise.schemas.arrays import Floats
from leastwise.schemas.requests import CorrelationRequest
from leastwise.solver.correlation.kendall import kendall
from leastwise.solver.correlation.pairwise import PairMoments
from leastwise.solver.correlation.partial import Partial, partial_out
from leastwise.solver.correlation.ranks import Association, Ranks
from leastwise.solver.correlation.significance import adjust, cosine, fisher_interval, t_test
from leastwise.solver.correlation.spearman import spearman
from leastwise.solver.correlation.xi import xi
from leastwise.solver.moments import Moments
from leastwise.solver.threads import serial_blas
from leastwise.tables.chunks import Chunks
from leastwise.tables.hints import Hints
from leastwise.tables.sources import as_table

_BY_RANK = {"spearman": spearman, "kendall": kendall, "xi": xi}


@serial_blas
def correlate(request: CorrelationRequest) -> Correlations:
    _check_options(request)
    given = request.given or []
    source = _Source(request)
    names, warnings, size = source.names[len(given) :], source.warnings, len(source.names)
    budget.claim(200 * size**2, 2000 * size**2)
    if request.method != "pearson":
        _claim_ranking(request, source.variables)

    total = source.tally(2 if given else 1)
    omitted = total.omissions
    require_rows(omitted.total - omitted.count, request, omitted.count)
    if omitted.count:
        message = "with a missing value left out."
        warnings.append(Notice.about_rows("rows_dropped", message, omitted.rows, count=omitted.count))
    if given:
        found = _partial(total.moments, lambda slices: source.tally(slices).moments, len(given))
        pairs = found.pairs
        if request.method == "spearman":
            ranks = source.kept.holding(Ranks.of(source.kept.series()).centred())
            found = _partial(moments_of(ranks, 2), partial(moments_of, ranks), len(given))
        message = "In `given`, {} adds nothing to the columns before it, and so takes no degree of freedom."
        warnings += notices.about("terms_dropped", message, given, found.redundant)
        compared, explained, df = found.pairs, found.explained, pairs.count - 2 - np.count_nonzero(~found.redundant)
    else:
        pairs = compared = total.all_pairs()
        explained, df = np.zeros(size, np.bool_), pairs.count - 2

    if request.method == "pearson" or given:
        coefficient = cosine(compared.products, compared.squares)
        association = Association(coefficient, t_test(coefficient, df))
    else:
        association = _BY_RANK[request.method](Ranks.of(source.kept.series()), pairs.count)
    result = _result(request, names, pairs, association, df, source)
    warnings += notices.explain_nulls(result, compared.squares == 0, explained)
    if total.pairs is not None:
        warnings += notices.check_definiteness(result)
    return result


def _check_options(request: CorrelationRequest) -> None:
    if request.method != "pearson":
        request.forbid("confidence", because="sets Pearson's intervals, and rank methods have none")
        if isinstance(request.data, Chunks):
            detail = f'`method: "{request.method}"` ranks all the rows at once, so it can\'t stream. Use "pearson".'
            raise NeedsAllRows("invalid_request", detail, loc=["method"])
    if request.given:
        if request.method in ("kendall", "xi"):
            request.forbid("given", because='needs `method: "pearson"` or `"spearman"`', remedy="Use one of those")
        if request.missing == "pairwise":
            request.forbid("missing", because='can\'t be "pairwise" with `given`, which drops incomplete rows')


class _Source:
    """A request's rows, in memory or in chunks."""

    kept: Variables  # in memory: the variables, less the rows that the last tally dropped

    def __init__(self, request: CorrelationRequest) -> None:
        self._missing = "drop" if request.given and request.missing == "pairwise" else request.missing
        self.warnings: list[Notice] = []
        self.data = request.data
        if request.X is not None:
            self.variables = Variables.of_matrices(request)
            self.names = self.variables.names
            return
        streamed = isinstance(self.data, Chunks)
        table = as_table(self.data.first() if streamed else self.data, Hints.of(request))
        self.names, self.warnings = choose_columns(request, table)
        if not streamed:
            self.data, self.variables = table, Variables.of_table(table, self.names)

    def tally(self, slices: int) -> Tally:
        if isinstance(self.data, Chunks):
            return reduce(add, self.data.map(partial(tally_chunk, self.names, self._missing, slices)))
        total, self.kept = tally(self.variables, self._missing, slices)
        return total


def _partial(moments: Moments | None, again: Callable[[int], Moments | None], n_given: int) -> Partial:
    """Partial moments, from another pass with more digits if the first turns out to have too few."""
    assert moments is not None
    budget.claim(200 * moments.width**2, 100 * n_given * moments.width**2)
    found = partial_out(moments, n_given)
    return found if found.slices_needed <= moments.slices else _partial(again(found.slices_needed), again, n_given)


def _claim_ranking(request: CorrelationRequest, variables: Variables) -> None:
    size, n_rows = len(variables.names), variables.n_rows
    visited = size * size if request.method == "xi" else size * (size - 1) // 2
    if request.method == "spearman":
        # Its pairs without gaps are one matrix product.
        whole = sum(int((~np.isnan(part).any(axis=1)).sum()) for part in variables.parts)
        visited = visited - whole * (whole - 1) // 2 if request.missing == "pairwise" and not request.given else 0
    enforce("max_ranked_cells", visited * n_rows, "Pairs of columns times rows come to {}", "Choose fewer `columns`")
    # A sort, or a pair's pass, takes as long for each row as some hundreds of operations in a matrix product.
    budget.claim((32 * size + 100) * n_rows, (size**2 + 600 * (size + visited)) * n_rows)


def _result(
    request: CorrelationRequest, names: list[str], pairs: PairMoments, found: Association, df: Floats, source: _Source
) -> Correlations:
    scaled = pairs.products / np.where(pairs.count > request.ddof, pairs.count - request.ddof, np.nan)
    exponent = pairs.exponent.diagonal()
    means = np.where(pairs.count.diagonal(), pairs.origin.diagonal() + pairs.offset.diagonal(), np.nan)
    with np.errstate(over="ignore", under="ignore"):
        covariance = np.ldexp(scaled, pairs.exponent + pairs.exponent.T)
    covariance[np.isinf(covariance) | ((covariance == 0) & (scaled != 0))] = np.nan
    if request.method == "pearson":
        low, high = fisher_interval(found.coefficient, df, request.confidence)
    else:
        low, high = np.full((2, *df.shape), np.nan)
    symmetric = request.method != "xi"
    return Correlations(
        columns=names,
        method=request.method,
        means=np.ldexp(means, exponent),
        std_devs=np.ldexp(np.sqrt(scaled.diagonal()), exponent),
        correlation=found.coefficient,
        covariance=covariance,
        n_samples=pairs.count.astype(np.int64),
        p_values=found.p_values,
        adjusted_p_values=adjust(found.p_values, request.adjust, symmetric=symmetric) if request.adjust else None,
        conf_low=low,
        conf_high=high,
        reading=None if source.data is None else source.data.reading,
        warnings=source.warnings,
    )
