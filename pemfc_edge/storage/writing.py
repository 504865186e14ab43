"""Puts ticks into an open history."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from pemfc_edge.outputs.documents import lasting_events
from pemfc_edge.status import Event, Tick
from pemfc_edge.storage.rows import COLUMNS, Row, as_row
from pemfc_edge.storage.summaries import summarise

_INSERT_SAMPLE = f"REPLACE INTO samples VALUES (?, ?{', ?' * len(COLUMNS)})"


@dataclass(frozen=True, slots=True)
class Entry:
    """What is kept of a tick: small, since an hour of them may wait for a failing disk."""

    tick_number: int
    time: float
    row: Row
    events: list[Event]
    snapshot: str | None


def as_entry(tick_number: int, tick: Tick) -> Entry:
    return Entry(tick_number, tick.time, as_row(tick), lasting_events(tick), tick.snapshot)


def write_entries(db: sqlite3.Connection, run_start: int, entries: Iterable[Entry]) -> None:
    """All of them or none. They may come twice: a commit can land although its sync failed."""
    with db:
        second = run_start
        for entry in entries:
            second = run_start + entry.tick_number
            _insert(db, second, entry)
        summarise(db, second)


def _insert(db: sqlite3.Connection, second: int, entry: Entry) -> None:
    db.execute(_INSERT_SAMPLE, (second, entry.time, *entry.row))
    if entry.snapshot:
        db.execute("REPLACE INTO snapshots VALUES (?, ?)", (second, entry.snapshot))
    for position, event in enumerate(entry.events):
        fields = json.dumps(dict(event.fields))
        db.execute(
            "REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
            (second, position, entry.time, event.name, event.level, event.message, fields),
        )
