"""Steadies the network's risks. It is part of the risk, so that log and relay always agree."""

import numpy as np

from pemfc_edge.arrays import Flags, Floats
from pemfc_edge.prediction.memory import Memory

# A risk rises no faster than its own average over this long, and falls at once. A near certainty
# passes 0.2 in four seconds; the doubt at the bottom of a purge sawtooth never does.
PERSISTENCE_S = 15
# Deep faults look alike, so the one that showed first keeps the say for about this long.
PRECEDENCE_S = 300
_PRECEDENCE_POWER = 6
_NO_EVIDENCE = 0.005
# Once the episode is over, the next one starts with a clean slate.
_CALM_RISK, _CALM_S = 0.1, 20


def steadied(curves: Floats, telling: Flags, memory: Memory) -> Floats:
    """Scale down curves shaped (seconds, runs, faults, horizons), which are 0 without forecast."""
    risk = curves[..., -1]
    lasting = np.minimum(memory.averages("risks", risk, PERSISTENCE_S), risk)
    calm = risk.max(-1, keepdims=True) < _CALM_RISK
    kept = np.where(calm, 1 - 1 / _CALM_S, 1 - 1 / PRECEDENCE_S)
    evidence = memory.fading_sums("evidence", risk / PRECEDENCE_S, kept) + _NO_EVIDENCE
    standing = np.minimum(evidence / evidence[..., ::-1], 1) ** _PRECEDENCE_POWER
    # Where the signals cannot tell the faults apart, neither may silence the other.
    gain = np.where(telling[..., np.newaxis], standing, 1) * lasting / np.maximum(risk, 1e-9)
    return curves * gain[..., np.newaxis]
