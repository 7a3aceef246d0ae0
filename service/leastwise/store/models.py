"""One owner's stored models."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from leastwise import budget
from leastwise.errors import LeastwiseError
from leastwise.limits import settings
from leastwise.model.document import read_model
from leastwise.model.model import Model
from leastwise.schemas.results import FitResult
from leastwise.schemas.stored import ListRequest, ModelPage, Reference, StoredModel
from leastwise.store.cache import Cache, Loaded, Stamp, Watch
from leastwise.store.errors import not_found, since_deleted, superseded
from leastwise.store.idempotency import Ticket
from leastwise.store.location import locate

if TYPE_CHECKING:
    from leastwise.store.database import Database
    from leastwise.store.records import Records

Saved = TypeVar("Saved", bound=FitResult | StoredModel)

_COPIES = 4  # of a document in memory while it is read


class _Store:
    """What all owners share of one database. SQLAlchemy is slow to import, so that waits for the first query."""

    def __init__(self, url: str | None) -> None:
        self.location = locate(url)
        self.cache = Cache()
        self._watch = Watch(self.location) if isinstance(self.location, Path) else None

    @cached_property
    def database(self) -> "Database":
        from leastwise.store.database import Database

        return Database(self.location)

    def stamp(self) -> Stamp | None:
        return self._watch.stamp() if self._watch else None

    def is_unborn(self) -> bool:
        """Whether this is a SQLite file that no write has created yet. Reading does not create it."""
        try:
            return isinstance(self.location, Path) and not self.location.exists()
        except OSError:
            return False  # The query will fail too, and report why.


_store = cache(_Store)
if hasattr(os, "register_at_fork"):
    # Neither database's connections survive a fork.
    os.register_at_fork(after_in_child=_store.cache_clear)


class Models:
    """The models of `owner` at `url`, by default LEASTWISE_DATABASE_URL. Where there are no keys the owner is ""."""

    def __init__(self, owner: str = "", url: str | None = None) -> None:
        self._owner = owner
        configured = settings().database_url
        self._url = url or (configured.get_secret_value() if configured else None)

    @property
    def _store(self) -> _Store:
        return _store(self._url)

    def page(self, request: ListRequest) -> ModelPage:
        if self._store.is_unborn():
            return ModelPage([])
        with self._records() as records:
            found = records.listing(request.after or "", request.limit + 1)
        shown = found[: request.limit]
        return ModelPage(shown, shown[-1].name if len(found) > len(shown) else None)

    def get(self, reference: Reference) -> StoredModel:
        with self._records(wanted=reference) as records:
            found = records.find(reference)
            budget.claim(_COPIES * found.size)
            return StoredModel(found.name, found.version, records.document(found))

    def put(self, name: str, document: dict[str, Any], idempotency: str | None = None) -> StoredModel:
        """Store a document as the name's next version."""
        name = Reference.parse({"name": name}).name
        read_model(document)
        ticket = Ticket.of(idempotency, "put", name, document)
        return self.save(name, [], lambda _: StoredModel(name, 0, document), ticket)

    def delete(self, reference: Reference) -> None:
        """Delete every version of a name."""
        if reference.version is not None:
            detail = f"A model is deleted with all its versions. To do that, name it as {reference.name!r}."
            raise LeastwiseError("invalid_request", detail, loc=["version"])
        with self._records(wanted=reference, write=True) as records:
            records.delete(reference.name)

    def cached(self, reference: str) -> Model | None:
        """The model, if it is in memory and known to be current. Never waits."""
        store = self._store
        loaded = store.cache.get(self._owner, reference)
        return loaded.model if loaded and loaded.stamp and loaded.stamp == store.stamp() else None

    def load(self, references: Sequence[Reference]) -> list[Model]:
        return [loaded.model for loaded in self._load(references)]

    def save(
        self,
        name: str,
        inputs: Sequence[Reference],
        build: Callable[[list[Model]], Saved],
        ticket: Ticket | None = None,
        follows: Reference | None = None,
    ) -> Saved:
        """Store what `build` makes of the stored `inputs` as the name's next version, once for each ticket.

        `follows` is a version of the name that must still be its latest.
        """
        if ticket and not self._store.is_unborn():
            with self._records() as records:
                receipt = records.receipt(ticket.key, ticket.fingerprint)
            if receipt:
                return self._replay(name, build, *receipt)
        # The work is done before the lock is taken, and again under it only if an input has changed meanwhile.
        loaded = self._load(inputs)
        result = build([each.model for each in loaded])
        with self._records(write=True) as records:
            head = records.lock(name)
            receipt = records.receipt(ticket.key, ticket.fingerprint) if ticket else None
            if receipt is None:
                current = self._fetch(records, inputs, None)
                if follows and follows.version != head.version:
                    raise superseded(follows, head.version)
                if [each.found for each in current] != [each.found for each in loaded]:
                    result = build([each.model for each in current])
                version = records.append(head, result.model)
                if ticket:
                    records.add_receipt(ticket.key, ticket.fingerprint, version, [each.found for each in current])
        return self._replay(name, build, *receipt) if receipt else _named(result, name, version)

    def _replay(self, name: str, build: Callable[[list[Model]], Saved], version: int, inputs: list[str]) -> Saved:
        """The first reply again. It is rebuilt from the same versions, since a stored reply could hold users' rows."""
        try:
            stored = self.get(Reference(name=name, version=version))
            models = self.load([Reference.read(text) for text in inputs])
        except LeastwiseError as error:
            raise (since_deleted() if error.code == "model_not_found" else error) from None
        return _named(build(models), name, version, model=stored.model)

    def _load(self, references: Sequence[Reference]) -> list[Loaded]:
        if not references:
            return []
        stamp = self._store.stamp()
        with self._records(wanted=references[0]) as records:
            return self._fetch(records, references, stamp)

    def _fetch(self, records: "Records", references: Sequence[Reference], stamp: Stamp | None) -> list[Loaded]:
        versions = [records.find(reference) for reference in references]
        budget.claim(_COPIES * sum(found.size for found in versions))
        fetched = []
        for reference, found in zip(map(str, references), versions, strict=True):
            known = self._store.cache.get(self._owner, reference)
            model = known.model if known and known.found == found else read_model(records.document(found))
            fetched.append(Loaded(found, model, stamp))
            self._store.cache.put(self._owner, reference, fetched[-1])
        return fetched

    @contextmanager
    def _records(self, wanted: Reference | None = None, write: bool = False) -> Iterator["Records"]:
        if wanted and self._store.is_unborn():
            raise not_found(wanted)
        from leastwise.store.records import Records

        database = self._store.database
        with database.writing() if write else database.reading() as connection:
            yield Records(connection, self._owner)


def _named(result: Saved, name: str, version: int, **fields: Any) -> Saved:
    return dataclasses.replace(result, name=name, version=version, **fields)
