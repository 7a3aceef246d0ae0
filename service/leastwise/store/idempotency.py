"""What makes two requests the same request."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from leastwise.errors import LeastwiseError
from leastwise.formats.files import File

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
        text = orjson.dumps(request, default=_digested, option=orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS)
        return cls(key, hashlib.sha256(text).hexdigest())


def _digested(value: Any) -> Any:
    if isinstance(value, File):
        return hashlib.sha256(value.content).hexdigest()
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    raise TypeError(type(value))
