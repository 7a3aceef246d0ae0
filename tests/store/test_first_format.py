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
from leastwise.schemas.requests import PredictRequest
from leastwise.schemas.stored import ListRequest
from leastwise.store.location import locate
from leastwise.store.models import Models

from tests.store.calls import ROWS, fit, line, slope, update

FOLDER = Path(__file__).with_name("first_format")


def test_a_database_of_the_first_format_serves_and_grows(url, models):
    if isinstance(location := locate(url), Path):
        shutil.copy(FOLDER / "models.db", location)
    else:
        with psycopg.connect(url) as connection:
            connection.execute((FOLDER / "postgresql.sql").read_text())

    assert [(each.name, each.version) for each in models.page(ListRequest()).models] == [("line", 2)]
    assert (slope(models, "line@1"), slope(models, "line")) == (2, 3)
    request = PredictRequest.parse({"model": "groups", "data": {"x": [1, 1], "g": ["a", "b"]}})
    assert OPERATIONS["predict"].run(request, Models("owner", url)).predictions == pytest.approx([2, 12])

    assert update(models, "line", "first-key", **line(4)).version == 2
    assert update(models, "line", **line(6)).n_samples == 3 * ROWS
    assert slope(models, "line@3") == 4
    assert fit(models, store_as="gone").version == 2
