import io
import random
import struct
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from leastwise.errors import LeastwiseError
from leastwise.tables.files import ARROW_FILE, ARROW_STREAM, CSV, PARQUET, XLSX

from tests.tables.reading import contents, listed, read, refusal, table_of
from tests.tables.saving import rezipped, workbook, written

TABLE = pa.table(
    {
        "g": ["a", None, "a long level, too long to be inline"],
        "nested": [[{"a": "x"}], None, []],
        "view": pa.array(["a", "b", "a long level, too long to be inline"], pa.string_view()),
        "nothing": pa.nulls(3),
        "*": [0.1, None, 3.0],
        "level": pa.array(["u", "v", "u"]).dictionary_encode(),
        "small": pa.array([1, None, -3], pa.int8()),
        "id": [2**60, None, 2**60 + 1],
        "flag": [True, False, None],
        "d": [date(1970, 1, 2)] * 3,
        "single": pa.array([0.5, 1, 2], pa.float32()),
    }
)


@pytest.mark.parametrize("media_type", [PARQUET, ARROW_FILE, ARROW_STREAM])
@pytest.mark.parametrize("compression", [None, "zstd"])
@pytest.mark.parametrize("rows", [None, 2])
def test_columns_read_as_they_were_written(media_type, compression, rows):
    table = table_of(written(TABLE, media_type, compression, rows), media_type)
    for name in ("g", "view", "nothing", "*", "level", "small", "flag", "single"):
        assert listed(table.column(name)) == TABLE[name].to_pylist()
    assert listed(table.categories("id")) == TABLE["id"].to_pylist()
    assert (listed(table.column("d")), table.column("d").unit) == ([1, 1, 1], "date")
    assert table.numeric_names() == ["nothing", "*", "small", "id", "flag", "single"]
    with pytest.raises(LeastwiseError, match="a list"):
        table.column("nested")


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream"])
@pytest.mark.parametrize("rows", [0, 2])
def test_a_binary_format_is_known_by_its_first_bytes(write, rows):
    frame = pl.DataFrame({"g": ["a", "b"], "x": [1.0, None]}).head(rows)
    getattr(frame, write)(sink := io.BytesIO())
    assert read(sink.getvalue(), CSV) == frame.to_dict(as_series=False)


def test_arrow_numbers_are_not_copied():
    body = written(pa.table({"x": np.arange(1000.0)}), ARROW_STREAM)
    assert np.shares_memory(table_of(body, ARROW_STREAM).numbers("x").values, np.frombuffer(body, np.uint8))


def test_a_pandas_index_is_no_variable():
    assert read(pd.DataFrame({"x": [1, 2, 3]}, index=[5, 3, 9]).to_parquet(), PARQUET) == {"x": [1, 2, 3]}


@pytest.mark.parametrize("media_type", [PARQUET, ARROW_FILE, ARROW_STREAM])
@pytest.mark.parametrize(
    "column",
    [pa.array(np.zeros(300_000)), pa.array(["a" * 2_000_000])],
    ids=["rows", "one string"],
)
def test_expansion_is_limited(limit, media_type, column):
    body = written(pa.table({"x": column}), media_type, "zstd")
    assert len(body) < 20_000
    limit(max_expanded_bytes=1_000_000)
    assert "LEASTWISE_MAX_EXPANDED_BYTES" in refusal(body, media_type).detail


@pytest.mark.parametrize("media_type", [PARQUET, ARROW_FILE, ARROW_STREAM])
def test_a_repeated_string_is_not_expanded(limit, media_type):
    body = written(pa.table({"x": pa.array(["a" * 9000] * 500).dictionary_encode()}), media_type, "zstd")
    limit(max_expanded_bytes=1_000_000)
    assert table_of(body, media_type).column("x").levels == ["a" * 9000]


def damaged(body, rng):
    broken = bytearray(body)
    for _ in range(rng.choice([1, 1, 3])):
        broken[rng.randrange(len(broken))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
    return bytes(broken[: rng.randrange(len(broken))] if rng.random() < 0.1 else broken)


@pytest.mark.parametrize("media_type", [PARQUET, ARROW_FILE, ARROW_STREAM, XLSX])
def test_a_damaged_file_gives_a_table_or_our_own_error(media_type):
    rng, codes = random.Random(5), set()
    book = workbook([["x", "g", "d"], [1.5, "a", date(2020, 1, 1)], [2, "b", None]])
    for _ in range(150):
        if media_type == XLSX:
            body = rezipped(book, lambda xml: damaged(xml, rng)) if rng.random() < 0.7 else damaged(book, rng)
        else:
            body = damaged(written(TABLE.drop_columns("nested"), media_type, rng.choice([None, "zstd"])), rng)
        try:
            contents(table_of(body, media_type))
        except LeastwiseError as error:
            codes.add(error.code)
    assert "invalid_file" in codes


def test_pandas_categories_of_numbers_survive_parquet():
    frame = pd.DataFrame({"k": pd.Categorical([10, 9, None, 10]), "f": pd.Categorical([0.5, 2, 2, 0.5]), "x": range(4)})
    table = table_of(frame.to_parquet(), PARQUET)
    assert contents(table) == contents(table_of(frame))
    assert [table.column(name).levels for name in "kf"] == [[9, 10], [0.5, 2]]


def test_the_bins_of_pandas_cut_are_levels():
    assert read(pd.DataFrame({"bin": pd.cut([1, 7, np.nan], [0, 5, 10])})) == {"bin": ["(0, 5]", "(5, 10]", None]}


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_every_stream_in_a_body_is_read(compression):
    first, second = (written(pa.table({"x": values}), ARROW_STREAM, compression) for values in ([1, 2], [3]))
    assert read(first + second, ARROW_STREAM) == {"x": [1, 2, 3]}
    assert "different columns" in refusal(first + written(pa.table({"y": [1]}), ARROW_STREAM), ARROW_STREAM).detail


def test_delta_dictionaries():
    batches = [pa.record_batch({"g": pa.array(words).dictionary_encode()}) for words in (["b", "a"], ["b", "a", "c"])]
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    with pa.ipc.new_stream(sink := io.BytesIO(), batches[0].schema, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)
    assert read(sink.getvalue(), ARROW_STREAM) == {"g": list("babac")}


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        pa.array([b"1"]),
        pa.array([bytes(16)], pa.uuid()),
        pa.RunEndEncodedArray.from_arrays([1], [1.5]),
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]),
    ],
    ids=lambda array: str(array.type)[:12],
)
def test_a_type_that_is_no_variable_fails_only_if_it_is_used(odd):
    frame = pa.table({"odd": odd, "x": [1.5]})
    for data in (frame, written(frame, ARROW_STREAM)):
        assert listed(table_of(data, ARROW_STREAM).column("x")) == [1.5]
        assert refusal(data, ARROW_STREAM).code == "invalid_value"


def as_parquet(table, **options):
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def test_sparks_dates_reach_past_2262():
    body = as_parquet(pa.table({"d": [datetime(9999, 12, 31)]}), use_deprecated_int96_timestamps=True)
    assert read(body, PARQUET) == {"d": [(date(9999, 12, 31) - date(1970, 1, 1)).days]}


@pytest.mark.parametrize(
    "column",
    [pa.array([0, 2**31 - 1], pa.int32()).view(pa.date32()), pa.array([0, 1 - 2**63]).view(pa.timestamp("us"))],
)
def test_an_infinite_date_is_refused(column):
    assert "infinite in row 1" in refusal(as_parquet(pa.table({"d": column})), PARQUET).detail


def test_a_page_whose_checksum_fails_is_refused_if_it_is_used():
    body = as_parquet(
        pa.table({"x": [1.5, 2.5], "y": [7, 8]}), write_page_checksum=True, compression=None, write_statistics=False
    )
    body = body.replace(struct.pack("<d", 2.5), struct.pack("<d", 3.5))
    assert listed(table_of(body, PARQUET).column("y")) == [7, 8]
    assert refusal(body, PARQUET).code == "invalid_file"


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"row_group_size": 70},
        {"dictionary_pagesize_limit": 50, "write_batch_size": 10},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
)
def test_text_in_any_of_parquets_encodings(kind, options):
    words = [None if row % 9 == 0 else f"w{row * 7 % 100}" for row in range(300)]
    assert read(as_parquet(pa.table({"g": pa.array(words, kind)}), **options), PARQUET) == {"g": words}


def varint(number, length=4):
    """As Thrift writes a positive integer, padded so that another can take its place."""
    return bytes((2 * number >> 7 * place) & 127 | (128 if place < length - 1 else 0) for place in range(length))


def test_a_footer_that_understates_its_pages_is_not_believed(limit):
    body = as_parquet(pa.table({"x": ["a" * 3_000_000]}), compression="zstd", write_statistics=False)
    size = pq.read_metadata(io.BytesIO(body)).row_group(0).column(0).total_uncompressed_size
    body = body.replace(varint(size), varint(100))
    assert pq.read_metadata(io.BytesIO(body)).row_group(0).column(0).total_uncompressed_size == 100
    limit(max_expanded_bytes=1_000_000)
    before = pa.default_memory_pool().total_bytes_allocated()
    assert refusal(body, PARQUET).code == "too_large"
    assert pa.default_memory_pool().total_bytes_allocated() - before < 1_000_000


def test_strings_that_share_their_bytes_are_limited(limit):
    repeated = pa.table({"x": ["a" * 100_000] * 100})
    prefixes = as_parquet(repeated, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY", data_page_size=1 << 30)
    one = pa.array(["a" * 100_000], pa.string_view())
    views = pa.Array.from_buffers(
        one.type, 100, [None, pa.py_buffer(one.buffers()[1][:16].to_pybytes() * 100), one.buffers()[2]]
    )
    limit(max_expanded_bytes=1_000_000)
    assert refusal(prefixes, PARQUET).code == "too_large"
    assert refusal(written(pa.table({"x": views}), ARROW_STREAM), ARROW_STREAM).code == "too_large"
