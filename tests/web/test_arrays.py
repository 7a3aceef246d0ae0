import pytest
from leastwise.tables.files import File
from leastwise.web.bodies.array_part import unpack

from tests.store.calls import refused


def table(header):
    return File(f"{header}\n1,2,3\n4,5,6\n".encode(), "text/csv")


def test_columns_become_lists_and_matrices():
    assert {name: array.tolist() for name, array in unpack(table("X.0,y,X.1")).items()} == {
        "X": [[1, 3], [4, 6]],
        "y": [2, 5],
    }
    assert unpack(table("X,y.0,sample_weights"))["y"].shape == (2, 1)


@pytest.mark.parametrize("header", ["X.1,X.0,y", "X,X.1,y", "X.0,X.2,y", "X,y,formula", "X,y,sample_weights.0"])
def test_a_column_out_of_place_is_refused(header):
    with refused("invalid_request", "out of place"):
        unpack(table(header))
