"""Every query, for one owner on one connection."""

import json
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, Table, and_, bindparam, cast, func, literal, select
from sqlalchemy.dialects import postgresql, sqlite

from leastwise.errors import LeastwiseError
from leastwise.schemas.stored import ListedModel, Reference
from leastwise.store.idempotency import IdempotencyKey, Receipt
from leastwise.store.refusals import key_reused, not_found
from leastwise.store.sql.definitions import is_live, names, receipts, turns, versions
from leastwise.store.versions import DocumentText, Version, digest_of

# Built once, because every prediction by name on PostgreSQL runs it.
_LATEST = (
    select(versions.c.version, versions.c.digest, versions.c.size)
    .where(versions.c.owner == bindparam("owner"), versions.c.name == bindparam("name"))
    .order_by(versions.c.version.desc())
    .limit(1)
)
_PINNED = _LATEST.where(versions.c.version == bindparam("version"))


@dataclass(frozen=True)
class Queries:
    connection: Connection
    owner: str

    def latest(self, name: str) -> Version | None:
        row = self.connection.execute(_LATEST, {"owner": self.owner, "name": name}).first()
        return Version(name, *row) if row else None

    def find(self, reference: Reference) -> Version:
        query = _LATEST if reference.version is None else _PINNED
        values = {"owner": self.owner, "name": reference.name, "version": reference.version}
        if row := self.connection.execute(query, values).first():
            return Version(reference.name, *row)
        held = select(names.c.first_version, names.c.version).where(self._is(names, reference.name), is_live)
        if span := self.connection.execute(held).first():
            raise not_found(reference, (span.first_version, span.version))
        raise not_found(reference)

    def document(self, found: Version) -> dict[str, Any]:
        query = select(versions.c.document).where(self._is(versions, found.name), versions.c.version == found.number)
        text = self.connection.scalar(query)
        if text is None:
            raise not_found(Reference(name=found.name, version=found.number))
        if digest_of(text) != found.digest:
            detail = f"The stored copy of {found} is damaged. Restore the database from a backup."
            raise LeastwiseError("invalid_model", detail)
        document: dict[str, Any] = json.loads(text)
        return document

    def listing(self, after: str, limit: int) -> list[ListedModel]:
        query = (
            select(names.c.name, names.c.version, names.c.first_version, names.c.updated_at)
            .where(names.c.owner == self.owner, names.c.name > after, is_live)
            .order_by(names.c.name)
            .limit(limit)
        )
        return [ListedModel(*row) for row in self.connection.execute(query)]

    def lock(self, name: str) -> None:
        """Write to the name's row, new if need be, so that no one else changes the name until this transaction ends."""
        row = self._insert(names).values(owner=self.owner, name=name, version=0)
        touch = row.on_conflict_do_update(index_elements=names.primary_key, set_={"version": names.c.version})
        self.connection.execute(touch)

    def append(self, name: str, document: DocumentText) -> Version:
        """Store the next version of a locked name."""
        head = self.connection.execute(select(names).where(self._is(names, name))).one()
        stored = Version(name, head.version + 1, document.digest, len(document.text))
        row = {"version": stored.number, "digest": stored.digest, "size": stored.size, "document": document.text}
        self.connection.execute(versions.insert(), {"owner": self.owner, "name": name, **row})
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        change = {"version": stored.number, "first_version": head.first_version or stored.number, "updated_at": now}
        self.connection.execute(names.update().where(self._is(names, name)).values(change))
        return stored

    def delete(self, name: str) -> None:
        """Delete every version of a locked name."""
        self.connection.execute(names.update().where(self._is(names, name)).values(first_version=None, updated_at=None))
        self.connection.execute(versions.delete().where(self._is(versions, name)))

    def receipt(self, key: IdempotencyKey) -> Receipt | None:
        """What this request has stored already, if anything."""
        query = select(receipts).where(receipts.c.owner == self.owner, receipts.c.key.in_(key.spellings))
        rows = self.connection.execute(query).all()
        for row in rows:
            if row.fingerprint == key.fingerprint:
                return Receipt(row.version, row.inputs.split())
        if rows:
            raise key_reused()
        return None

    def add_receipt(self, key: IdempotencyKey, receipt: Receipt) -> None:
        row = self._insert(receipts).values(
            owner=self.owner,
            key=key.sent,
            fingerprint=key.fingerprint,
            version=receipt.version,
            inputs=" ".join(receipt.inputs),
        )
        added = self.connection.execute(row.on_conflict_do_nothing().execution_options(preserve_rowcount=True))
        # Only a request that locked another name can have taken the key meanwhile.
        if not added.rowcount:
            raise key_reused()

    def waiting_turns(self, name: str) -> list[str]:
        """The ids of the turns that wait for a name, the oldest first."""
        query = select(turns.c.id).where(self._is(turns, name), turns.c.expires > self._now()).order_by(turns.c.joined)
        return list(self.connection.scalars(query))

    def add_turn(self, name: str, turn_id: str, seconds: float) -> None:
        """Join the line for a locked name, with time for the turns ahead and `seconds` for this one."""
        now = self._now()
        self.connection.execute(turns.delete().where(self._is(turns, name), turns.c.expires <= now))
        ahead = self.connection.scalars(select(turns.c.seconds).where(self._is(turns, name)))
        expires = now + sum(ahead) + seconds
        row = {"id": turn_id, "owner": self.owner, "name": name, "joined": now, "seconds": seconds, "expires": expires}
        self.connection.execute(turns.insert().values(row))

    def remove_turn(self, turn_id: str) -> None:
        self.connection.execute(turns.delete().where(turns.c.id == turn_id))

    def _now(self) -> ColumnElement[float]:
        """The Unix time where the database is, since replicas' clocks may differ."""
        if self.connection.dialect.name == "sqlite":
            return literal(time.time())
        return cast(func.extract("epoch", func.clock_timestamp()), Double)

    def _is(self, table: Table, name: str) -> ColumnElement[bool]:
        return and_(table.c.owner == self.owner, table.c.name == name)

    def _insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.connection.dialect.name == "sqlite" else postgresql.insert(table)
