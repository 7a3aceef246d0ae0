import csv
import io
import random
from datetime import UTC, date, datetime

import pytest
from leastwise.errors import LeastwiseError
from leastwise.tables.readers.text import delimited

from tests.tables.reading import contents, listed, read, refusal, table_of

CLEAN = {"x": [1.5, 2000.25, -3.0], "g": ["a", "é b", "a"]}


@pytest.mark.parametrize(
    "text",
    [
        "x,g\n1.5,a\n2000.25,é b\n-3,a",
        "\ufeffx,g\r\n1.5,a\r\n2000.25,é b\r\n-3,a\r\n\x1a",
        "x,g\r1.5,a\r2000.25,é b\r-3,a\r",
        "x,g\r\r\n1.5,a\r\r\n2000.25,é b\r\r\n-3,a\r\r\n",
        "x;g\n1,5;a\n2.000,25;é b\n-3;a\n",
        "x\tg\n1,5\ta\n2\u202f000,25\té b\n−3\ta\n",
        "x,g\n１．５,a\0\n2000.25,e\u0301\u00a0b\n3-,a\n",
        "x|g\n1.5|a\n2'000.25|é b\n3-|a\n",
        'x g\n  1.5   a\n2000.25 "é b"\n -3   a \n',
        "sep=;\nx;g\n1,5;a\n2000,25;é b\n-3;a\n",
        '"x","g"\n"1.5","a"\n"2,000.25","é b"\n"-3","a"\n"",""\n',
        'x,g\n"1,5",a\n"2000,25",é b\n-3,a\n',
        'x,g\n$1.50,a\n"$2,000.25",é b\n($3.00),a\n',
        "x;g\n1,50 €;a\n2.000,25 €;é b\n-3,00 €;a\n",
        "x,g\n150%,a\n200025%,é b\n-300%,a\n",
        ' x , g \n\n 1.5 , "a"\n,\n2000.25, "é b" \n  \n-3, a\n\n\n',
        "x,g,,\n1.5,a,,\n2000.25,é b,,\n-3,a\n,,,\n",
        "x,g\n1.5,a,\n2000.25,é b,,\n-3,a,\n",
        ",x,g\n0,1.5,a\n1,2000.25,é b\n2,-3,a\n",
        '"x","g"\n"1",1.5,"a"\n"2",2000.25,"é b"\n"3",-3,"a"\n',
        "Survey of 2020\n\nx,g\n1.5,a\n2000.25,é b\n-3,a\n",
        "Survey,\nExported:,2020-01-31\n,\nx,g\n1.5,a\n2000.25,é b\n-3,a\n",
        "Results, first wave\nx;g\n1,5;a\n2000,25;é b\n-3;a\n",
        "# made by a script, version 2\nx,g\n1.5,a\n2000.25,é b\n-3,a\n",
        "# made by, a script\n# 2020-01-31\nx,g\n1.5,a\n2000.25,é b\n-3,a\n",
        "# x,g\n1.5e0,a\n+2.00025E+03,é b\n-3.,a\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(("encoding", "hint"), [("utf-16", None), ("cp1252", None), ("mac-roman", "mac-roman")])
def test_encodings(encoding, hint):
    table = table_of("x\tg\r\n1.5\ta\r\n2000.25\té b\r\n-3\ta\r\n".encode(encoding), encoding=hint)
    assert contents(table) == CLEAN
    assert table.reading["encoding"] == encoding


def test_the_reading_is_reported():
    table = table_of("Title\n\n;d;x\n1;31.01.2020;1,5\n2;01.02.2020;2\n")
    contents(table)
    assert table.reading == {
        "encoding": "utf-8",
        "separator": ";",
        "header_row": 2,
        "decimal": ",",
        "date_formats": {"d": "%d.%m.%Y"},
        "index_column": True,
    }
    assert read("a;b\nc;d\n1;2\n", header_row=1) == {"c": [1], "d": [2]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2\n", {"x": [1.5, 2]}),
        ("full name\nAda L\nAlan T\n", {"full name": ["Ada L", "Alan T"]}),
        ("x,y\n", {"x": [], "y": []}),
        ("x^2,y\n1,2\n", {"x^2": [1], "y": [2]}),
        ("*,^a$\n1,2\n", {"*": [1], "^a$": [2]}),
        (",2000,2001\na,1,2\nb,3,4\n", {"2000": [1, 3], "2001": [2, 4]}),
        ('g,x\n5" nail,1\n"a,""b""\nc",2\n6" nail,3\n', {"g": ['5" nail', 'a,"b"\nc', '6" nail'], "x": [1, 2, 3]}),
        ("g,x\nNone,-\nNA,1\n?,NULL\n", {"g": ["None", None, None], "x": [None, 1, None]}),
        ('g,x\n"a"\rb,"1"\r\r\n', {"g": ["ab"], "x": [1]}),
        ("x\n1-\n2\n", {"x": [-1, 2]}),
        ("g,x\nTotal,1\nMen,2\nTotal,3\n", {"g": ["Total", "Men", "Total"], "x": [1, 2, 3]}),
        ("flag\nTRUE\nFalse\nNA\n", {"flag": [1, 0, None]}),
        ('x,y\n"1,234",2.5\n', {"x": [1234], "y": [2.5]}),
        ("x;y\n1.234;2,5\n", {"x": [1234], "y": [2.5]}),
        ("x,y\n1.234,2\n", {"x": [1.234], "y": [2]}),
        ("g,h\na,b\n\nc,d\n", {"g": ["a", "c"], "h": ["b", "d"]}),
    ],
)
def test_corners(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "option", "value", "expected"),
    [
        ('x,y\n"1,234",1\n', "decimal", ".", 1234),
        ("x;y\n1,234;1\n", "decimal", ",", 1.234),
        ("x;y\n1.234;1\n", "decimal", ",", 1234),
        ("x,y\n01/02/1970,1\n", "date_format", "%d/%m/%Y", 31),
        ("x,y\n01/02/1970 00:01,1\n", "date_format", "%m/%d/%Y", 86_460),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(text, option, value, expected):
    error = refusal(text)
    assert (error.code, error.loc) == ("invalid_file", [option])
    assert f"`{option}`" in error.detail
    assert read(text, **{option: value})["x"] == [expected]
    assert listed(table_of(text).column("y")) == [1]


@pytest.mark.parametrize(
    ("word", "form"),
    [
        *((word, None) for word in ("2021-03-25", "2021/3/25", "25/03/2021", "3/25/2021", "25.03.2021", "3/25/21")),
        *((word, None) for word in ("25-Mar-21", "25 March 2021", "Mar 25, 2021", "Thursday, March 25, 2021")),
        ("2021年3月25日", None),
        ("20210325", "%Y%m%d"),
    ],
)
def test_dates(word, form):
    days = (date(2021, 3, 25) - date(1970, 1, 1)).days
    assert read(f"d;x\n{word};1\nNA;2\n", date_format=form) == {"d": [days, None], "x": [1, 2]}


@pytest.mark.parametrize(
    "word", ["2021-03-25T13:05:00Z", "2021-03-25 15:05:00.000+02:00", "3/25/2021 1:05 PM", "25.03.2021, 13:05"]
)
def test_timestamps(word):
    assert read(f"d;x\n{word};1\n")["d"] == [datetime(2021, 3, 25, 13, 5, tzinfo=UTC).timestamp()]


ROWS = "".join(f"{row},{row % 7}\n" for row in range(500))


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (f"x,y\n{ROWS}3O,1\n", "invalid_value", "'3O' in line 502"),
        (f'T\n\nx,y\n"1\n",2\n\n{ROWS}1,inf\n', "invalid_value", "infinite in line 507"),
        (f"x,y\n{ROWS}7\n{ROWS}", "invalid_file", "Line 502 has 1 field,"),
        (f"x,y\n{ROWS}7,1,5\n7\n", "invalid_file", "Line 502 has 3 fields"),
        (f'x,y\n{ROWS}1,"a\n{ROWS}', "invalid_file", "Line 502 opens a quote"),
        (f'x,y\n1,"a\n{ROWS}2,"b\n', "invalid_file", "Line 2 opens a quote"),
        (f"x,y\n{ROWS}x,y\n{ROWS}", "invalid_value", "'x' in line 502"),
        ("x;y\n1,5;1\n2,5;1\n3.5;1\n", "invalid_value", "'3.5' in line 4"),
        ("x,y\n$1,1\n$2,1\n€3,1\n", "invalid_value", "'€3' in line 4"),
        ("d,y\n2020-01-31,1\n2020-02-01,1\n2020-02-31,1\n", "invalid_value", "where a date belongs"),
        (f"x,y\n{ROWS}Total,9\n\n", "invalid_file", "line 502, begins with 'Total'"),
        ("x,y\n1%,1\n2,1\n3%,1\n0,1\n", "invalid_value", "'2' in line 3"),
        ("x,y\n1,1\n2%,1\n3,1\n", "invalid_value", "'2%' in line 3"),
        ("x,x\n1,2\n", "invalid_file", "named 'x'"),
        ("1.5,2\n3,4\n", "invalid_file", "`header_row`"),
        (" \n\n", "invalid_file", "empty"),
        ("x,y\n1,2\n".encode("utf-16-le"), "invalid_file", "`encoding`"),
    ],
    ids=range(17),
)
def test_a_fault_gives_its_line(text, code, words):
    error = refusal(text)
    assert error.code == code
    assert words in error.detail


@pytest.mark.parametrize(
    "hints", [{"encoding": "zlib"}, {"encoding": "punycode"}, {"separator": ";;"}, {"date_format": "dd/mm/yyyy"}]
)
def test_a_senseless_hint_is_named(hints):
    error = refusal("d\n01/02/2020\n", **hints)
    assert (error.code, error.loc) == ("invalid_request", list(hints))


@pytest.mark.parametrize(("last", "value"), [("0.5,1", 0.5), ("NA,1", None), (" 2 ,1", 2), ('"1,234.5",1', 1234.5)])
def test_what_first_appears_late_is_still_read(last, value):
    assert read(f"x,y\n{ROWS * 3}{last}\n")["x"][-2:] == [499, value]


def test_na_values_add_to_the_usual_marks_or_with_an_empty_entry_replace_them():
    text = "g;x\nNA;-200,0\nUS;\nzz;1,5\n"
    assert read(text, na_values=["-200", "zz"]) == {"g": [None, "US", None], "x": [None, None, 1.5]}
    assert read(text, na_values=["-200", "zz", ""]) == {"g": ["NA", "US", None], "x": [None, None, 1.5]}
    assert refusal("x\n1\n2\nNA\n", na_values=["-200", ""]).code == "invalid_value"
    assert refusal("x\n1.5\n2\nnan\n", na_values=[""]).code == "invalid_value"


def test_blank_rows_between_data_are_kept_on_request():
    table = table_of("x,g\n\n1,a\n\n,\n2,b\n\n", keep_blank_rows=True)
    assert contents(table) == {"x": [1, None, None, 2], "g": ["a", None, None, "b"]}
    assert table.place(3) == "line 6"


def test_levels_are_numbers_or_the_text_as_written():
    table = table_of(f"k,id\n007,{2**60}\n10,{2**60 + 1}\n")
    assert table.categories("k").levels == ["007", "10"]
    assert table_of("k\n9.0\n10.0\n-\n").categories("k").levels == [9, 10]
    assert table_of("k\n9.0\n10.0\n").categories("k", text=True).levels == ["10.0", "9.0"]
    assert table_of("k\n1.1\n1.10\n1.2\n").categories("k").levels == ["1.1", "1.10", "1.2"]
    assert table_of(f"k\n{2**70}\n{2**70 + 1}\n").categories("k").levels == [2**70, 2**70 + 1]
    assert table.categories("id").levels == [2**60, 2**60 + 1]
    assert table_of("k\n1\n2\n3+\n").categories("k").levels == ["1", "2", "3+"]


def test_blank_lines_under_a_wide_header_are_limited(limit):
    limit(max_cells=1_000_000)
    header = ",".join(f"c{number}" for number in range(1000))
    assert "LEASTWISE_MAX_CELLS" in refusal(header + "\n" * 5000 + "1," * 999 + "1\n").detail


def test_whatever_the_csv_module_writes_reads_back():
    rng = random.Random(3)
    for _ in range(150):
        rows = rng.choice([1, 3, 200])
        words = ["w" + "".join(rng.choices("ab ,;\t|\"\n'é", k=rng.randrange(5))) + "z" for _ in range(3)]
        columns = {
            "x": [rng.uniform(-1, 1) for _ in range(rows)],
            "g": rng.choices(words, k=rows),
            "k": [rng.choice([None, rng.randrange(99)]) for _ in range(rows)],
        }
        text = io.StringIO()
        layout = {"delimiter": rng.choice(",;\t|"), "lineterminator": rng.choice(["\n", "\r\n"])}
        writer = csv.writer(text, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), **layout)
        writer.writerows([columns, *zip(*columns.values(), strict=True)])
        assert read(text.getvalue()) == columns, text.getvalue()


def test_any_bytes_give_a_table_or_our_own_error():
    rng = random.Random(4)
    parts = [
        *',,,;\t \n\n\n\r"".-1234x',
        "NA",
        "y,z\n",
        "1,5",
        "01/02/2020",
        "é",
        "\ufeff",
        "sep=;\n",
        "\0",
        "%",
        "$",
        "x^",
    ]
    hints = [
        {},
        {},
        {},
        {"header_row": 1},
        {"decimal": ","},
        {"separator": " "},
        {"date_format": "%Y"},
        {"na_values": []},
    ]
    outcomes = set()
    for _ in range(1500):
        text = rng.choice(["", "a,b\n", "a;b\n1;2\n"]) + "".join(rng.choices(parts, k=rng.randrange(14)))
        try:
            table = table_of(text, keep_blank_rows=rng.random() < 0.3, **rng.choice(hints))
            contents(table)
            assert all(len(table.categories(name, text=True).codes) == table.n_rows for name in table.names)
            outcomes.add("read")
        except LeastwiseError as error:
            assert "told apart" not in error.detail, text  # noqa: PT017
            outcomes.add(error.code)
    assert outcomes == {"read", "invalid_file", "invalid_value"}


def test_lines_are_counted_through_fields_of_several():
    text = "g,x\r\n" + '"a,""\r\nb",1\r\n\r\nc,"2"\r\n' * 40
    assert read(text + 'd,"3"') == {"g": ['a,"\r\nb', "c"] * 40 + ["d"], "x": [1, 2] * 40 + [3]}
    assert "in line 162" in refusal(text + "d,oops").detail
    assert "Line 162 has 1 field" in refusal(text + "d").detail


def test_one_slip_does_not_turn_decimals_into_thousands():
    rows = "".join(f"{1 + row / 8:.3f},1\n" for row in range(900))
    assert refusal(f'x,y\n"1,5",1\n{rows}').loc == ["decimal"]
    assert "'1,5' in line 902" in refusal(f'x,y\n{rows}"1,5",1\n').detail


def test_many_distinct_words_keep_their_rows():
    words = [None if row % 50 == 7 else f"u{row * 7919 % 3000}" for row in range(4000)]
    assert read("g,x\n" + "".join(f"{word or ''},1\n" for word in words))["g"] == words


def test_levels_wanted_as_text_stay_as_written_in_a_batch_that_has_only_dates():
    assert listed(table_of("d,y\n13/01/2020,1\n01/02/2020,2\n").categories("d", text=True)) == [
        "13/01/2020",
        "01/02/2020",
    ]


@pytest.mark.parametrize("note", ["a\n7,b", "a\n7,b\n8,c", "plain"])
def test_no_block_ends_within_a_field(note, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_A_COLUMN", 0)
    notes = ["p", "q"] * 4 + [note] + ["p", "q"] * 4
    text = "x,note\n" + "".join(f'{row},"{cell}"\n' for row, cell in enumerate(notes))
    for size in range(1, len(text)):
        monkeypatch.setattr(delimited, "_BLOCK_BYTES", size)
        assert read(text) == {"x": list(range(17)), "note": notes}
