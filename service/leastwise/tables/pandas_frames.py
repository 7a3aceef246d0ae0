"""pandas' frames and series as tables and cells, without importing pandas or needing pyarrow."""

from typing import Any

import numpy as np

from leastwise.tables.cells import EXACT_INTEGERS, Cells, Factor, Unusable, Values, Words, from_array, from_list
from leastwise.tables.hints import Hints
from leastwise.tables.json_tables import ListTable


def of_pandas(frame: Any, hints: Hints) -> ListTable:
    return ListTable(list(frame.columns), len(frame), frame.__getitem__, hints)


def from_pandas(series: Any) -> Cells:
    """A Series, an Index or one of pandas' arrays."""
    kind = series.dtype
    array = getattr(series, "array", series)
    if getattr(series, "ndim", 1) != 1:
        return Unusable("a list")
    if kind.name == "category":
        return Factor(array.codes.astype(np.int32), from_pandas(array.categories))
    if isinstance(kind, np.dtype):
        return from_array(series.to_numpy())
    if getattr(kind, "tz", None) is not None:
        return from_array(array.tz_convert(None).to_numpy())
    if kind.name.startswith("interval"):
        # The bins of `pandas.cut` are known by their text, such as (0, 5].
        return from_list([None if gap else str(span) for span, gap in zip(array, array.isna(), strict=True)])
    if kind.name.startswith("period"):
        return from_array(array.to_timestamp().to_numpy().astype("M8[D]"))
    if kind.kind in "biuf":
        values = array.to_numpy(dtype=np.float64, na_value=np.nan)
        if kind.kind == "f" or not np.count_nonzero(np.abs(values) >= EXACT_INTEGERS):
            return Values(values)
    elif hasattr(kind, "pyarrow_dtype"):
        import polars as pl

        from leastwise.tables.polars_frames import from_polars

        return from_polars(pl.Series(array.__arrow_array__()))
    elif kind.name in ("str", "string"):
        codes, words = array.factorize()
        return Words(codes, words.tolist(), "text")
    return from_list(array.astype(object).tolist())
