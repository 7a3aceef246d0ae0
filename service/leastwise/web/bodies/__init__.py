"""A request's query string and body, in any of the forms that it may take, as one dictionary of options."""

from collections.abc import AsyncIterator, Iterable
from typing import Any
from urllib.parse import parse_qsl

from python_multipart.multipart import parse_options_header
from starlette.types import Scope

from leastwise.errors import LeastwiseError, quote
from leastwise.limits import MIB
from leastwise.schemas.options import refusal
from leastwise.tables.files import JSON, MEDIA_TYPES, File
from leastwise.tables.json.decoder import decode_json
from leastwise.web.bodies import array_part
from leastwise.web.bodies.compression import inflate
from leastwise.web.bodies.forms import FormPart, split_parts
from leastwise.web.server import heap

MULTIPART = "multipart/form-data"
_URL_ENCODED = "application/x-www-form-urlencoded"
_GZIP = ("gzip", "x-gzip")
_GZIP_SIGNATURE = b"\x1f\x8b"
_BYTE_ORDER_MARK_AND_SPACES = b"\xef\xbb\xbf \t\r\n"
# From this length, a body is written into one buffer as it arrives. To join its pieces would touch twice the memory.
_LARGE_BODY = 16 * MIB


def declared_length(scope: Scope) -> int | None:
    """The length that the headers give the body, or None if it comes in chunks."""
    for name, value in scope["headers"]:
        if name == b"content-length":
            return int(value)
        if name == b"transfer-encoding":
            return None
    return 0


async def gather(stream: AsyncIterator[bytes], length: int | None) -> bytes:
    """A body's pieces as one."""
    pieces, arrived = [], 0
    async for piece in stream:
        pieces.append(piece)
        arrived += len(piece)
        # Not before some of it has come, since even an empty buffer takes a huge page.
        if length and length >= _LARGE_BODY and arrived >= MIB:
            buffer = heap.blank(length)
            buffer.writelines(pieces)
            async for later in stream:
                buffer.write(later)
            buffer.truncate()
            return buffer.getvalue()
    return b"".join(pieces)


class BodyFormat:
    """What the headers say of a body. They are checked at once, so that a body that can't be used is never read."""

    def __init__(self, content_type: str | None, encoding: str | None, *, takes_rows: bool) -> None:
        if encoding and encoding.lower() not in (*_GZIP, "identity"):
            detail = f"The body is encoded as {quote(encoding)}. Send it plain, or with Content-Encoding: gzip."
            raise LeastwiseError("unsupported_media_type", detail)
        self.is_gzip = encoding is not None and encoding.lower() in _GZIP
        self.content_type = content_type or JSON
        self.media_type = _media_type(self.content_type)
        if self.media_type.endswith("+json"):
            self.media_type = JSON
        elif self.media_type not in (JSON, MULTIPART) and not (takes_rows and self.media_type in MEDIA_TYPES):
            raise _unsupported(self.media_type, takes_rows=takes_rows)

    @property
    def is_plain_json(self) -> bool:
        return self.media_type == JSON and not self.is_gzip


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _unsupported(media_type: str, *, takes_rows: bool) -> LeastwiseError:
    if media_type == _URL_ENCODED:
        remedy = (
            f"That is curl's default: add -H 'Content-Type: {JSON}' for JSON, or upload a file with -F file=@data.csv"
        )
    elif takes_rows:
        remedy = f"Send one of {', '.join([JSON, MULTIPART, *MEDIA_TYPES])}"
    else:
        remedy = f"Send one of {JSON}"
    return LeastwiseError("unsupported_media_type", f"This route does not read {quote(media_type)}. {remedy}.")


def query_options(query: bytes) -> dict[str, Any]:
    if not query:
        return {}
    try:
        return _gathered(parse_qsl(query.decode(), keep_blank_values=True, errors="strict"))
    except UnicodeDecodeError:
        raise LeastwiseError("invalid_request", "The query string is not UTF-8. Percent-encode it as UTF-8.") from None


def with_body(options: dict[str, Any], body: bytes, body_format: BodyFormat) -> dict[str, Any]:
    """The query string's options, with what the body adds."""
    media_type = body_format.media_type
    if body_format.is_gzip:
        body = inflate(body, "invalid_json" if media_type == JSON else "invalid_file")
    if media_type == MULTIPART:
        return _with_form(options, split_parts(body, body_format.content_type))
    if media_type != JSON:
        return _charset_option(body_format.content_type) | _joined(options, {"data": File(body, media_type)})
    if body.startswith(_GZIP_SIGNATURE):
        raise LeastwiseError("invalid_json", "The body is gzip. Say so with Content-Encoding: gzip.")
    return _joined(options, decode_json(body))


def _charset_option(content_type: str) -> dict[str, Any]:
    """A text file's declared charset, as the default for `encoding`."""
    charset = parse_options_header(content_type)[1].get(b"charset", b"utf-8").decode("latin-1").lower()
    # Many clients say UTF-8 of whatever they send, and the reader tries that first anyway.
    if charset in ("utf-8", "utf8") or not _media_type(content_type).startswith("text/"):
        return {}
    return {"encoding": charset}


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


def _with_form(query: dict[str, Any], parts: list[FormPart]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    fields: list[tuple[str, Any]] = []
    for part in parts:
        if part.name == "file":
            if part.filename is None and b"\n" not in part.content:
                raise refusal("file", "`file` holds one line of text. To upload a file, write -F file=@data.csv.")
            if "data" in options:
                raise refusal("file", "The request has more than one table. Send one, and add others with /update.")
            options["data"] = _file(part)
            defaults = _charset_option(part.content_type)
        elif part.name == "arrays":
            options = _joined(options, array_part.unpack(_file(part)))
        elif part.name == "options":
            options = _joined(options, decode_json(part.content))
        elif part.name in ("model", "models") and part.content.lstrip(_BYTE_ORDER_MARK_AND_SPACES).startswith(b"{"):
            fields.append((part.name, decode_json(part.content)))
        else:
            fields.append((part.name, _text(part)))
    return defaults | _joined(query, _joined(options, _gathered(fields)))


def _file(part: FormPart) -> File:
    if part.filename and part.filename.lower().endswith(".gz"):
        return File(inflate(part.content, "invalid_file"), "application/octet-stream", part.filename[: -len(".gz")])
    return File(part.content, _media_type(part.content_type), part.filename)


def _text(part: FormPart) -> str:
    # Some clients give every field a file name, but not one with an extension.
    if "." in (part.filename or "") and part.name != "model":
        detail = f"The upload is named {quote(part.name)}. Name it `file`, as in -F file=@data.csv."
        raise refusal(part.name[:60], detail)
    try:
        return part.content.decode()
    except UnicodeDecodeError:
        detail = f"The form field {quote(part.name)} is not UTF-8 text. A table goes in the part named `file`."
        raise refusal(part.name[:60], detail) from None
