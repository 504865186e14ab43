"""Puts samples on a grid of whole seconds, as a 1 Hz poll would have seen them."""

import numpy as np

from pemfc_edge.arrays import Floats, Indices
from pemfc_edge.recordings.clock import usual_step

# Samples closer than this have no second missing between them: the logger was merely late.
_LATE_S = 1.75


def slots(elapsed: Floats) -> Indices:
    """The second that each sample belongs to."""
    step = min(usual_step(elapsed), 1.0)
    # The first sample has jitter too, so go by the beat of them all, if they keep one.
    beat = np.exp(2j * np.pi * elapsed[:3600]).mean()
    phase = np.angle(beat) / (2 * np.pi) if step > 0.75 and abs(beat) > 0.1 else 0.0
    seconds: Indices = np.floor(elapsed - phase + (0.5 if step > 0.75 else step / 2)).astype(
        np.intp
    )
    return seconds - int(seconds[0])


def fill(column: Floats, values: Floats, elapsed: Floats, seconds: Indices) -> None:
    """Writes the first sample of each second into `column`, and leaves other seconds alone."""
    present = ~np.isnan(values)
    values, elapsed, seconds = values[present], elapsed[present], seconds[present]
    first = np.diff(seconds, prepend=-1) > 0
    column[seconds[first]] = values[first]
    late = np.flatnonzero((np.diff(seconds) == 2) & (np.diff(elapsed) < _LATE_S))
    column[seconds[late] + 1] = values[late]
