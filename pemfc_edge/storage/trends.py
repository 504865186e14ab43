"""Stretches of the history, in few enough points to plot."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pemfc_edge.storage.periods import Stretch
from pemfc_edge.storage.rows import TRACES, Row
from pemfc_edge.storage.summaries import AGGREGATES, STEPS_S, summarised_until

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


def read_trend(
    db: sqlite3.Connection, stretches: Sequence[Stretch], duration_s: int, points: int = 720
) -> Trend:
    """In steps so long that `duration_s` takes at most `points` of them."""
    wanted_s = math.ceil(duration_s / points)
    source_s = max(step_s for step_s in (1, *STEPS_S) if step_s <= 2 * wanted_s)
    step_s = source_s * math.ceil(wanted_s / source_s)
    plan = {"step_s": step_s, "source_s": source_s, "tail": summarised_until(db, source_s)}
    rows = [row for stretch in stretches for row in db.execute(_QUERY, plan | asdict(stretch))]
    return Trend(step_s, rows)
