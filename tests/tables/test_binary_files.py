import io
import random
import struct
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from leastwise import budget
from leastwise.errors import LeastwiseError
from leastwise.tables.files import ARROW_FILE, ARROW_STREAM, CSV, ODS, PARQUET, XLS, XLSX
from leastwise.tables.readers.workbooks import loading

from tests.tables.reading import contents, listed, read, refusal, table_of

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


def written(table, media_type, compression=None, rows=None):
    sink = io.BytesIO()
    if media_type == PARQUET:
        pq.write_table(table, sink, compression=compression, row_group_size=rows)
    else:
        new = pa.ipc.new_file if media_type == ARROW_FILE else pa.ipc.new_stream
        with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(table, rows)
    return sink.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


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


def test_a_sheet_keeps_every_digit_and_finds_its_header():
    rows = [
        [],
        [None, "Results"],
        [],
        [None, "x", "d", "t", 2020, "g"],
        [None, 1.234567890123456e-7, date(1970, 1, 3), datetime(1970, 1, 1, 6), "1,5", "007"],
        [],
        [None, "NA", None, datetime(1970, 1, 2), 2, "a"],
        [None, 1 / 3, date(1970, 1, 4), None, 3, "b"],
    ]
    table = table_of(workbook(rows), XLSX)
    assert contents(table) == {
        "x": [1.234567890123456e-7, None, 1 / 3],
        "d": [2, None, 3],
        "t": [21_600, 86_400, None],
        "2020": [1.5, 2, 3],
        "g": ["007", "a", "b"],
    }
    assert (table.reading["header_row"], table.place(1)) == (3, "row 7 of sheet 's0'")
    assert table_of(workbook(rows), XLSX, keep_blank_rows=True).n_rows == 4


def test_the_sheet_is_the_one_with_a_table_or_the_callers_choice():
    first, second = [["x", "y"], [1, 2]], [["x", "y"], [3, 4]]
    assert read(workbook([["Notes"], ["Read me"]], [], first), XLSX) == {"x": [1], "y": [2]}
    assert refusal(workbook(first, second), XLSX).loc == ["sheet"]
    assert read(workbook(first, second), XLSX, sheet="s1") == {"x": [3], "y": [4]}
    assert "'s0', 's1'" in refusal(workbook(first, second), XLSX, sheet="other").detail


def test_a_stray_word_in_a_sheet_gives_its_row():
    assert "'oops' in row 4" in refusal(workbook([["x"], [1], [2], ["oops"]]), XLSX).detail


def test_a_row_of_totals_is_refused():
    assert "row 4 of sheet 's0'" in refusal(workbook([["g", "x"], ["a", 1], ["b", 2], ["Total", 3]]), XLSX).detail


def test_numbers_typed_as_text_follow_the_sheets_marks_and_stored_ones_do_not():
    rows = [["typed", "stored", "price"], ["1.234", 1.234, "2,5"], ["12", 12, "3"]]
    assert read(workbook(rows), XLSX) == {"typed": [1234, 12], "stored": [1.234, 12], "price": [2.5, 3]}


def rezipped(body, change):
    with (
        zipfile.ZipFile(io.BytesIO(body)) as old,
        zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets/" in name else old.read(name))
    return sink.getvalue()


def test_a_workbook_is_measured_before_it_is_read(limit):
    body = workbook([["x", "y"], [1, 2]])
    for far in (b'"XFD1048576"', b'"CA1048576"'):
        error = refusal(rezipped(body, lambda xml, far=far: xml.replace(b'"B2"', far)), XLSX)
        assert "LEASTWISE_MAX_EXPANDED_BYTES" in error.detail
    limit(max_expanded_bytes=1_000_000)
    assert "LEASTWISE_MAX_EXPANDED_BYTES" in refusal(rezipped(body, lambda xml: xml + b" " * 2_000_000), XLSX).detail
    assert "LEASTWISE_MAX_EXPANDED_BYTES" in refusal(workbook([["x"]] + [["a" * 9000]] * 200), XLSX).detail


def with_shared_string(rows, text, count=1):
    """As Excel writes text: once, with cells that point to it. They take the place of the number 77."""
    body = rezipped(workbook(rows), lambda xml: xml.replace(b't="n"><v>77<', b't="s"><v>0<'))
    with zipfile.ZipFile(sink := io.BytesIO(body), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f'<sst uniqueCount="{count}"><si><t>{text}</t></si></sst>')
    return sink.getvalue()


def test_shared_strings_count_each_time_that_they_are_used(limit):
    assert read(with_shared_string([[77], [1]], "x"), XLSX) == {"x": [1]}
    limit(max_expanded_bytes=1_000_000)
    assert refusal(with_shared_string([[77]] * 200, "a" * 9000), XLSX).code == "too_large"
    assert read(with_shared_string([[77], [1]], "x", count=4 * 10**9), XLSX) == {"x": [1]}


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


def test_times_and_durations_of_a_workbook_are_seconds():
    rows = [
        ["at", "took", "gaps", "born"],
        [time(0), timedelta(hours=30), timedelta(seconds=1.125), date(1904, 1, 1)],
        [time(9, 30), timedelta(days=100), "NA", date(1970, 1, 1)],
        [None, timedelta(days=2), timedelta(seconds=26 * 3600 + 0.125), None],
    ]
    table = table_of(workbook(rows), XLSX)
    assert contents(table) == {
        "at": [0, 34_200, None],
        "took": [108_000, 8_640_000, 172_800],
        "gaps": [1.125, None, 93_600.125],
        "born": [-24_107, 0, None],
    }
    assert [table.column(name).unit for name in table.names] == ["number", "number", "number", "date"]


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


def xlsx(write):
    with xlsxwriter.Workbook(sink := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write_column(1, 1, [1, 2, 3])
        write(sheet, lambda code: book.add_format({"num_format": code}))
    return sink.getvalue()


def test_one_zero_among_dates_is_missing():
    body = xlsx(lambda sheet, style: sheet.write_column(1, 0, [25_570, 0, 25_571], style("yyyy-mm-dd")))
    assert read(body, XLSX)["x"] == [1, None, 2]


@pytest.mark.parametrize("bare", [0.5, 90])
def test_a_time_without_its_format(bare):
    def write(sheet, style):
        sheet.write_column(1, 0, [0.25, 0.75], style("hh:mm"))
        sheet.write(3, 0, bare)

    if bare < 1:
        assert read(xlsx(write), XLSX)["x"] == [21_600, 64_800, 43_200]
    else:
        assert "bare number 90 among times in row 4" in refusal(xlsx(write), XLSX).detail


def test_any_error_in_a_cell_is_missing():
    body = rezipped(
        workbook([["x", "y"], [77, 1], [2, 2]]), lambda xml: xml.replace(b't="n"><v>77<', b't="e"><v>#SPILL!<')
    )
    assert read(body, XLSX) == {"x": [None, 2], "y": [1, 2]}


def test_a_merged_cell_holds_its_value_for_each_row():
    def write(sheet, style):
        sheet.merge_range(1, 0, 2, 0, "a", style("@"))
        sheet.write(3, 0, "b")

    assert read(xlsx(write), XLSX)["x"] == ["a", "a", "b"]


def test_formulas_that_were_never_calculated_are_refused_if_they_are_used():
    zeros = xlsx(lambda sheet, _: sheet.write_column(1, 0, [5, "=B3*2", "=B4*2"]))
    for body in (zeros, workbook([["x", "y"], [5, 1], ["=B3*2", 2], ["=B4*2", 3]])):
        assert listed(table_of(body, XLSX).column("y")) == [1, 2, 3]
        error = refusal(body, XLSX)
        assert error.code == "invalid_file"
        assert "never calculated in row 3" in error.detail
    stored = xlsx(lambda sheet, _: [sheet.write_formula(row, 0, f"=B{row + 1}-1", None, row - 1) for row in (1, 2, 3)])
    assert read(stored, XLSX)["x"] == [0, 1, 2]


def test_a_stored_number_is_not_read_again_beside_text():
    assert read(workbook([["x"], [1.234], ["2,5"], [3]]), XLSX) == {"x": [1.234, 2.5, 3]}


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", ODS)
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="s">{rows}</table:table>'
        body = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    return sink.getvalue()


def ods_row(cell, rows=1, columns=1):
    kind = "string" if isinstance(cell, str) else "float"
    value = f'office:value-type="{kind}" office:{"string-" if kind == "string" else ""}value="{cell}"'
    cells = f'<table:table-cell table:number-columns-repeated="{columns}" {value}/>'
    return f'<table:table-row table:number-rows-repeated="{rows}">{cells}</table:table-row>'


@pytest.mark.parametrize("is_service", [True, False])
def test_older_and_open_workbooks(is_service):
    if not is_service:
        budget.supervisor.set(None)
    book = xlwt.Workbook()
    sheet = book.add_sheet("s")
    for row, cell in enumerate(["x", 1.5, 1.5]):
        sheet.write(row, 0, cell)
    book.save(sink := io.BytesIO())
    assert read(sink.getvalue(), XLS) == read(ods(ods_row("x") + ods_row(1.5, rows=2)), ODS) == {"x": [1.5, 1.5]}
    assert refusal(sink.getvalue()[:600], XLS).code == "invalid_file"


def test_repeated_cells_of_an_open_workbook_are_limited(limit):
    limit(max_expanded_bytes=100_000_000)
    assert refusal(ods(ods_row("x") + ods_row(1, rows=1_000_000, columns=50)), ODS).code == "too_large"


def test_a_workbooks_loader_ends_with_its_request(supervised, monkeypatch):
    class Stopped(BaseException):
        pass

    def check():
        if set(psutil.Process().children()) - others:
            raise Stopped

    others = set(psutil.Process().children())
    monkeypatch.setattr(supervised, "check", check)
    monkeypatch.setattr(loading, "_SECONDS_BETWEEN_CHECKS", 0.001)
    with pytest.raises(Stopped):
        table_of(workbook([["x"], [1]]), XLSX)
    assert set(psutil.Process().children()) <= others
