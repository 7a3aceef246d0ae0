import gzip
import io
import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from leastwise.cli.inputs import Files
from leastwise.errors import LeastwiseError
from leastwise.tables.disk.splitting import split
from leastwise.tables.files import ARROW_FILE, ARROW_STREAM, PARQUET
from leastwise.tables.hints import Hints

from tests.tables.reading import contents
from tests.tables.saving import workbook, written

COLUMNS = {
    "x": (np.arange(300) / 8).tolist(),
    "g": [["é", 'say "a",\n1,b', "c"][row % 3] for row in range(300)],
}
FRAME = pd.DataFrame(COLUMNS)
ARROW = pa.table({"x": COLUMNS["x"], "g": pa.array(COLUMNS["g"]).dictionary_encode()})
FILES = {
    "a.csv": FRAME.to_csv().encode(),
    "windows.csv": b"Title\r\n\r\n" + FRAME.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
    "unicode.txt": FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
    "mac.csv": FRAME.to_csv(lineterminator="\r").replace("\n", "\r").encode(),
    "a.csv.gz": gzip.compress(FRAME.to_csv().encode()),
    "a.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "[a].parquet": written(ARROW, PARQUET, rows=70),
    "a.arrow": written(ARROW, ARROW_FILE, rows=70),
    "no extension": written(ARROW, ARROW_STREAM, rows=30),
}


def pieces_of(tmp_path, content, name="a.csv", size=500, keep_blank_rows=False):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return split([str(tmp_path / name)], Hints(), keep_blank_rows, size)


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


def joined(pieces):
    files = Files(pieces, lambda work, pieces: (copied(work)(copied(piece)) for piece in pieces))
    contents(files.first())
    parts = list(files.map(contents))
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}


@pytest.mark.parametrize("name", FILES)
def test_the_pieces_make_the_file(tmp_path, name):
    pieces = pieces_of(tmp_path, FILES[name], name)
    assert sum(piece.span.n_chunks for piece in pieces) > 2
    assert joined(pieces) == COLUMNS


@pytest.mark.parametrize(("rows", "lengths"), [(40, [80, 80, 80, 60]), (300, [94, 94, 94, 18])])
def test_parquet_is_cut_between_row_groups_and_a_giant_one_is_streamed(tmp_path, rows, lengths):
    pieces = pieces_of(tmp_path, written(ARROW, PARQUET, rows=rows), size=1500)
    assert [table.n_rows for piece in pieces for table in piece.tables()] == lengths
    assert joined(pieces) == COLUMNS


def test_the_parts_of_a_giant_row_group_may_be_read_in_any_order(tmp_path):
    [piece] = pieces_of(tmp_path, written(ARROW, PARQUET), size=300)
    parts = [contents(table) for table in reversed(list(piece.tables()))]
    assert [value for part in reversed(parts) for value in part["g"]] == COLUMNS["g"]


def test_a_workbook_or_a_json_document_is_one_piece(tmp_path):
    assert joined(pieces_of(tmp_path, workbook([["x"], [1], [2]]), "a.xlsx")) == {"x": [1, 2]}
    assert joined(pieces_of(tmp_path, FRAME.to_json(orient="records"), "a.json")) == COLUMNS


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES["a.csv"])))
    assert joined(split(["-"], Hints(), size=500)) == COLUMNS


def test_a_late_row_settles_the_marks_and_the_date_order_for_every_piece(tmp_path):
    text = "d;x\n" + "01/01/1970;1\n" * 400 + "02/01/1970;1.000\n" * 400 + "13/01/1970;1.000,5\n"
    assert joined(pieces_of(tmp_path, text)) == {
        "d": [0] * 400 + [1] * 400 + [12],
        "x": [1] * 400 + [1000] * 400 + [1000.5],
    }


def test_a_date_order_cannot_change_within_a_file(tmp_path):
    pieces = pieces_of(tmp_path, "d,x\n" + "13/01/1970,1\n14/01/1970,1\n" * 50 + "01/13/1970,1\n" * 100)
    with pytest.raises(LeastwiseError, match="'01/13/1970'"):
        joined(pieces)


@pytest.mark.parametrize(("name", "header", "row"), [("a.csv", "x\n\n", "1\n"), ("a.jsonl", "\n", '{"x": 1}\n')])
def test_blank_rows_between_pieces_are_kept_on_request(tmp_path, name, header, row):
    pieces = pieces_of(tmp_path, header + (row + "\n\n") * 50, name, size=20, keep_blank_rows=True)
    assert joined(pieces) == {"x": [1, None, None] * 49 + [1]}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "Title\nx,y\n" + "1,2\n" * 997 + "3O,1\n", "Column 'x' has '3O' in line 1,000 of "),
        ("a.csv", "x,y\n" + "1,2\n" * 998 + "3\n", "a.csv: Line 1,000 has 1 field"),
        ("a.jsonl", '{"x": 1}\n' * 999 + "{", "a.jsonl: The JSON is not valid at line 1,000"),
        ("a.parquet", written(pa.table({"x": [1] * 999 + [np.inf]}), PARQUET), "infinite in row 999"),
        ("a.parquet", b"PAR1\x15", "a.parquet: The file can't be read as Parquet"),
        ("a.csv.gz", gzip.compress(b"x\n1\n")[:-9], "a.csv.gz can't be read"),
    ],
    ids=range(6),
)
def test_an_error_names_the_file_and_the_line(tmp_path, name, content, words):
    with pytest.raises(LeastwiseError) as caught:
        joined(pieces_of(tmp_path, content, name))
    assert words in caught.value.detail


def test_files_must_exist_and_agree_on_their_columns(tmp_path):
    for name, text in {"a": "x,y\n1,2\n", "b": "y;x\n3;4\n", "c": "x,z\n1,2\n", "d.jsonl": '{"x": 5, "y": 6}'}.items():
        (tmp_path / name).write_text(text)
    paths = [str(tmp_path / name) for name in ("a", "b", "d.jsonl", "c", "absent")]
    assert joined(split(paths[:3], Hints())) == {"x": [1, 4, 5], "y": [2, 3, 6]}
    with pytest.raises(LeastwiseError, match=r"c: Its columns differ .* lacks 'y' and adds 'z'"):
        split(paths, Hints())
    with pytest.raises(LeastwiseError, match="absent can't be read"):
        split(paths[4:], Hints())


def test_pieces_of_parquet_keep_pandas_categories_of_numbers(tmp_path):
    content = pd.DataFrame({"k": pd.Categorical([9, 10] * 100)}).to_parquet(row_group_size=50)
    pieces = pieces_of(tmp_path, content, "a.parquet")
    assert len(pieces) > 1
    assert all(table.column("k").levels == [9, 10] for piece in pieces for table in piece.tables())
