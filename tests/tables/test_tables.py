import json
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from leastwise.errors import LeastwiseError
from leastwise.tables.columns import Categories
from leastwise.tables.files import JSON, JSON_LINES, File
from leastwise.tables.sources import labels

from tests.tables.reading import contents, listed, read, refusal, table_of

COLUMNS = {"x": [1.5, None, 3.0], "g": ["b", "a", None]}


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        [{"x": 1.5, "g": "b"}, {"g": "a"}, {"x": 3}],
        {"index": [7, 8, 9], "columns": ["x", "g"], "data": [[1.5, "b"], [None, "a"], [3, None]]},
        {"x": {"0": 1.5, "1": None, "2": 3}, "g": {"1": "a", "0": "b"}},
        {"x": np.array([1.5, np.nan, 3]), "g": np.array(["b", "a", None])},
        {"x": np.ma.array([1.5, 9, 3], mask=[0, 1, 0]), "g": pd.Series(COLUMNS["g"])},
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(COLUMNS).astype(object),
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        pa.table(COLUMNS),
        File(pd.DataFrame(COLUMNS).to_json().encode(), "application/octet-stream", "Table.JSON"),
        File(pd.DataFrame(COLUMNS).to_json(orient="records").encode(), JSON_LINES),
        File(b'{"x": 1.5, "g": "b"}\r\n\r\n{"x": NaN, "g": "a"}\n{"x": 3}', JSON_LINES),
    ],
)
def test_every_shape_is_the_same_table(data):
    assert read(data) == COLUMNS


@pytest.mark.parametrize(
    ("data", "code", "words"),
    [
        ({"x": [1, 2], "y": [1]}, "shape_mismatch", "'y' has 1 values but 'x' has 2"),
        ({"columns": ["x", "y"], "data": [[1, 2], [3]]}, "shape_mismatch", "Row 1"),
        ({"columns": ["x", "x"], "data": [[1, 2]]}, "invalid_file", "named 'x'"),
        ([{"x": 1}, [2]], "invalid_request", "Row 1 is not an object"),
        (7, "invalid_request", "must be a table"),
        ({"x": [1, [2]]}, "invalid_value", "a list in row 1"),
        ({"x": [1, float("inf")]}, "invalid_value", "infinite in row 1"),
        ({"x": [1, 10**400]}, "invalid_value", "infinite in row 1"),
        ({"x": [1, 2, "three"]}, "invalid_value", "'three' in row 2"),
        ({"x": ["1", "2", "3O"]}, "invalid_value", "'3O' in row 2"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "invalid_file", "named 'x'"),
        (File(b'{"x": 1}\n\n{"x": }', JSON_LINES), "invalid_file", "line 3"),
        (File(b'{"x": 1}\n{"x": 1, "x": 2}', JSON_LINES), "invalid_file", "Line 2"),
        (File(b'{"x": 1}\n[1]', JSON_LINES), "invalid_file", "Line 2"),
        (File(b'{"x": 1}\n\n{"x": 1}\n{"x": "a"}', JSON_LINES), "invalid_value", "line 4"),
        (File(b"x", "image/png", "x.png"), "unsupported_media_type", "image/png"),
    ],
)
def test_a_fault_is_named(data, code, words):
    error = refusal(data)
    assert error.code == code
    assert words in error.detail


def test_an_unused_column_cannot_fail_and_an_unknown_one_suggests_the_nearest():
    table = table_of({"mass": [1, 2], "junk": [[1], {"a": 1}], "typo": [1, "x"], "day": ["01/02/2020"] * 2})
    assert listed(table.column("mass")) == [1, 2]
    assert table.numeric_names() == ["mass", "typo"]
    with pytest.raises(LeastwiseError, match="Did you mean 'mass'"):
        table.column("mas")


def test_marks_for_missing_count_among_numbers_but_not_in_stored_text():
    assert read({"x": [1, "NA", "?", ""], "g": ["NA", "US", "", "US"]}) == {
        "x": [1, None, None, None],
        "g": ["NA", "US", "", "US"],
    }
    assert read({"x": [1, -999], "g": ["a", "zz"]}, na_values=["-999", "zz"]) == {"x": [1, None], "g": ["a", None]}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["2008", "2007", "2008"], ["2008", "2007", "2008"]),
        (["1.5", "2", "2"], [1.5, 2, 2]),
        (["130", "?", "130"], [130, None, 130]),
        (["3", "1", "2"], [3, 1, 2]),
    ],
)
def test_numbers_stored_as_text_are_numbers_unless_they_are_recurring_codes(words, expected):
    assert read({"x": words}) == {"x": expected}


def test_levels_sort_by_code_point_or_by_value():
    table = table_of({"g": ["a", "B", "é"], "k": [10, 9, 2.5], "wide": [10**9, 1, None], "flag": [True, False, True]})
    assert [table.categories(name).levels for name in table.names] == [
        ["B", "a", "é"],
        [2.5, 9, 10],
        [1, 10**9],
        [0, 1],
    ]
    assert table.categories("k", text=True).levels == ["10", "2.5", "9"]


@pytest.mark.parametrize(
    ("frame", "levels"),
    [
        (pd.DataFrame({"k": pd.Categorical([10, None, 2], categories=[99, 10, 2])}), [10, 2]),
        (pl.DataFrame({"k": ["10", None, "2"]}, schema={"k": pl.Categorical}), [2, 10]),
        (pl.DataFrame({"k": ["10", None, "2"]}, schema={"k": pl.Enum(["99", "10", "2"])}), [10, 2]),
    ],
)
def test_a_declared_category_is_one_even_of_numbers(frame, levels):
    column = table_of(frame).column("k")
    assert isinstance(column, Categories)
    assert (column.levels, listed(column)) == (levels, [10, None, 2])
    assert listed(table_of(frame).numbers("k")) == [10, None, 2]


def test_large_identifiers_stay_distinct_beside_gaps():
    ids = [2**60 + 1, None, 2**60]
    for data in ({"id": ids}, pl.DataFrame({"id": ids}), pd.DataFrame({"id": pd.array(ids, dtype="Int64")})):
        assert listed(table_of(data).categories("id")) == ids
    assert listed(table_of(pd.DataFrame({"id": pd.Categorical(ids)})).categories("id")) == ids
    assert listed(labels(np.array([2**60 + 1, 2**60]), "cluster_ids")) == [2**60 + 1, 2**60]


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_dates_count_days_and_timestamps_seconds(make):
    moment = datetime(1970, 1, 2, 0, 0, 1, 500_000, tzinfo=UTC)
    table = table_of(make({"d": [date(1970, 1, 11), None], "t": [moment, None], "m": [Decimal("0.1"), None]}))
    assert contents(table) == {"d": [10, None], "t": [86_401.5, None], "m": [0.1, None]}
    assert [table.column(name).unit for name in table.names] == ["date", "timestamp", "number"]
    assert listed(table.numbers("d", "timestamp")) == [864_000, None]
    assert listed(table.numbers("t", "date")) == [86_401.5 / 86_400, None]
    assert table.categories("d").levels == table.categories("d", text=True).levels == ["1970-01-11"]
    assert table.categories("t").levels == ["1970-01-02T00:00:01.5"]


def test_dates_and_numbers_are_never_taken_for_each_other():
    table = table_of({"d": ["2020-01-31"], "x": [18_000], "gap": [None]})
    for name, unit in (("d", "number"), ("x", "date")):
        with pytest.raises(LeastwiseError, match=f"where {unit}s belong"):
            table.numbers(name, unit)
    assert table.numbers("gap", "date").unit == "date"


def test_a_hint_that_cannot_apply_is_refused():
    assert refusal(COLUMNS, separator=";").loc == ["separator"]
    assert refusal("x\n1", sheet="a").loc == ["sheet"]


def test_labels_name_their_option():
    assert listed(labels(["b", None, "a"], "cluster_ids")) == ["b", None, "a"]
    for values in ("ab", [[1], [2]]):
        with pytest.raises(LeastwiseError, match="`cluster_ids`"):
            labels(values, "cluster_ids")


def test_sparse_records_are_limited_before_they_are_spread_out(limit):
    limit(max_cells=1_000_000)
    assert "LEASTWISE_MAX_CELLS" in refusal([{f"k{row}": 1} for row in range(2000)]).detail


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None; import pandas as pd; from leastwise.tables.sources import *;"
        "table = as_table(pd.DataFrame({'g': ['b', None, 'a']}), Hints()); print(table.column('g').codes.tolist())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1, -1, 0]\n"


@pytest.mark.parametrize("last", [{}, {"x": "7"}, {"g": 5}, {"flag": 1}, {"x": 2**70 + 1}, {"late": 1}, {"g": "},{"}])
@pytest.mark.parametrize("layout", ["lines", "records", "indented records"])
def test_many_records_are_read_as_python_reads_them_whatever_comes_late(layout, last):
    records = [
        {"x": row / 8 if row % 9 else None, "g": f"é{row % 5}" if row % 7 else None, "flag": row % 3 == 0}
        for row in range(20_000)
    ]
    records[-5] |= last
    if layout == "lines":
        file = File("\n".join(map(json.dumps, records)).encode(), JSON_LINES)
    else:
        file = File(json.dumps(records, indent=2 if layout == "indented records" else None).encode(), JSON)
    found, wanted = table_of(file), table_of({key: [row.get(key) for row in records] for key in records[-5]})
    assert found.names == wanted.names
    assert found.column("flag").logical == ("flag" not in last)
    for name in wanted.names:
        assert listed(found.categories(name)) == listed(wanted.categories(name))


def test_a_key_that_is_repeated_in_a_late_record_is_refused():
    lines = ['{"x": 1.25, "unused": "some text"}'] * 30_000 + ['{"x": 1, "unused": "a", "unused": "b"}']
    assert "Line 30,001: The key 'unused'" in refusal(File("\n".join(lines).encode(), JSON_LINES)).detail
    assert "'unused' is repeated" in refusal(File(f"[{','.join(lines)}]".encode(), JSON)).detail
