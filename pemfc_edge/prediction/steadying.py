"""Steadies the network's risks. It is part of the risk, so that log and relay always agree."""

import numpy as np

from pemfc_edge.arrays import Flags, Floats
from pemfc_edge.prediction.memory import Memory

# A reference that has seen less load than this is unsure of the curve, so the odds count for less.
TRUSTED_AGE_S = 500
# A risk rises no faster than its own average over this long. A near certainty passes 0.2 in
# four seconds; the doubt at the bottom of a purge sawtooth never does.
PERSISTENCE_S = 15
# Deep faults look alike, so the one that showed first keeps the say for about this long.
PRECEDENCE_S = 300
_PRECEDENCE_POWER = 6
_NO_EVIDENCE = 0.005
# Once the episode is over, the next one starts with a clean slate.
_CALM_RISK, _CALM_S = 0.1, 20
# Until the power is back or rebounds, a risk only fades: a lull in a sag is no recovery.
RECOVERED_RATIO, LINGERING_S = 0.94, 120
_REBOUND, _REBOUND_S = 0.04, 60


@np.errstate(invalid="ignore", under="ignore")
def steadied(
    curves: Floats, telling: Flags, power_ratio: Floats, age_s: Floats, memory: Memory
) -> Floats:
    """Rescale curves shaped (seconds, runs, faults, horizons), which are 0 without forecast."""
    risk = curves[..., -1]
    trust = np.minimum(0.1 + age_s / TRUSTED_AGE_S, 1)[..., np.newaxis] ** 2
    trusted = trust * risk / (1 - (1 - trust) * risk)
    lasting = np.minimum(memory.averages("risks", trusted, PERSISTENCE_S), trusted)
    calm = risk.max(-1, keepdims=True) < _CALM_RISK
    kept = np.where(calm, 1 - 1 / _CALM_S, 1 - 1 / PRECEDENCE_S)
    evidence = memory.fading("evidence", risk / PRECEDENCE_S, kept, np.add) + _NO_EVIDENCE
    standing = np.minimum(evidence / evidence[..., ::-1], 1) ** _PRECEDENCE_POWER
    # Where the signals cannot tell the faults apart, neither may silence the other.
    steady = np.where(telling[..., np.newaxis], standing, 1) * lasting
    rebound = power_ratio - memory.averages("power", power_ratio, _REBOUND_S)
    sagging = (power_ratio < RECOVERED_RATIO) & (rebound < _REBOUND)
    kept = np.where(sagging, 1 - 1 / LINGERING_S, 0)[..., np.newaxis]
    steady = memory.fading("peaks", steady, kept, np.maximum)
    shapes: Floats = curves / np.maximum(risk, 1e-30)[..., np.newaxis]
    return shapes * steady[..., np.newaxis]
