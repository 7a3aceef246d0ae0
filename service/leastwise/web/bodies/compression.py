"""Bodies and uploads in gzip, and the limit on a body's size, which holds after gzip too."""

from collections.abc import Iterator
from io import BytesIO

from isal import igzip, isal_zlib

from leastwise import budget, costs
from leastwise.errors import Code, LeastwiseError
from leastwise.limits import MIB, over_limit, settings

# Tables seldom shrink by more. What does is measured before it is kept, since a bomb would fill the memory first.
_USUAL_RATIO = 20


def check_size(size: int) -> None:
    if size > settings().max_body_bytes:
        raise over_limit("max_body_bytes", size, "The body has at least {} bytes", "Send it in batches with /update")


def inflate(compressed: bytes, code: Code) -> bytes:
    """`code` is that of the error for damaged gzip."""
    source, inflated = _Compressed(compressed), BytesIO()
    is_measured = False
    try:
        for piece in _pieces(source):
            inflated.write(piece)
            if not is_measured and inflated.tell() > _USUAL_RATIO * source.tell():
                size = sum(map(len, _pieces(_Compressed(compressed))))
                budget.reserve(costs.body(size))
                is_measured = True
            elif not is_measured:
                budget.reserve(costs.body(inflated.tell()))
    except (OSError, EOFError, isal_zlib.error):  # type: ignore[misc]
        detail = "The body is cut short or is not gzip. Compress it again, or leave out Content-Encoding."
        raise LeastwiseError(code, detail) from None
    return inflated.getvalue()


def _pieces(source: BytesIO) -> Iterator[bytes]:
    size = 0
    with igzip.GzipFile(fileobj=source) as stream:  # type: ignore[no-untyped-call]
        while piece := stream.read(MIB):
            size += len(piece)
            check_size(size)
            budget.checkpoint()
            yield piece


class _Compressed(BytesIO):
    """Compressed bytes, whose reading can be stopped even while they yield nothing, as empty members do."""

    def readinto(self, buffer: memoryview, /) -> int:  # type: ignore[override]
        budget.checkpoint()
        return super().readinto(buffer)
