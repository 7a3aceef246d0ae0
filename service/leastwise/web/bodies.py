"""A request's query string and body, in any of the forms that it may take, as one dictionary of options."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl

from python_multipart.multipart import parse_options_header

from leastwise import budget
from leastwise.errors import LeastwiseError, quote
from leastwise.limits import MIB, settings
from leastwise.schemas.options import refusal
from leastwise.tables.files import MEDIA_TYPES, File
from leastwise.tables.json_input import decode_json
from leastwise.web import arrays
from leastwise.web.admission import BYTES_PER_BODY_BYTE
from leastwise.web.multipart import Part, split_parts
from leastwise.web.replies import JSON
from leastwise.web.transfer import check_size

MULTIPART = "multipart/form-data"
_FORM = "application/x-www-form-urlencoded"
_GZIP = ("gzip", "x-gzip")


def media_type_of(content_type: str | None, encoding: str | None, *, takes_files: bool) -> str:
    """The body's type. Both headers are checked here, so that a body that can't be used is never read."""
    if encoding and encoding.lower() not in (*_GZIP, "identity"):
        detail = f"The body is encoded as {quote(encoding)}. Send it plain, or with Content-Encoding: gzip."
        raise LeastwiseError("unsupported_media_type", detail)
    media_type = (content_type or JSON).partition(";")[0].strip().lower()
    if media_type == JSON or media_type.endswith("+json"):
        return JSON
    if media_type == MULTIPART or (takes_files and media_type in MEDIA_TYPES):
        return media_type
    if media_type == _FORM:
        remedy = (
            f"That is curl's default: add -H 'Content-Type: {JSON}' for JSON, or upload a file with -F file=@data.csv"
        )
    else:
        remedy = f"Send one of {', '.join([JSON, *([MULTIPART, *MEDIA_TYPES] if takes_files else [])])}"
    raise LeastwiseError("unsupported_media_type", f"This route does not read {quote(media_type)}. {remedy}.")


def is_gzip(encoding: str | None) -> bool:
    return encoding is not None and encoding.lower() in _GZIP


def inflate(body: bytes, media_type: str) -> bytes:
    inflated = BytesIO()
    try:
        # The trailer gives the size. It may be wrong, so it only tells us to count before keeping anything.
        if int.from_bytes(body[-4:], "little") > settings().max_body_bytes:
            for _ in _inflated_pieces(body):
                pass
        for piece in _inflated_pieces(body):
            budget.claim((inflated.tell() + len(piece)) * BYTES_PER_BODY_BYTE)
            inflated.write(piece)
    except (OSError, EOFError, zlib.error):
        detail = "The body is cut short or is not gzip. Compress it again, or leave out Content-Encoding."
        raise LeastwiseError("invalid_json" if media_type == JSON else "invalid_file", detail) from None
    return inflated.getvalue()


def _inflated_pieces(body: bytes) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=BytesIO(body)) as stream:
        while piece := stream.read(MIB):
            check_size(stream.tell())
            yield piece


def query_options(query: bytes) -> dict[str, Any]:
    try:
        return _gathered(parse_qsl(query.decode(), keep_blank_values=True, errors="strict"))
    except UnicodeDecodeError:
        raise LeastwiseError("invalid_request", "The query string is not UTF-8. Percent-encode it as UTF-8.") from None


def with_body(options: dict[str, Any], body: bytes, media_type: str, content_type: str | None) -> dict[str, Any]:
    """The query string's options, with what the body adds."""
    if media_type == JSON:
        if body.startswith(b"\x1f\x8b"):
            raise LeastwiseError("invalid_json", "The body is gzip. Say so with Content-Encoding: gzip.")
        return _joined(options, decode_json(body)) if options else decode_json(body)
    parameters = parse_options_header(content_type)[1]
    if media_type == MULTIPART:
        return _joined(options, _form_options(split_parts(body, parameters.get(b"boundary", b""))))
    # Many clients say UTF-8 of whatever they send, and the reader tries that first anyway.
    charset = parameters.get(b"charset", b"utf-8").decode("latin-1").lower()
    declared = {"encoding": charset} if media_type.startswith("text/") and charset not in ("utf-8", "utf8") else {}
    return declared | _joined(options, {"data": File(body, media_type)})


def _joined(options: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    for name in more:
        if name in options:
            raise refusal(name[:60], f"The request gives {quote(name)} twice. Send it in one place.")
    return options | more


def _gathered(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A name that is repeated makes a list."""
    lists: dict[str, list[Any]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _form_options(parts: list[Part]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    fields: list[tuple[str, Any]] = []
    for part in parts:
        if part.name == "file":
            if part.filename is None and b"\n" not in bytes(part.content[:MIB]):
                raise refusal("file", "`file` holds one line of text. To upload a file, write -F file=@data.csv.")
            if "data" in options:
                raise refusal("file", "The request has more than one table. Send one, and add others with /update.")
            options["data"] = _file(part)
        elif part.name == "arrays":
            options = _joined(options, arrays.unpack(_file(part)))
        elif part.name == "options":
            options = _joined(options, decode_json(part.content))
        elif part.name in ("model", "models") and bytes(part.content[:64]).lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{":
            fields.append((part.name, decode_json(part.content)))
        else:
            fields.append((part.name, _text(part)))
    return _joined(options, _gathered(fields))


def _file(part: Part) -> File:
    if part.filename and part.filename.lower().endswith(".gz"):
        return File(inflate(bytes(part.content), MULTIPART), "application/octet-stream", part.filename[:-3])
    return File(part.content, part.media_type, part.filename)


def _text(part: Part) -> str:
    # Some clients give every field a file name, but not one with an extension.
    if "." in (part.filename or "") and part.name != "model":
        detail = f"The upload is named {quote(part.name)}. Name it `file`, as in -F file=@data.csv."
        raise refusal(part.name[:60], detail)
    try:
        return str(part.content, "utf-8")
    except UnicodeDecodeError:
        detail = f"The form field {quote(part.name)} is not UTF-8 text. A table goes in the part named `file`."
        raise refusal(part.name[:60], detail) from None
