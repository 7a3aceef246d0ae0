"""How a data route is declared, and what its handler is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from starlette.types import Scope

from leastwise.errors import quote
from leastwise.schemas.options import Options, refusal
from leastwise.schemas.requests import DataRequest
from leastwise.store.models import Models
from leastwise.web import bodies
from leastwise.web.access import Access
from leastwise.web.admission import Lane


@dataclass(frozen=True)
class Endpoint:
    """A route, with what OpenAPI says of it. `handle` returns a result for JSON, a `Reply`, or `None` for no body.

    `request` is read from the query string and, for POST and PUT, from the body. A `threaded` route uses the database.
    """

    method: str
    path: str
    handle: Callable[["Call"], Any]
    name: str
    summary: str
    request: type[Options] | None = None
    result: Any = None
    example: dict[str, Any] = field(default_factory=dict)
    status: int = 200
    threaded: bool = False

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT")

    @property
    def takes_files(self) -> bool:
        return self.request is not None and issubclass(self.request, DataRequest)


class Move(BaseException):
    """Stops work that is in the wrong lane, to begin it again in `lane`. It comes before any side effect."""

    def __init__(self, lane: Lane) -> None:
        self.lane = lane


class Call:
    """One request, as its handler sees it."""

    __slots__ = ("_access", "_headers", "body", "endpoint", "lane", "media_type", "request", "scope")

    def __init__(self, endpoint: Endpoint, scope: Scope, access: Access) -> None:
        self.endpoint, self.scope, self._access = endpoint, scope, access
        self._headers: dict[bytes, bytes] = dict(scope["headers"])
        self.lane = Lane.LOOP
        self.body = b""
        self.media_type: str | None = None
        self.request: Any = None

    @property
    def params(self) -> dict[str, str]:
        return dict(self.scope["path_params"])

    def header(self, name: str) -> str | None:
        value = self._headers.get(name.encode())
        return None if value is None else value.decode("latin-1")

    def models(self) -> Models:
        """The caller's stored models."""
        return self._access.models(self.scope)

    def leave_loop(self) -> None:
        """Make sure that the handler runs where it may wait for the database. This may begin it again."""
        if self.lane in (Lane.LOOP, Lane.LIGHT):
            raise Move(Lane.STORAGE)

    def parse(self) -> None:
        """Turn the body into `request`, once, and let go of it."""
        if self.request is not None:
            return
        options = bodies.query_options(query) if (query := self.scope["query_string"]) else {}
        if self.media_type:
            compressed = bodies.is_gzip(self.header("content-encoding"))
            body = bodies.inflate(self.body, self.media_type) if compressed else self.body
            options = bodies.with_body(options, body, self.media_type, self.header("content-type"))
        if self.endpoint.request:
            self.request, self.body = self.endpoint.request.parse(options), b""
        elif options:
            raise refusal(name := next(iter(options))[:60], f"This route takes no options. Leave out {quote(name)}.")
