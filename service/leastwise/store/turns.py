"""How writers to one name take turns, in any number of processes, without holding a lock while they compute.

A writer computes first, and then writes if the name has not changed. By that alone a slow writer would lose to quick
ones for ever. So one that loses joins a line in the database, and no one writes to the name before the first in line.
A turn expires, in case its process dies. Only fairness rests on the line: every write still checks the version.
"""

import time
import uuid
from contextlib import suppress
from typing import TYPE_CHECKING

from leastwise import budget
from leastwise.errors import LeastwiseError
from leastwise.store.backing import Backing

if TYPE_CHECKING:
    from leastwise.store.sql.queries import Queries

# A turn lasts for this many times as long as the work took before, and some seconds more for the write.
_WORK_MARGIN = 3
_WRITE_SECONDS = 1
# Those far back in the line look less often, since looking takes time from the one at work.
_QUICKEST_TURN_SECONDS = 0.005
_LONGEST_SLEEP_SECONDS = 0.25


class Turn:
    """One writer's place in the line for a name. The methods that take `queries` need the name to be locked."""

    def __init__(self, backing: Backing, owner: str, name: str) -> None:
        self._backing = backing
        self._owner = owner
        self._name = name
        self._id: str | None = None

    def has_come(self, queries: "Queries") -> bool:
        waiting = queries.waiting_turns(self._name)
        return not waiting or waiting[0] == self._id

    def join(self, queries: "Queries", work_seconds: float) -> None:
        self.leave(queries)
        self._id = uuid.uuid4().hex
        queries.add_turn(self._name, self._id, _WORK_MARGIN * work_seconds + _WRITE_SECONDS)

    def leave(self, queries: "Queries") -> None:
        if self._id:
            queries.remove_turn(self._id)
            self._id = None

    def wait(self) -> None:
        """Until this turn is the first, or has expired."""
        while True:
            with self._backing.reading(self._owner) as queries:
                line = queries.waiting_turns(self._name)
            ahead = line.index(self._id) if self._id in line else 0
            if ahead == 0:
                return
            budget.checkpoint()
            time.sleep(min(ahead * _QUICKEST_TURN_SECONDS, _LONGEST_SLEEP_SECONDS))

    def close(self) -> None:
        """Leave the line, if the writer gave up while in it."""
        if self._id:
            # Should this fail too, the turn expires.
            with suppress(LeastwiseError), self._backing.writing(self._owner) as queries:
                self.leave(queries)
