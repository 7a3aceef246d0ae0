"""Requests and results about stored models."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from leastwise.errors import LeastwiseError, quote
from leastwise.schemas.options import OBJECT, ModelName, Options


class Reference(Options):
    """A stored model: one of its versions, or whichever is the latest."""

    name: ModelName
    version: int | None = Field(None, ge=1, lt=2**63)

    @classmethod
    def read(cls, text: str, version: int | None = None) -> "Reference":
        """From `name` or `name@version`, or from a name with its `version` given apart."""
        text = f"{text}" if version is None else f"{text}@{version}"
        if text.lstrip().startswith("{"):
            detail = "The model is a string that holds JSON. Send the document itself, as an object."
            raise LeastwiseError("invalid_model", detail, loc=["model"])
        name, pinned, number = text.partition("@")
        try:
            return cls.parse({"name": name, "version": number if pinned else None})
        except LeastwiseError:
            detail = f'No model can be called {quote(text)}. Write "name", or "name@version" with a version from 1.'
            raise LeastwiseError("model_not_found", detail) from None

    def __str__(self) -> str:
        return self.name if self.version is None else f"{self.name}@{self.version}"


class ListRequest(Options):
    limit: int = Field(100, ge=1, le=1000, description="The most models on a page")
    after: ModelName | None = Field(None, description="The `next` of the page before")


class GetRequest(Options):
    version: int | None = Field(None, ge=1, description="The version; by default the latest")


class PutRequest(Options):
    model: Annotated[Any, WithJsonSchema(OBJECT)] = Field(description="A model document")


class DeleteRequest(Options):
    pass


@dataclass(frozen=True)
class StoredModel:
    """One version of a stored model."""

    name: str
    version: int
    model: dict[str, Any]


@dataclass(frozen=True)
class ListedModel:
    """A name, which holds each version from `first_version` to `version`. `updated_at` is in UTC, as ISO 8601."""

    name: str
    version: int
    first_version: int
    updated_at: str


@dataclass(frozen=True)
class ModelPage:
    """Models in the order of their names. If there are more, `next` is the `after` that gets them."""

    models: list[ListedModel]
    next: str | None = None
