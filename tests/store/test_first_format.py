"""Every release opens the databases in first_format/, which release 0.1.0 wrote. Never write them again.

They hold synthetic rows from `calls.line`:
- "line": slope 2, then an update by rows of slope 4, with the Idempotency-Key "first-key";
- "gone": one version, then deleted;
- "groups", for the owner "owner": y = 2x, plus 10 where g is "b".
"""

import shutil
from pathlib import Path

import psycopg
import pytest
from leastwise.catalog import OPERATIONS
from leastwise.errors import LeastwiseError
from leastwise.schemas.requests import PredictRequest
from leastwise.schemas.stored import ListRequest
from leastwise.store.location import locate
from leastwise.store.models import Models

from tests.store.calls import ROWS, fit, line, slope, update

FOLDER = Path(__file__).with_name("first_format")


@pytest.fixture(autouse=True)
def restored(url):
    if isinstance(location := locate(url), Path):
        shutil.copy(FOLDER / "models.db", location)
    else:
        with psycopg.connect(url) as connection:
            connection.execute((FOLDER / "postgresql.sql").read_text())


def test_a_database_of_the_first_format_serves_and_grows(url, models):
    assert [(each.name, each.version) for each in models.page(ListRequest()).models] == [("line", 2)]
    assert (slope(models, "line@1"), slope(models, "line")) == (2, 3)
    request = PredictRequest.parse({"model": "groups", "data": {"x": [1, 1], "g": ["a", "b"]}})
    assert OPERATIONS["predict"].run(request, Models("owner", url)).predictions == pytest.approx([2, 12])

    assert update(models, "line", "first-key", **line(4)).version == 2
    assert update(models, "line", **line(6)).n_samples == 3 * ROWS
    assert slope(models, "line@3") == 4
    assert fit(models, store_as="gone").version == 2


def test_a_read_only_one_serves_as_it_is(url):
    if isinstance(location := locate(url), Path):
        # Permissions would not stop root, but SQLite never writes to a file whose header has a later write version.
        with location.open("r+b") as file:
            file.seek(18)
            file.write(b"\x03")
    else:
        with psycopg.connect(url) as connection:
            connection.execute(f'ALTER DATABASE "{connection.info.dbname}" SET default_transaction_read_only = on')
    models = Models(url=url)

    assert (slope(models, "line@1"), slope(models, "line")) == (2, 3)
    with pytest.raises(LeastwiseError) as refused:
        update(models, "line", **line(6))
    assert refused.value.code == "storage_unavailable"
    assert [each.name for each in models.page(ListRequest()).models] == ["line"]
