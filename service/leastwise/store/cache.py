"""Models kept in memory, and the proof that a SQLite file has not changed since they were read."""

import os
import sqlite3
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leastwise.model.model import Model
    from leastwise.store.records import Version

MOST_MODELS = 4096
MOST_BYTES = 64 << 20  # of documents; the newest is kept whatever its size

Stamp = tuple[sqlite3.Connection, int]


class Watch:
    """Stamps a SQLite file: two stamps are equal only if no process has committed between them."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def stamp(self) -> Stamp | None:
        """Never waits for a lock: while someone is committing there is no stamp."""
        if not self._lock.acquire(blocking=False):
            return None
        try:
            inode = os.stat(self._file).st_ino
            if self._connection is None or inode != self._inode:
                uri = f"{self._file.as_uri()}?mode=ro"
                self._connection = sqlite3.connect(uri, uri=True, timeout=0, check_same_thread=False)
                self._inode = inode
            # The number means something only on the connection that gave it.
            return self._connection, self._connection.execute("PRAGMA data_version").fetchall()[0][0]
        except (OSError, sqlite3.Error):
            return None
        finally:
            self._lock.release()


@dataclass(frozen=True)
class Loaded:
    """A model, with the stamp that was taken before it was looked up."""

    found: "Version"
    model: "Model"
    stamp: Stamp | None


class Cache:
    """By owner and reference. An entry is served only on an equal stamp, or once the database confirms its digest."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], Loaded] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, owner: str, reference: str) -> Loaded | None:
        return self._entries.get((owner, reference))

    def put(self, owner: str, reference: str, loaded: Loaded) -> None:
        with self._lock:
            if (owner, reference) in self._entries:
                self._evict((owner, reference))
            while self._entries and (len(self._entries) >= MOST_MODELS or self._bytes + loaded.found.size > MOST_BYTES):
                self._evict(next(iter(self._entries)))
            self._entries[owner, reference] = loaded
            self._bytes += loaded.found.size

    def _evict(self, key: tuple[str, str]) -> None:
        self._bytes -= self._entries.pop(key).found.size
