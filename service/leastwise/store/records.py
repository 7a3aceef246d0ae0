"""Every query, for one owner on one connection."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from leastwise.errors import LeastwiseError
from leastwise.schemas.stored import ListedModel, Reference
from leastwise.store.errors import key_reused, not_found
from leastwise.store.tables import is_live, names, receipts, versions

# Built once, because every prediction by name on PostgreSQL runs it.
_LATEST = (
    select(versions.c.version, versions.c.digest, versions.c.size)
    .where(versions.c.owner == bindparam("owner"), versions.c.name == bindparam("name"))
    .order_by(versions.c.version.desc())
    .limit(1)
)
_PINNED = _LATEST.where(versions.c.version == bindparam("version"))


@dataclass(frozen=True)
class Version:
    """What identifies a stored document. Two documents with one digest are the same."""

    name: str
    version: int
    digest: str
    size: int


@dataclass(frozen=True)
class Records:
    connection: Connection
    owner: str

    def find(self, reference: Reference) -> Version:
        query = _LATEST if reference.version is None else _PINNED
        values = {"owner": self.owner, "name": reference.name, "version": reference.version}
        if row := self.connection.execute(query, values).first():
            return Version(reference.name, *row)
        held = select(names.c.first_version, names.c.version).where(self._is(names, reference.name), is_live)
        span = self.connection.execute(held).first()
        raise not_found(reference, span and (span.first_version, span.version))

    def document(self, found: Version) -> dict[str, Any]:
        query = select(versions.c.document).where(self._is(versions, found.name), versions.c.version == found.version)
        if (text := self.connection.scalar(query)) is None:
            raise not_found(Reference(name=found.name, version=found.version))
        if _digest(text) != found.digest:
            detail = f"The stored copy of {found.name}@{found.version} is damaged. Restore the database from a backup."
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

    def lock(self, name: str) -> Row[Any]:
        """The name's row, new if need be. No one else changes the name until this transaction ends."""
        row = self._insert(names).values(owner=self.owner, name=name, version=0)
        touch = row.on_conflict_do_update(index_elements=names.primary_key, set_={"version": names.c.version})
        self.connection.execute(touch)
        return self.connection.execute(select(names).where(self._is(names, name))).one()

    def append(self, head: Row[Any], document: dict[str, Any]) -> int:
        """Store the version that follows `head`, which `lock` gave."""
        version: int = head.version + 1
        text = json.dumps(document)
        row = {"version": version, "digest": _digest(text), "size": len(text), "document": text}
        self.connection.execute(versions.insert(), {"owner": self.owner, "name": head.name, **row})
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        change = {"version": version, "first_version": head.first_version or version, "updated_at": now}
        self.connection.execute(names.update().where(self._is(names, head.name)).values(change))
        return version

    def delete(self, name: str) -> None:
        retire = names.update().where(self._is(names, name), is_live).values(first_version=None, updated_at=None)
        if not self.connection.execute(retire).rowcount:
            raise not_found(Reference(name=name))
        self.connection.execute(versions.delete().where(self._is(versions, name)))

    def receipt(self, key: str, fingerprint: str) -> tuple[int, list[str]] | None:
        """The version that this request has already stored, and those that it was made from."""
        query = select(receipts).where(receipts.c.owner == self.owner, receipts.c.key == key)
        if (row := self.connection.execute(query).first()) is None:
            return None
        if row.fingerprint != fingerprint:
            raise key_reused()
        return row.version, row.inputs.split()

    def add_receipt(self, key: str, fingerprint: str, version: int, inputs: list[Version]) -> None:
        pinned = " ".join(f"{found.name}@{found.version}" for found in inputs)
        row = {"owner": self.owner, "key": key, "fingerprint": fingerprint, "version": version, "inputs": pinned}
        added = self._insert(receipts).values(row).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
        # Only a request that locked another name can have taken the key meanwhile.
        if not self.connection.execute(added).rowcount:
            raise key_reused()

    def _is(self, table: Table, name: str) -> ColumnElement[bool]:
        return and_(table.c.owner == self.owner, table.c.name == name)

    def _insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.connection.dialect.name == "sqlite" else postgresql.insert(table)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
