"""The recent past, in few enough points to plot."""

import math
import sqlite3
from dataclasses import dataclass

from pemfc_edge.storage.periods import stretches_backwards
from pemfc_edge.storage.rows import TRACES, Row
from pemfc_edge.storage.summaries import AGGREGATES, STEPS_S, summarised_until

_POINTS = 720
_COLUMNS = ", ".join(TRACES)
# What is not summarised yet comes from the samples.
_QUERY = f"""
SELECT min(second) + :offset, {AGGREGATES} FROM (
    SELECT second, {_COLUMNS} FROM summaries
    WHERE step_s = :source_s AND second BETWEEN :first AND :last
    UNION ALL
    SELECT second, {_COLUMNS} FROM samples WHERE second BETWEEN max(:first, :tail) AND :last
) GROUP BY second / :step_s ORDER BY second / :step_s
"""


@dataclass(frozen=True)
class Trend:
    step_s: int
    # Each is the time at which its step starts, then the TRACES.
    rows: list[Row]


def read_trend(db: sqlite3.Connection, now: float, duration_s: int) -> Trend:
    wanted_s = math.ceil(duration_s / _POINTS)
    source_s = max(step_s for step_s in (1, *STEPS_S) if step_s <= 2 * wanted_s)
    step_s = source_s * math.ceil(wanted_s / source_s)
    plan = {"step_s": step_s, "source_s": source_s, "tail": summarised_until(db, source_s)}
    rows: list[Row] = []
    for stretch in stretches_backwards(db):
        first = max(stretch.first, now - duration_s - stretch.offset)
        if first > stretch.last:
            break
        span = {"first": first, "last": stretch.last, "offset": stretch.offset}
        rows[:0] = db.execute(_QUERY, plan | span).fetchall()
    return Trend(step_s, rows)
