"""If-Match and If-None-Match on a stored model, as RFC 9110 defines them in section 13."""

import re
from dataclasses import dataclass
from typing import Self

from leastwise.errors import LeastwiseError
from leastwise.store.versions import Version

_ANY = "*"
_WEAK = "W/"
_TAG = re.compile(r'(?:W/)?"[^"\s]*"')


class NotModified(Exception):
    """The reader already has the version that it asks for."""


@dataclass(frozen=True)
class Preconditions:
    """The tags in each header, or None for a header that was not sent."""

    match: list[str] | None = None
    none_match: list[str] | None = None

    @classmethod
    def read(cls, if_match: str | None, if_none_match: str | None) -> Self:
        return cls(_tags("If-Match", if_match), _tags("If-None-Match", if_none_match))

    def __bool__(self) -> bool:
        return self.match is not None or self.none_match is not None

    def check_read(self, found: Version) -> None:
        self._check_match(found.name, found)
        if self._excludes(found):
            raise NotModified

    def check_write(self, name: str, latest: Version | None) -> None:
        """`latest` is None where the name holds no model."""
        self._check_match(name, latest)
        if latest and self._excludes(latest):
            detail = (
                f"{latest} is stored, and If-None-Match rules it out, so nothing was changed. "
                "Use another name, or read the model and send its ETag in If-Match."
            )
            raise LeastwiseError("precondition_failed", detail, loc=["If-None-Match"])

    def _check_match(self, name: str, found: Version | None) -> None:
        if self.match is None:
            return
        if found is None:
            detail = f"If-Match needs a stored model {name!r}, and there is none. Leave the header out to store one."
            raise LeastwiseError("precondition_failed", detail, loc=["If-Match"])
        if _ANY not in self.match and found.etag not in self.match:
            detail = (
                f"If-Match does not have the ETag of {found}, so nothing was changed. "
                "Read the model again, and decide whether the request still applies."
            )
            raise LeastwiseError("precondition_failed", detail, loc=["If-Match"])

    def _excludes(self, found: Version) -> bool:
        # Here, but not in If-Match, a tag that a proxy has marked as weak still counts.
        return any(tag in (_ANY, found.etag, _WEAK + found.etag) for tag in self.none_match or [])


def _tags(header: str, value: str | None) -> list[str] | None:
    if value is None:
        return None
    if value.strip() == _ANY:
        return [_ANY]
    tags = _TAG.findall(value)
    # To pass over a header that can't be read would allow the very write that it was sent to prevent.
    if not tags or _TAG.sub("", value).strip(", \t"):
        detail = f"{header} must be * or a list of ETags. Send an ETag as it came, with its double quotes."
        raise LeastwiseError("invalid_request", detail, loc=[header])
    return tags
