"""Summaries of the samples by minute and by block, so that a month loads as fast as an hour."""

import sqlite3

from pemfc_edge.storage.database import BLOCK_S, MINUTE_S
from pemfc_edge.storage.rows import TRACES

STEPS_S = (MINUTE_S, BLOCK_S)
# Rounded, since they are only ever plotted and short numbers load faster.
AGGREGATES = ", ".join(f"round({how}({name}), 3)" for name, how in TRACES.items())


def summarised_until(db: sqlite3.Connection, step_s: int) -> int:
    """The first second that no summary of this step covers yet."""
    query = "SELECT max(second) FROM summaries WHERE step_s = ?"
    (last,) = db.execute(query, (step_s,)).fetchone()
    return 0 if last is None else int(last + step_s)


def summarise(db: sqlite3.Connection, newest_second: int) -> None:
    """Summarise every step that is complete, those that an earlier run left included."""
    for step_s in STEPS_S:
        db.execute(
            f"""INSERT INTO summaries
            SELECT :step_s, second / :step_s * :step_s, min(time), max(time), {AGGREGATES}
            FROM samples WHERE second >= :start AND second < :end GROUP BY second / :step_s""",
            {
                "step_s": step_s,
                "start": summarised_until(db, step_s),
                "end": newest_second // step_s * step_s,
            },
        )
