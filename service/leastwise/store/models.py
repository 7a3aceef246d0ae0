"""One owner's stored models."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from leastwise import budget, costs
from leastwise.errors import LeastwiseError
from leastwise.limits import settings
from leastwise.model.document import read_model
from leastwise.model.model import Model
from leastwise.schemas.results import FitResult
from leastwise.schemas.stored import ListRequest, ModelPage, Reference, StoredModel
from leastwise.store.backing import Backing, backing_of
from leastwise.store.cache import CachedModel
from leastwise.store.conditions import Preconditions
from leastwise.store.idempotency import IdempotencyKey, Receipt
from leastwise.store.refusals import not_found, since_deleted, superseded
from leastwise.store.turns import Turn
from leastwise.store.versions import DocumentText, Version

Saved = TypeVar("Saved", bound=FitResult | StoredModel)


@dataclass(frozen=True)
class _Draft(Generic[Saved]):
    """A result that is ready to store, with the versions that it was made from and the time that it took."""

    result: Saved
    document: DocumentText
    inputs: list[Version]
    seconds: float


class Models:
    """The models of `owner` at `url`, by default LEASTWISE_DATABASE_URL. Where there are no keys the owner is "".

    The service makes one for each request. Its `preconditions` bind `get`, `put`, `save` and `delete`. Afterwards,
    `etag` is that of the version that was got or stored, and `replayed` says that an earlier request had stored it.
    """

    def __init__(self, owner: str = "", url: str | None = None) -> None:
        self._owner = owner
        configured = settings().database_url
        self._url = url or (configured.get_secret_value() if configured else None)
        self.preconditions = Preconditions()
        self.etag: str | None = None
        self.replayed = False

    @property
    def _backing(self) -> Backing:
        return backing_of(self._url)

    def page(self, request: ListRequest) -> ModelPage:
        if self._backing.awaits_first_write():
            return ModelPage([])
        with self._backing.reading(self._owner) as queries:
            found = queries.listing(request.after or "", request.limit + 1)
        if len(found) <= request.limit:
            return ModelPage(found)
        shown = found[: request.limit]
        return ModelPage(shown, next=shown[-1].name)

    def get(self, reference: Reference) -> StoredModel:
        return self._get(reference, self.preconditions)

    def put(self, name: str, document: dict[str, Any], idempotency: str | None = None) -> StoredModel:
        """Store a document as the name's next version."""
        name = Reference.parse({"name": name}).name
        read_model(document)
        key = IdempotencyKey.of(idempotency, "put", name, document)
        return self.save(name, [], lambda _: StoredModel(name, 0, document), key)

    def delete(self, reference: Reference) -> None:
        """Delete every version of a name."""
        if reference.version is not None:
            detail = f"A model is deleted with all its versions. To do that, name it as {reference.name!r}."
            raise LeastwiseError("invalid_request", detail, loc=["version"])
        self._require_database(reference)
        with self._backing.writing(self._owner) as queries:
            queries.lock(reference.name)
            self.preconditions.check_write(reference.name, queries.find(reference))
            queries.delete(reference.name)
        self._backing.cache.forget_all_versions(self._owner, reference.name)

    def cached(self, reference: str) -> Model | None:
        """The model, if it is in memory and known to be current. Never waits."""
        backing = self._backing
        entry = backing.cache.get(self._owner, reference)
        if entry is None or entry.stamp is None or entry.stamp != backing.stamp():
            return None
        entry.confirmed_at = time.monotonic()
        return entry.model

    def load(self, references: Sequence[Reference]) -> list[Model]:
        """The models, for work that stores nothing. In an outage, recent copies of numbered versions may stand in."""
        backing = self._backing
        is_retry = backing.is_down and backing.retrying.acquire(blocking=False)
        try:
            # A silent database takes seconds to fail, so one request at a time finds out whether it is back.
            if backing.is_down and not is_retry and (copies := self._recent_copies(references)):
                return copies
            return [entry.model for entry in self._load(references)]
        except LeastwiseError as error:
            if error.code == "storage_unavailable" and (copies := self._recent_copies(references)):
                return copies
            raise
        finally:
            if is_retry:
                backing.retrying.release()

    def save(
        self,
        name: str,
        inputs: Sequence[Reference],
        build: Callable[[list[Model]], Saved],
        key: IdempotencyKey | None = None,
        follows: Reference | None = None,
    ) -> Saved:
        """Store what `build` makes of the stored `inputs` as the name's next version, once for each key.

        `follows` is a version of the name that must still be its latest. No lock is held while `build` runs, and it
        runs again if another writer replaces what it was given.
        """
        if receipt := self._look_ahead(name, inputs, key):
            return self._replay(name, build, receipt)
        draft = _draft(build, self._load(inputs))
        with closing(Turn(self._backing, self._owner, name)) as turn:
            while (outcome := self._try_to_write(name, inputs, draft, key, follows, turn)) is None:
                turn.wait()
                loaded = self._load(inputs)
                if [entry.found for entry in loaded] != draft.inputs:
                    draft = _draft(build, loaded)
        if isinstance(outcome, Receipt):
            return self._replay(name, build, outcome)
        self.etag = outcome.etag
        return dataclasses.replace(draft.result, name=name, version=outcome.number)

    def _look_ahead(self, name: str, inputs: Sequence[Reference], key: IdempotencyKey | None) -> Receipt | None:
        """Before any work, find the request's receipt, or refuse it if its preconditions fail already."""
        if not (key or self.preconditions) or self._backing.awaits_first_write():
            return None
        with self._backing.reading(self._owner) as queries:
            # In this order, so that a retry that sees the version which it stored finds its receipt too.
            latest = queries.latest(name)
            if key and (receipt := queries.receipt(key)):
                return receipt
        # A missing input is `model_not_found`, whatever the preconditions say.
        if latest or not inputs:
            self.preconditions.check_write(name, latest)
        return None

    def _try_to_write(
        self,
        name: str,
        inputs: Sequence[Reference],
        draft: _Draft[Saved],
        key: IdempotencyKey | None,
        follows: Reference | None,
        turn: Turn,
    ) -> Version | Receipt | None:
        """One transaction. Gives the new version, or the receipt of an earlier try, or None after joining the line."""
        with self._backing.writing(self._owner) as queries:
            queries.lock(name)
            if key and (receipt := queries.receipt(key)):
                return receipt
            is_current = True
            for reference, used in zip(inputs, draft.inputs, strict=True):
                # A change to another name loses nothing: this write then counts as the earlier of the two.
                if reference.name == name and queries.find(reference) != used:
                    is_current = False
            latest = queries.latest(name)
            self.preconditions.check_write(name, latest)
            if follows and latest and follows.version != latest.number:
                raise superseded(follows, latest.number)
            if not (is_current and turn.has_come(queries)):
                turn.join(queries, draft.seconds)
                return None
            stored = queries.append(name, draft.document)
            if key:
                queries.add_receipt(key, Receipt(stored.number, [str(version) for version in draft.inputs]))
            turn.leave(queries)
            return stored

    def _replay(self, name: str, build: Callable[[list[Model]], Saved], receipt: Receipt) -> Saved:
        """The first reply again. It is rebuilt from the same versions, since a stored reply could hold users' rows."""
        try:
            stored = self._get(Reference(name=name, version=receipt.version), Preconditions())
            loaded = self._load([Reference.read(text) for text in receipt.inputs])
        except LeastwiseError as error:
            if error.code == "model_not_found":
                raise since_deleted() from None
            raise
        result = build([entry.model for entry in loaded])
        self.replayed = True
        return dataclasses.replace(result, name=name, version=stored.version, model=stored.model)

    def _get(self, reference: Reference, preconditions: Preconditions) -> StoredModel:
        self._require_database(reference)
        with self._backing.reading(self._owner) as queries:
            found = queries.find(reference)
            self.etag = found.etag
            preconditions.check_read(found)
            budget.reserve(costs.stored_documents(found.size))
            return StoredModel(found.name, found.number, queries.document(found))

    def _load(self, references: Sequence[Reference]) -> list[CachedModel]:
        """The models as the database has them now. A document is read only if its digest is new to the cache."""
        if not references:
            return []
        self._require_database(references[0])
        cache = self._backing.cache
        stamp = self._backing.stamp()
        now = time.monotonic()
        loaded = []
        with self._backing.reading(self._owner) as queries:
            versions = []
            for reference in references:
                try:
                    versions.append(queries.find(reference))
                except LeastwiseError:
                    # An outage must not bring back a model that is known to be deleted.
                    cache.forget(self._owner, str(reference))
                    raise
            budget.reserve(costs.stored_documents(sum(found.size for found in versions)))
            for reference, found in zip(references, versions, strict=True):
                known = cache.get(self._owner, str(reference))
                model = known.model if known and known.found == found else read_model(queries.document(found))
                entry = CachedModel(found, model, stamp, confirmed_at=now)
                cache.put(self._owner, str(reference), entry)
                loaded.append(entry)
        return loaded

    def _recent_copies(self, references: Sequence[Reference]) -> list[Model] | None:
        """The models from memory, if each is a numbered version that was confirmed within LEASTWISE_OUTAGE_SECONDS."""
        oldest = time.monotonic() - settings().outage_seconds
        copies = []
        for reference in references:
            entry = self._backing.cache.get(self._owner, str(reference))
            if reference.version is None or entry is None or entry.confirmed_at <= oldest:
                return None
            copies.append(entry.model)
        return copies

    def _require_database(self, wanted: Reference) -> None:
        if self._backing.awaits_first_write():
            raise not_found(wanted)


def _draft(build: Callable[[list[Model]], Saved], loaded: list[CachedModel]) -> _Draft[Saved]:
    start = time.monotonic()
    result = build([entry.model for entry in loaded])
    document = DocumentText.of(result.model)
    return _Draft(result, document, [entry.found for entry in loaded], time.monotonic() - start)
