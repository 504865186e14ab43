"""Steadies the network's risks. It is part of the risk, so that log and relay always agree."""

import numpy as np

from pemfc_edge.arrays import Flags, Floats
from pemfc_edge.prediction.memory import Memory

# A risk counts once the network has given it in all but one of this many seconds.
PERSISTENCE_S = 5
# Deep faults look alike, so the one that showed first keeps the say for about this long.
PRECEDENCE_S = 200
_PRECEDENCE_POWER = 4
_NO_EVIDENCE = 0.005


def steadied(curves: Floats, telling: Flags, memory: Memory) -> Floats:
    """Scale down curves shaped (seconds, runs, faults, horizons), which are 0 without forecast."""
    risk = curves[..., -1]
    recent = np.fmax(memory.windows("risks", risk, PERSISTENCE_S), 0)
    lasting = np.minimum(np.sort(recent, 1)[:, 1], risk)
    evidence = memory.averages("evidence", risk, PRECEDENCE_S) + _NO_EVIDENCE
    standing = np.minimum(evidence / evidence[..., ::-1], 1) ** _PRECEDENCE_POWER
    # Where the signals cannot tell the faults apart, neither may silence the other.
    gain = np.where(telling[..., np.newaxis], standing, 1) * lasting / np.maximum(risk, 1e-9)
    return curves * gain[..., np.newaxis]
