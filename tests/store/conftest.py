import os

import pytest
from leastwise.store.models import Models

from tests.store.postgres import empty_database, running_postgres


@pytest.fixture(scope="session")
def postgres_url():
    if url := os.environ.get("TEST_POSTGRES_URL"):
        yield url
    else:
        with running_postgres() as postgres:
            yield postgres.url


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/models.db"
    else:
        with empty_database(request.getfixturevalue("postgres_url")) as url:
            yield url


@pytest.fixture
def models(url):
    return Models(url=url)
