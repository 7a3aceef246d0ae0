"""A text file's bytes as UTF-8, and its lines."""

import codecs
import mmap

from leastwise.budget import claim
from leastwise.errors import LeastwiseError, quote

Content = bytes | bytearray | memoryview | mmap.mmap

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Python counts these as encodings, but they are no file's, and some take quadratic time.
_NOT_CHARSETS = frozenset({"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined"})


def as_utf8(content: Content, encoding: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it had: the given one, UTF-16 by its mark, UTF-8, or else Windows' own."""
    raw = bytes(content)
    if encoding is None and raw.isascii():
        return raw, "utf-8"
    claim(5 * len(raw))
    for name in [charset(encoding)] if encoding else ["utf-16"] if raw.startswith(UTF16_MARKS) else ["utf-8", "cp1252"]:
        try:
            text = raw.decode(name)
            return raw if name == "utf-8" else text.encode(), name
        except UnicodeError as error:
            line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
    raise LeastwiseError(
        "invalid_file", f"Line {line:,} is not {name} text. Set `encoding`, or save the file as UTF-8."
    )


def charset(encoding: str) -> str:
    try:
        if (name := codecs.lookup(encoding).name) not in _NOT_CHARSETS and "a".encode(name):
            return name
    except (LookupError, ValueError):
        pass
    detail = f"There is no encoding {quote(encoding)}. Name one such as utf-8, cp1252, cp1250 or shift_jis."
    raise LeastwiseError("invalid_request", detail, loc=["encoding"])


def has_bare_returns(text: bytes) -> bool:
    """Excel for the Mac ends a line with a bare carriage return."""
    head = text[: 1 << 16]
    return head.count(b"\r") > 2 * head.count(b"\n")


def after_lines(text: bytes, count: int) -> int:
    position = 0
    for _ in range(count):
        position = text.find(b"\n", position) + 1 or len(text)
    return position


def with_newlines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if has_bare_returns(text) else text
