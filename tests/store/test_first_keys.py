"""A retry may reach a later release than its first try did, and must still be known as the same request.

Release 0.1.0 wrote first_format/keys.db by answering `REQUESTS` in order, each with its name as the Idempotency-Key.
Never write it again, nor change the requests. Their rows are synthetic.
"""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.servers import serving

DATABASE = Path(__file__).with_name("first_format") / "keys.db"


def first_document():
    with closing(sqlite3.connect(f"{DATABASE.with_name('models.db').as_uri()}?mode=ro", uri=True)) as connection:
        [(text,)] = connection.execute("SELECT document FROM leastwise_versions WHERE name = 'groups'")
    return json.loads(text)


def records(count):
    return [{"x": row / 4, "n": row % 7, "g": "abc"[row % 3], "y": row * row % 11} for row in range(count)]


def columns(count):
    return {name: [record[name] for record in records(count)] for name in ("x", "n", "g", "y")}


def matrix(count):
    return {"X": [[record["x"], record["n"]] for record in records(count)], "y": columns(count)["y"]}


def fit(body, **options):
    return {"url": "/fit", "json": body | options | {"store_as": "fitted"}}


CSV = "x,n,g,y\n" + "".join("{x},{n},{g},{y}\n".format(**record) for record in records(12))
FORMULA = {"formula": "y ~ x + g"}
GAPS = [{"x": None, "g": "a", "y": 1}, {"g": "b", "y": 2}, {"x": 1, "g": "c", "y": 3, "flag": True}]

REQUESTS = {
    "list": fit({"X": [1, 2, 3, 4], "y": [3, 5, 7, 10]}),
    '"quoted"': fit({"x": [1, 2, 3, 4], "y": [3, 5, 7, 11]}),
    "long matrix": fit(matrix(3000)),
    "matrix": {"url": "/fit", "json": matrix(12) | {"store_as": "grown"}},
    "matrix options": fit(matrix(12), feature_names=["a", "b"], sample_weights=[1, 2] * 6, confidence=0.9),
    "columns": fit({"data": columns(12)} | FORMULA),
    "long columns": fit({"data": columns(3000)} | FORMULA),
    "records": fit({"data": records(12)} | FORMULA, include=["anova"], hypotheses=["x = 1"]),
    "long records": fit({"data": records(3000)} | FORMULA),
    "records with gaps": fit({"data": records(50) + GAPS} | FORMULA, missing="drop"),
    "clusters": fit({"data": records(30)} | FORMULA, covariance_type="cluster", cluster="n"),
    "csv": {
        "url": "/fit?formula=y~x&store_as=fitted&na_values=-999&confidence=0.9",
        "content": CSV,
        "headers": {"Content-Type": "text/csv"},
    },
    "upload": {"url": "/fit", "files": {"file": ("rows.csv", CSV)}, "data": FORMULA | {"store_as": "fitted"}},
    "gzip upload": {
        "url": "/fit",
        "files": {"file": ("rows.csv.gz", gzip.compress(CSV.encode()))},
        "data": {"options": json.dumps(FORMULA | {"store_as": "fitted"})},
    },
    "arrays": {
        "url": "/fit",
        "files": {"arrays": ("arrays.csv", "X.0,X.1,y\n1,0,3\n2,1,5\n3,0,7\n4,2,10\n5,1,9\n")},
        "data": {"store_as": "fitted"},
    },
    "update": {"url": "/update", "json": matrix(3) | {"model": "grown"}},
    "pinned update": {"url": "/update", "json": matrix(4) | {"model": "grown@2"}},
    "merge": {"url": "/merge", "json": {"models": ["grown@1", "grown"], "store_as": "merged"}},
    "put": {"method": "PUT", "url": "/models/put", "json": {"model": first_document()}},
}


def send(server, name, key):
    request = {"method": "POST", "headers": {}} | REQUESTS[name]
    request["headers"] = request["headers"] | {"Idempotency-Key": key}
    return server.http.request(**request)


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    copy = shutil.copy(DATABASE, tmp_path_factory.mktemp("upgraded"))
    with serving(database_url=f"sqlite:///{copy}") as server:
        yield server


@pytest.mark.parametrize("name", REQUESTS)
def test_a_key_of_the_first_release_still_matches_its_request(upgraded, name):
    before = upgraded.http.get("/models").json()
    bare = name.strip('"')
    for key in (bare, f'"{bare}"'):
        reply = send(upgraded, name, key)
        assert reply.headers.get("Idempotent-Replayed") == "true", reply.text
    assert upgraded.http.get("/models").json() == before
