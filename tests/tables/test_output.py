import io
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from leastwise.tables.files import ARROW_FILE, ARROW_STREAM, CSV
from leastwise.tables.json.encoder import encode_json
from leastwise.tables.writing import encode_table


@dataclass
class Result:
    values: object
    extra: object = None


def test_json_leaves_out_absent_fields_and_writes_null_for_undefined_numbers():
    result = Result([Result(np.array([np.nan, np.inf, 0.1])), {"key": None}], np.float64("nan"))
    assert encode_json(result) == b'{"values":[{"values":[null,null,0.1]},{"key":null}],"extra":null}'


def test_arrays_of_any_layout_round_trip():
    matrix = np.random.default_rng(0).normal(size=(4, 3))
    for array in (matrix, matrix.T, matrix[:, 1], matrix[::-1], np.array(2.5), np.broadcast_to(3, (2, 2)), matrix[:0]):
        assert json.loads(encode_json(array)) == array.tolist()


def test_huge_levels_and_half_characters_do_not_fail_a_reply():
    assert json.loads(encode_json(Result({"id": 2**70, "name": "a\ud800"}))) == {"values": {"id": 2**70, "name": "a?"}}


def test_csv_keeps_digits_and_is_safe_in_a_spreadsheet():
    columns = {"=cmd": np.array([-1 / 3, np.nan]), "a,b": np.array(["@x", "fine"])}
    assert encode_table(columns, CSV) == b"'=cmd,\"a,b\"\n-0.3333333333333333,'@x\n,fine\n"


def test_a_missing_prediction_keeps_its_line():
    assert encode_table({"p": np.array([np.nan, 2.0])}, CSV, header=False) == b"NA\n2.0\n"


@pytest.mark.parametrize(
    ("media_type", "opened", "read"),
    [(ARROW_STREAM, pa.ipc.open_stream, pl.read_ipc_stream), (ARROW_FILE, pa.ipc.open_file, pl.read_ipc)],
)
def test_arrow_carries_nulls_and_metadata(media_type, opened, read):
    matrix = np.array([[1.5, 2.0], [np.nan, 4.0]])
    body = encode_table({"p": matrix[:, 0], "q": matrix[:, 1]}, media_type, {"warnings": '["é"]', "k": ""})
    table = opened(body).read_all()
    assert table.to_pydict() == read(io.BytesIO(body)).to_dict(as_series=False) == {"p": [1.5, None], "q": [2.0, 4.0]}
    assert table.schema.metadata == {b"warnings": '["é"]'.encode(), b"k": b""}


def test_a_long_array_is_the_same_when_written_in_pieces():
    values = np.arange(2_200_000.0).reshape(2, -1).T
    reply = json.loads(encode_json(Result(values)))
    assert np.array_equal(reply["values"], values)


def test_a_lazy_sequence_and_a_lazy_field_are_written_once_each():
    made = []

    class Lazy(Sequence):
        def __len__(self):
            return 600

        def __getitem__(self, place):
            made.append(place)
            return Result({"key": "\0", "place": place}, 2**70 if place == 300 else None)

    class Late(Result):
        def __init__(self):
            pass

        values = property(lambda _: Lazy())

    reply = json.loads(encode_json({"late": Late(), "long": list(range(1000)), "wide": np.ones((2, 300_000))}))
    assert [each["values"] for each in reply["late"]["values"]] == [{"key": "\0", "place": n} for n in range(600)]
    assert reply["late"]["values"][300]["extra"] == 2**70
    assert made == list(range(600))
    assert reply["long"] == list(range(1000))
    assert reply["wide"] == [[1] * 300_000] * 2
