import gzip
import json
import tempfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leastwise.errors import LeastwiseError
from leastwise.web.bodies.forms import split_parts

from tests.web.wire import JSON, LINE, LINE_CSV, refused

CSV = {"Content-Type": "text/csv"}
GZIP = {"Content-Encoding": "gzip"}
UPLOAD = {"file": ("rows.csv", LINE_CSV, "application/octet-stream")}


def test_a_file_takes_its_options_from_the_query(http):
    options = {"formula": "y ~ x", "include": ["fitted", "residuals"], "confidence": 0.9, "na_values": ""}
    reply = http.post("/fit", params=options, content=LINE_CSV, headers=CSV).json()
    assert (reply["fitted"], reply["confidence"]) == ([0.5, 0.5, 3.5, 3.5], 0.9)
    assert reply["residuals"] == [-0.5, 0.5, -0.5, 0.5]


def test_an_upload_takes_its_options_from_fields_and_the_query(http):
    fields = {"formula": "y ~ x", "include": ["fitted", "covariance"], "options": '{"covariance_type": "HC0"}'}
    reply = http.post("/fit?confidence=0.5", files=UPLOAD, data=fields).json()
    assert (reply["coefficients"], reply["confidence"], reply["covariance_type"]) == ([0.5, 1.5], 0.5, "HC0")
    assert {"fitted", "covariance"} <= reply.keys()


def test_a_model_travels_beside_a_file_as_a_field_a_file_or_a_name(http):
    fit = http.post("/fit", files=UPLOAD, data={"formula": "y ~ x", "store_as": "beside-a-file"}).json()
    document = json.dumps(fit["model"], indent=2)
    replies = [
        http.post("/predict", files=UPLOAD, data={"model": document}),
        http.post("/predict", files=UPLOAD | {"model": ("model.json", document)}),
        http.post("/predict", files=UPLOAD, data={"model": "beside-a-file"}),
        http.post("/predict?model=beside-a-file@1", content=LINE_CSV, headers=CSV),
    ]
    assert [reply.json()["predictions"] for reply in replies] == [[0.5, 0.5, 3.5, 3.5]] * 4


def test_a_declared_charset_is_used(http):
    body = LINE_CSV.decode().replace("x", "рост").encode("cp1251")
    reply = http.post("/fit?formula=y~.", content=body, headers={"Content-Type": "text/csv; charset=windows-1251"})
    assert reply.json()["terms"] == ["(Intercept)", "рост"]


@pytest.mark.parametrize("filename", ["rows.csv", None])
def test_a_part_s_charset_is_used_unless_an_option_names_another(http, filename):
    content = LINE_CSV.decode().replace("x", "рост").encode("cp1251")

    def terms(charset, **options):
        files = {"file": (filename, content, f"text/csv; charset={charset}")}
        return http.post("/fit", files=files, data={"formula": "y ~ .", **options}).json()["terms"]

    assert terms("windows-1251") == terms("koi8-r", encoding="cp1251") == ["(Intercept)", "рост"]


def test_a_field_that_is_not_utf8_is_refused_and_not_guessed_at(http):
    reply = http.post("/fit", files=UPLOAD | {"formula": (None, "y ~ рост".encode("cp1251"))})
    assert "not UTF-8" in refused(reply, 422, "invalid_request")


def test_a_large_upload_never_goes_to_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("A file was opened."))
    content = bytes(5 << 20)
    for head in HEAD, HEAD.replace(b'"file"', b'"file"; filename="rows.csv"'):
        assert split_parts(head + content + b"\r\n--edge--\r\n", FORM)[0].content == content


def test_any_body_may_be_gzip(http):
    form = http.build_request("POST", "/fit", files=UPLOAD, data={"formula": "y ~ x"})
    bodies = [
        ("/fit", gzip.compress(json.dumps(LINE).encode()), JSON),
        ("/fit?formula=y~x", gzip.compress(LINE_CSV[:9]) + gzip.compress(LINE_CSV[9:]), CSV),
        ("/fit", gzip.compress(form.read()), {"Content-Type": form.headers["content-type"]}),
    ]
    for path, body, headers in bodies:
        assert http.post(path, content=body, headers=headers | GZIP).json()["coefficients"] == [0.5, 1.5]


@pytest.mark.parametrize("body", [LINE_CSV, gzip.compress(LINE_CSV)[:-5], gzip.compress(LINE_CSV)[:-8] + bytes(8)])
def test_damaged_gzip_is_refused(http, body):
    assert "gzip" in refused(http.post("/fit?formula=y~x", content=body, headers=CSV | GZIP), 400, "invalid_file")


def test_gzip_that_shrinks_a_table_a_hundredfold_is_read_whole(http):
    body = gzip.compress(LINE_CSV + LINE_CSV.removeprefix(b"x,y\n") * 300_000)
    reply = http.post("/fit?formula=y~x", content=body, headers=CSV | GZIP).json()
    assert (reply["n_samples"], reply["coefficients"]) == (4 * 300_001, pytest.approx([0.5, 1.5]))


def test_gzip_without_its_header_is_named(http):
    reply = http.post("/fit", content=gzip.compress(json.dumps(LINE).encode()), headers=JSON)
    assert "gzip" in refused(reply, 400, "invalid_json")


@pytest.mark.parametrize(
    ("headers", "remedy"),
    [
        ({"Content-Type": "application/x-www-form-urlencoded"}, "-H 'Content-Type: application/json'"),
        ({"Content-Type": "application/xml"}, "text/csv"),
        (JSON | {"Content-Encoding": "br"}, "gzip"),
    ],
)
def test_an_unusable_type_gets_the_remedy(http, headers, remedy):
    assert remedy in refused(
        http.post("/fit", content=json.dumps(LINE), headers=headers), 415, "unsupported_media_type"
    )


@pytest.mark.parametrize(
    ("path", "arguments", "words"),
    [
        ("/fit?confidence=0.9", {"json": LINE | {"confidence": 0.8}}, "twice"),
        ("/fit?confidense=0.9", {"json": LINE}, "'confidence'"),
        ("/fit?formula=%ff", {"files": UPLOAD}, "UTF-8"),
        ("/fit?formula=y~x&formula=x~y", {"files": UPLOAD}, "formula"),
        ("/fit", {"files": {"upload": UPLOAD["file"]}}, "-F file=@"),
        ("/fit", {"files": [*UPLOAD.items()] * 2}, "more than one"),
        ("/fit", {"files": {"file": (None, "rows.csv")}, "data": {"formula": "y ~ x"}}, "-F file=@"),
    ],
)
def test_options_are_never_lost(http, path, arguments, words):
    assert words in refused(http.post(path, **arguments), 422, "invalid_request")


def test_a_form_that_is_cut_short_is_refused(http):
    form = http.build_request("POST", "/fit?formula=y~x", files=UPLOAD)
    for body, content_type in (form.read()[:-45], form.headers["content-type"]), (form.read(), "multipart/form-data"):
        refused(http.post(form.url, content=body, headers={"Content-Type": content_type}), 400, "invalid_file")


FORM = "multipart/form-data; boundary=edge"
HEAD = b'--edge\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
NEAR_BOUNDARIES = [b"\r", b"\n", b"\r\n", b"-", b"--", b"\r\n--edg", b"--edge", b"a", b":", b" "]


@given(st.lists(st.lists(st.sampled_from(NEAR_BOUNDARIES)).map(b"".join), min_size=1, max_size=3))
def test_parts_come_back_byte_for_byte(contents):
    contents = [content for content in contents if b"\r\n--edge" not in b"\r\n" + content] or [b""]
    body = b"".join(HEAD + content + b"\r\n" for content in contents) + b"--edge--\r\n"
    assert [part.content for part in split_parts(body, FORM)] == contents


@given(st.lists(st.sampled_from([*NEAR_BOUNDARIES, HEAD, b"\r\n--edge--", b"\xff"])).map(b"".join))
def test_any_form_is_split_or_refused(body):
    with suppress(LeastwiseError):
        assert all(part.content in body for part in split_parts(body, FORM))


def test_an_upload_may_be_a_gzipped_file(http):
    upload = {"file": ("rows.csv.gz", gzip.compress(LINE_CSV), "application/gzip")}
    assert http.post("/fit", files=upload, data={"formula": "y ~ x"}).json()["coefficients"] == [0.5, 1.5]
