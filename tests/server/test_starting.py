"""What would fail every request stops the start instead."""

import os
import subprocess
import sys

import pytest
from sqlalchemy import make_url

from tests.servers import COMMAND, serving
from tests.store.postgres import running_postgres
from tests.web.wire import LINE, refused


def refusal(*arguments, command=COMMAND, **settings):
    """All that a service prints as it refuses to start."""
    environment = os.environ | {f"LEASTWISE_{name.upper()}": value for name, value in settings.items()}
    run = subprocess.run(
        [*command, "serve", "--port", "0", *arguments], env=environment, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 2
    assert "Traceback" not in run.stderr
    assert "private" not in run.stdout + run.stderr
    return run.stderr


@pytest.mark.parametrize("name", ["max_body_bytes", "api_keys", "database_url"])
def test_a_bad_setting_is_named(name):
    assert f"LEASTWISE_{name.upper()}" in refusal(**{name: "private"})


@pytest.mark.parametrize("path", ["stats", "//host", "/a b", "/a/../b", '/"><', "/é"])
def test_a_bad_root_path_is_named(path):
    assert "--root-path" in refusal("--root-path", path)


def test_a_postgresql_database_that_can_not_be_used_is_named_with_the_cause():
    without_driver = [sys.executable, "-c", f"import sys; sys.modules['psycopg'] = None; {COMMAND[-1]}"]
    with running_postgres() as postgres:

        def url(**changes):
            return make_url(postgres.url).set(**changes).render_as_string(hide_password=False)

        assert 'database "mistyped" does not exist' in refusal("--workers", "2", database_url=url(database="mistyped"))
        assert "password authentication failed" in refusal(database_url=url(password="private"))
        assert "`postgres` extra" in refusal(command=without_driver, database_url=url())
        postgres.crash()
        assert "LEASTWISE_DATABASE_URL can't be used: connection failed" in refusal(database_url=url())


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "models.db").write_bytes(b"junk" * 1000)
    assert "file is not a database" in refusal(database_url=f"sqlite:///{tmp_path}/models.db")


def test_with_nowhere_to_make_its_file_it_warns_and_serves_what_stores_nothing(tmp_path):
    (tmp_path / "file").touch()
    with serving(database_url=f"sqlite:///{tmp_path}/file/models.db") as server:
        assert server.http.post("/fit", json=LINE).is_success
        refused(server.http.post("/fit", json=LINE | {"store_as": "line"}), 503, "storage_unavailable")
        assert "No model can be stored" in server.lines()[0]["message"]
