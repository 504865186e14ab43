"""Finds a period in the history and dates its rows, however the wall clock jumped."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from pemfc_edge.errors import UserError
from pemfc_edge.storage.database import BLOCK_S, RUN_S
from pemfc_edge.storage.summaries import summarised_until

FOREVER = 2**62


@dataclass(frozen=True)
class Stretch:
    """Seconds `first` to `last` of one run of the daemon. Each took place at second + offset."""

    first: int
    last: int
    offset: int

    @property
    def start(self) -> int:
        return self.first + self.offset

    @property
    def end(self) -> int:
        return self.last + self.offset

    def __len__(self) -> int:
        return max(0, self.last - self.first + 1)

    def within(self, start: int, end: int = FOREVER) -> "Stretch":
        """The part between those times, which may be empty."""
        first, last = max(self.first, start - self.offset), min(self.last, end - self.offset)
        return Stretch(first, last, self.offset)


def find_period(db: sqlite3.Connection, since: float, until: float) -> tuple[int, int]:
    """The first and the last second at which the clock showed a time in the period."""
    low, high = db.execute(
        "SELECT min(second), max(second) FROM summaries "
        "WHERE step_s = ? AND latest >= ? AND earliest <= ?",
        (BLOCK_S, since, until),
    ).fetchone()
    places = [(summarised_until(db, BLOCK_S), FOREVER)]
    if low is not None:
        places += [(low, low + BLOCK_S), (high, high + BLOCK_S)]
    query = (
        "SELECT min(second), max(second) FROM samples "
        "WHERE second BETWEEN ? AND ? AND time BETWEEN ? AND ?"
    )
    found = [
        second
        for place in places
        for second in db.execute(query, (*place, since, until)).fetchone()
        if second is not None
    ]
    if not found:
        raise UserError(f"The history holds no sample from that period. {_extent(db)}")
    return min(found), max(found)


def _extent(db: sqlite3.Connection) -> str:
    stretches = stretches_between(db, 0, FOREVER)
    if not stretches:
        return "It is still empty."
    return f"It reaches from {local_time(stretches[0].start)} to {local_time(stretches[-1].end)}."


def local_time(time: float) -> str:
    return datetime.fromtimestamp(time).isoformat(" ", "seconds")


def stretches_between(db: sqlite3.Connection, first: int, last: int) -> list[Stretch]:
    return list(_stretches_backwards(db, first, last))[::-1]


def stretches_since(db: sqlite3.Connection, time: float) -> list[Stretch]:
    parts = (stretch.within(int(time)) for stretch in _stretches_backwards(db, 0, FOREVER))
    return list(takewhile(len, parts))[::-1]


def _stretches_backwards(db: sqlite3.Connection, first: int, last: int) -> Iterator[Stretch]:
    """Newest first. Within a run time passes a second a tick, and it never goes back.

    A run is dated by its last row: a Pi has no battery clock, so the later reading is the better.
    """
    next_start = FOREVER
    while newest := db.execute(
        "SELECT second, time FROM samples WHERE second BETWEEN ? AND ? "
        "ORDER BY second DESC LIMIT 1",
        (first, last),
    ).fetchone():
        end, end_time = newest
        (start,) = db.execute(
            "SELECT min(second) FROM samples WHERE second >= ?", (max(first, end // RUN_S * RUN_S),)
        ).fetchone()
        stretch = Stretch(start, end, min(int(end_time), next_start - 1) - end)
        yield stretch
        next_start = stretch.start
        last = start - 1
