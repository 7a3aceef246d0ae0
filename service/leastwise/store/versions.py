"""A version of a stored model: what identifies it, and the text that is kept."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Self

_TAG_DIGITS = 16


@dataclass(frozen=True)
class Version:
    """Two documents with one digest are the same. `size` is in bytes."""

    name: str
    number: int
    digest: str
    size: int

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    @property
    def etag(self) -> str:
        # The number alone would not do: a restored backup gives numbers out again.
        return f'"{self.number}-{self.digest[:_TAG_DIGITS]}"'


@dataclass(frozen=True)
class DocumentText:
    """A model document as the database holds it."""

    text: str
    digest: str

    @classmethod
    def of(cls, document: dict[str, Any]) -> Self:
        text = json.dumps(document)
        return cls(text, digest_of(text))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
