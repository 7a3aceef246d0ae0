"""`leastwise predict`, which writes each chunk's predictions as it goes."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import orjson

from leastwise.cli.inputs import Files, Inputs
from leastwise.cli.terminal import complain, show_json, write
from leastwise.errors import LeastwiseError, quote
from leastwise.model.document import read_model
from leastwise.model.model import Model
from leastwise.notices import Notice
from leastwise.operations import predict as predicting
from leastwise.report.results import PER_ROW, prediction_table
from leastwise.report.summary import describe_warnings
from leastwise.report.text import printable
from leastwise.schemas.requests import PredictRequest
from leastwise.schemas.results import PredictResult
from leastwise.schemas.stored import Reference
from leastwise.store.models import Models
from leastwise.tables.columns import Table
from leastwise.tables.files import CSV
from leastwise.tables.json.encoder import encode_json
from leastwise.tables.writing import encode_table


def predict(model: str, inputs: Inputs, options: dict[str, Any], as_json: bool) -> None:
    request = PredictRequest.parse({**options, "model": _load(model), "data": {}})
    # A bar would be drawn across the predictions if both went to the screen.
    files = Files(inputs.pieces(request, keep_blank_rows=True), watched=as_json or not sys.stdout.isatty())
    results = _with_all_warnings(files.map(partial(_predict_chunk, request)))
    if as_json:
        _write_json(results, files)
        return
    for number, result in enumerate(results):
        columns = {printable(name): values for name, values in prediction_table(result).items()}
        write(encode_table(columns, CSV, header=not number))
    complain(describe_warnings(result.warnings))


def _load(model: str) -> Model:
    """The model in a file, which may also hold a whole reply from /fit; failing that, the one stored by this name."""
    if not (path := Path(model)).exists():
        try:
            return Models().load([Reference.read(model)])[0]
        except LeastwiseError as error:
            if error.code != "model_not_found":
                raise
            detail = f"There is no file {quote(model)}, and no stored model of that name. Make one with `fit --save`."
            raise LeastwiseError("model_not_found", detail) from None
    try:
        document = orjson.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError:
        detail = f"{quote(model)} is not JSON. Name the model first, as `fit --save` wrote it, and then the data."
        raise LeastwiseError("invalid_model", detail) from None
    return read_model(document.get("model", document) if isinstance(document, dict) else document)


def _predict_chunk(request: PredictRequest, table: Table) -> PredictResult:
    return predicting.predict(request.model_copy(update={"data": table}))


def _with_all_warnings(results: Iterator[PredictResult]) -> Iterator[PredictResult]:
    """Each result with the warnings of all the rows so far, counted from the first file's first row."""
    found: dict[str, Notice] = {}
    start = 0
    for result in results:
        for warning in result.warnings:
            later = warning.shifted(start)
            found[later.code] = found[later.code].joined(later) if later.code in found else later
        start += len(result.predictions)
        yield replace(result, warnings=list(found.values()))


def _write_json(results: Iterator[PredictResult], files: Files) -> None:
    """The reply has its lists one after another, so each waits in a temporary file until the last row is in."""
    with ExitStack() as stack:
        lists: dict[str, IO[bytes]] = {}
        for result in results:
            for name in PER_ROW:
                if (values := getattr(result, name)) is not None:
                    spool = lists[name] = lists.get(name) or stack.enter_context(tempfile.TemporaryFile())
                    spool.write(b"," * bool(spool.tell() and len(values)) + encode_json(values)[1:-1])
        write(b"{")
        for name, spool in lists.items():
            write(b'"%s":[' % name.encode())
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout.buffer)
            write(b"],")
    rest: dict[str, Any] = dict.fromkeys(PER_ROW) | {"reading": files.reading}
    show_json(encode_json(replace(result, **rest))[1:])
