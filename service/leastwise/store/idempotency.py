"""What makes two requests the same request."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import LeastwiseError
from leastwise.tables.files import File
from leastwise.tables.records import Records

LONGEST_KEY = 255


@dataclass(frozen=True)
class Ticket:
    """An Idempotency-Key, with the fingerprint of the request that brought it."""

    key: str
    fingerprint: str

    @classmethod
    def of(cls, key: str | None, *request: Any) -> "Ticket | None":
        """The fingerprint is of the parsed request, because a retried upload comes with a new multipart boundary."""
        if key is None:
            return None
        if not (0 < len(key) <= LONGEST_KEY and key.isprintable()):
            detail = f"Idempotency-Key must be 1 to {LONGEST_KEY} printable characters. Send a new UUID, for example."
            raise LeastwiseError("invalid_request", detail, loc=["Idempotency-Key"])
        # The standard library's encoder, because it writes integers of any size and keeps infinity apart from null.
        text = json.dumps(request, default=_digested)
        return cls(key, hashlib.sha256(text.encode()).hexdigest())


def _digested(value: File | Records | NDArray[Any]) -> Any:
    if isinstance(value, File):
        return hashlib.sha256(value.content).hexdigest()
    if isinstance(value, Records):
        return {key: value.column(key) for key in value.keys}
    return value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
