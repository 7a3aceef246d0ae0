"""`leastwise fit` and `leastwise correlation`."""

import os
from pathlib import Path
from typing import Any

from leastwise.catalog import OPERATIONS
from leastwise.cli.inputs import Inputs
from leastwise.cli.terminal import show, show_json
from leastwise.errors import quote
from leastwise.operations.correlation import correlate
from leastwise.report import summary
from leastwise.report.text import as_text
from leastwise.schemas.options import refusal
from leastwise.schemas.requests import CorrelationRequest, FitRequest
from leastwise.schemas.results import FitResult
from leastwise.tables.chunks import Chunks
from leastwise.tables.columns import Table
from leastwise.tables.json.encoder import encode_json


def fit(inputs: Inputs, options: dict[str, Any], as_json: bool, save: Path | None) -> None:
    if "~" not in options["formula"] and (not inputs.patterns or os.path.exists(options["formula"])):
        raise refusal("formula", "The formula comes last, in quotes, as in: leastwise fit data.csv 'y ~ x1 + x2'.")
    # Parsed first without the data, so that a mistaken option is found before any file is read.
    request = FitRequest.parse({**options, "data": {}})
    if save is not None:
        request.forbid("by", because="fits a model for each group, but --save writes one", remedy="Use --json instead")
        _check_destination(save, inputs.paths)
    with inputs.data(request) as data:
        result = OPERATIONS["fit"].run(FitRequest.parse({**_unjoined(options, data), "data": data}))
    if save is not None and isinstance(result, FitResult):
        _replace(save, encode_json(result.model) + b"\n")
    if as_json:
        show_json(encode_json(result))
    else:
        show(
            as_text(summary.describe_fit(result) if isinstance(result, FitResult) else summary.describe_groups(result))
        )


def correlation(inputs: Inputs, options: dict[str, Any], as_json: bool) -> None:
    with inputs.data(CorrelationRequest.parse({**options, "data": {}})) as data:
        result = correlate(CorrelationRequest.parse({**_unjoined(options, data), "data": data}))
    if as_json:
        show_json(encode_json(result))
    else:
        show(result.summary())


def _unjoined(options: dict[str, Any], data: Table | Chunks) -> dict[str, Any]:
    """`options` with `--columns a,b` as two names, unless one column is called `a,b`."""
    joined = [name for name in ("columns", "given", "by", "cluster") if "," in "".join(options.get(name) or ())]
    known = set((data.first() if isinstance(data, Chunks) else data).names) if joined else set()

    def names(text: str) -> list[str]:
        return [text] if text in known else [part.strip() for part in text.split(",")]

    return options | {option: [name for text in options[option] for name in names(text)] for option in joined}


def _check_destination(path: Path, sources: list[str]) -> None:
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise refusal("save", f"--save can't write {quote(path)}. Name a file in a folder that you may write to.")
    places = ["/dev/stdin" if source == "-" else source for source in sources]
    if path.is_file() and any(os.path.exists(place) and path.samefile(place) for place in places):
        raise refusal("save", f"--save would overwrite {quote(path)}, which holds the data. Name another file.")


def _replace(path: Path, content: bytes) -> None:
    """Write a file so that a full disk or an interruption leaves the earlier model whole."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
