"""A multipart/form-data body as its parts."""

import asyncio
import math
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from leastwise import budget
from leastwise.errors import LeastwiseError
from leastwise.limits import MIB, enforce

_PIECE_BYTES = MIB // 4


@dataclass(frozen=True)
class FormPart:
    name: str
    filename: str | None
    content_type: str
    content: bytes


class _Parser(MultiPartParser):
    """Starlette's parser, made to keep every part in memory as the bytes that were sent, and to note the form's end."""

    spool_max_size = 0  # never on disk, which may be read-only
    has_ended = False

    def on_headers_finished(self) -> None:
        # A list of columns takes a field for each.
        enforce("max_columns", len(self.items) + 1, "The form has at least {} fields", "Send fewer")
        super().on_headers_finished()
        part = self._current_part
        if part.file is None:
            # Starlette would guess the encoding of a part with no file name, which may still be a Parquet file.
            spool = SpooledTemporaryFile(self.spool_max_size)  # noqa: SIM115
            part.file = UploadFile(spool, headers=Headers(raw=part.item_headers))  # type: ignore[arg-type]

    def on_end(self) -> None:
        self.has_ended = True


def split_parts(body: bytes, content_type: str) -> list[FormPart]:
    """For a thread with no event loop, since a large form would hold up the service's."""
    headers = Headers({"Content-Type": content_type})
    parser = _Parser(headers, _pieces(body), max_files=math.inf, max_fields=math.inf)
    try:
        form = asyncio.run(parser.parse())
    except MultiPartException:
        raise _damaged() from None
    if not parser.has_ended:
        raise _damaged()
    return [_part(name, upload) for name, upload in form.multi_items() if isinstance(upload, UploadFile)]


async def _pieces(body: bytes) -> AsyncGenerator[bytes, None]:
    for start in range(0, len(body), _PIECE_BYTES):
        budget.checkpoint()
        yield body[start : start + _PIECE_BYTES]


def _part(name: str, upload: UploadFile) -> FormPart:
    with upload.file as spool:
        # `_file` is documented as the spool's BytesIO. Unlike `read`, its `getvalue` makes no copy.
        content = spool._file.getvalue()  # type: ignore[attr-defined]
    return FormPart(name, upload.filename, upload.content_type or "", content)


def _damaged() -> LeastwiseError:
    detail = (
        "The multipart body is cut short, or does not match the boundary in its Content-Type. "
        "Let your HTTP library write that header."
    )
    return LeastwiseError("invalid_file", detail)
