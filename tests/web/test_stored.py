import pytest

from tests.store.calls import line


@pytest.fixture(scope="module")
def documents(http):
    return [http.post("/fit", json=line(slope)).json()["model"] for slope in (2, 3)]


def test_a_model_is_put_read_listed_and_deleted(http, documents):
    for version, document in enumerate(documents, start=1):
        expected = {"name": "zz.cycle", "version": version, "model": document}
        assert http.put("/models/zz.cycle", json={"model": document}).json() == expected
        assert http.get("/models/zz.cycle").json() == expected
    assert http.get("/models/zz.cycle?version=1").json() == http.get("/models/zz.cycle@1").json()
    assert http.get("/models/zz.cycle?version=1").json()["model"] == documents[0]
    (listed,) = http.get("/models?after=zz&limit=1").json()["models"]
    assert (listed["name"], listed["first_version"], listed["version"]) == ("zz.cycle", 1, 2)
    assert http.delete("/models/zz.cycle").status_code == 204
    assert http.get("/models/zz.cycle").json()["code"] == "model_not_found"


def test_a_put_is_retried_safely(http, documents):
    def put(document):
        return http.put("/models/retried", json={"model": document}, headers={"Idempotency-Key": "put"})

    assert put(documents[0]).json()["version"] == put(documents[0]).json()["version"] == 1
    assert put(documents[1]).status_code == 409


def test_an_upload_is_the_same_request_under_a_new_multipart_boundary(http):
    def upload(last):
        files = {"file": ("rows.csv", f"x,y\n1,1\n2,3\n3,{last}\n")}
        form = {"formula": "y ~ x", "store_as": "uploaded"}
        return http.post("/fit", files=files, data=form, headers={"Idempotency-Key": "upload"})

    assert upload(2).json()["version"] == upload(2).json()["version"] == 1
    assert upload(4).status_code == 409
    reply = http.post("/predict?model=uploaded", content="x\n2\n", headers={"Content-Type": "text/csv"})
    assert reply.json()["predictions"] == [pytest.approx(2)]


@pytest.mark.parametrize(
    ("method", "path", "body", "code"),
    [
        ("GET", "/models?limit=0", None, "invalid_request"),
        ("GET", "/models?limit=1001", None, "invalid_request"),
        ("GET", "/models?after=%00", None, "invalid_request"),
        ("GET", "/models/kept?version=first", None, "invalid_request"),
        ("GET", f"/models/kept?version={10**30}", None, "model_not_found"),
        ("GET", "/models/a%00b", None, "model_not_found"),
        ("DELETE", "/models/kept?version=1", None, "invalid_request"),
        ("DELETE", "/models/kept@1", None, "invalid_request"),
        ("PUT", "/models/kept", {}, "invalid_request"),
        ("PUT", "/models/kept", {"model": "kept"}, "invalid_model"),
        ("PUT", "/models/kept", {"model": {"format_version": 1}}, "invalid_model"),
    ],
)
def test_a_bad_request_changes_nothing(http, documents, method, path, body, code):
    stored = http.put("/models/kept", json={"model": documents[0]}).json()
    assert http.request(method, path, json=body).json()["code"] == code
    assert http.get("/models/kept").json() == stored
