"""Results and errors as the bytes and headers of a reply."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from starlette.types import Scope

from leastwise.errors import LeastwiseError
from leastwise.notices import Notice
from leastwise.report.results import prediction_table
from leastwise.schemas.results import PredictResult
from leastwise.tables.json_output import encode_json
from leastwise.tables.table_output import encode_table
from leastwise.web import logs

JSON = "application/json"
PROBLEM = "application/problem+json"
TABLE_TYPES = ("text/csv", "application/vnd.apache.arrow.stream", "application/vnd.apache.arrow.file")
WARNINGS_HEADER = "Leastwise-Warnings"
# Proxies commonly allow 4 KiB for all of a reply's headers.
_LONGEST_HEADER = 3000
_ADVICE = {401: ((b"www-authenticate", b"Bearer"),), 503: ((b"retry-after", b"2"),)}


@dataclass(slots=True)
class Reply:
    body: bytes
    status: int = 200
    media_type: str = JSON
    headers: tuple[tuple[bytes, bytes], ...] = ()


def problem(error: Exception, scope: Scope) -> Reply:
    """The reply for an error, which is also noted for the request's line in the log."""
    if not isinstance(error, LeastwiseError):
        scope["log"] |= logs.describe(error)
        detail = f"The service failed. Its log has the cause, under the request id {scope['log']['request_id']}."
        error = LeastwiseError("internal_error", detail)
    scope["log"]["code"] = error.code
    # By `json`, which escapes even the half of a surrogate pair that a user's name may hold.
    return Reply(json.dumps(error.problem()).encode(), error.status, PROBLEM, _ADVICE.get(error.status, ()))


def preferred_type(accept: str) -> str:
    """JSON, or the kind of table that an `Accept` header ranks above it."""
    best, chosen = 0.0, JSON
    for entry in accept.lower().replace(" ", "").split(","):
        media_type, *parameters = entry.split(";")
        try:
            quality = next((float(text[2:]) for text in parameters if text.startswith("q=")), 1.0)
        except ValueError:
            continue
        # A wildcard means JSON, but gives way to a type that is named with the same quality.
        quality -= 1e-6 * media_type.endswith("/*")
        if quality > best and media_type in (JSON, "*/*", "application/*", *TABLE_TYPES):
            best, chosen = quality, media_type if media_type in TABLE_TYPES else JSON
    return chosen


def predictions(result: PredictResult, accept: str | None) -> Reply:
    media_type = JSON if accept in (None, "*/*", JSON) else preferred_type(accept or "")
    if media_type == JSON:
        return Reply(encode_json(result))
    body = encode_table(prediction_table(result), media_type, {"warnings": encode_json(result.warnings).decode()})
    return Reply(body, 200, media_type, ((WARNINGS_HEADER.encode(), _warnings_header(result.warnings)),))


def _warnings_header(warnings: list[Notice]) -> bytes:
    """The warnings as JSON in printable ASCII. If they are too long, the parts that hold users' names go first."""
    notices: list[dict[str, Any]] = [asdict(warning) for warning in warnings]
    for left_out in ((), ("columns",), ("columns", "message")):
        kept = [{key: value for key, value in notice.items() if value and key not in left_out} for notice in notices]
        if len(text := json.dumps(kept)) <= _LONGEST_HEADER:
            break
    return text.encode()
