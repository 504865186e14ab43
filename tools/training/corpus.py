"""The simulated runs that models are trained on."""

from collections.abc import Iterator
from dataclasses import replace

from pemfc_edge.simulation.cases import CASES, HELD_OUT_PROFILES, TRAINING_SHAPES, Case
from pemfc_edge.simulation.profiles import PROFILES
from pemfc_edge.simulation.scenarios import Run, simulate

# Scores use seeds below this one, and so other stacks.
FIRST_SEED = 1_000_000

_ANY = Case(
    causes=(
        *["flooding"] * 7,
        *["weak_purge"] * 3,
        *["air_starvation"] * 4,
        *["hydrogen_loss"] * 2,
        *("slow_flooding", "leaky_blockage", "tight_seal", "drying"),
    ),
    seconds=1700,
    profiles=("steady", "steady", "steps", *(p for p in PROFILES if p not in HELD_OUT_PROFILES)),
    shapes=TRAINING_SHAPES,
    loads=("cc",) * 6 + ("cp", "cr", "capacitor", "capacitor"),
    fitted=("all",) * 4 + ("electrical", "electrical", "temperature", "saturated", "some"),
    trigger_s=(30, 1200),
    eventful=0.2,
    interrupted=0.3,
)
_HEALTHY = replace(_ANY, causes=(), seconds=6000, eventful=0.9)
_SAGGING = replace(
    _ANY, causes=("slow_sag",), shapes=("linear",), seconds=8000, trigger_s=(100, 2500)
)
# Each entry is a case, its runs in one batch, and its batches.
_MIX = (
    (_ANY, 400, 20),
    (replace(_ANY, loads=("cv",)), 400, 3),
    (replace(_ANY, causes=(), seconds=900), 800, 8),
    (_HEALTHY, 200, 7),
    (replace(_HEALTHY, loads=("cv",)), 200, 1),
    (_SAGGING, 150, 3),
)


def many_stacks(seed: int, share: float) -> Iterator[list[Run]]:
    """About 9,500 rig-hours when `share` is 1, in batches of equal length and one load regime."""
    batches = [(case, runs) for case, runs, count in _MIX for _ in range(round(count * share) or 1)]
    for number, (case, runs) in enumerate(batches):
        yield simulate(case, max(int(runs * min(20 * share, 1)), 2), _seed(seed, number))


def one_rig(seed: int, share: float) -> Iterator[list[Run]]:
    """Like the paper's data: 80 hours of one rig at steady load, with both faults provoked."""
    yield simulate(CASES["one_rig"], max(int(120 * share), 4), _seed(seed, 0))


def _seed(seed: int, batch: int) -> int:
    return FIRST_SEED + 1000 * seed + batch


CORPORA = {"many_stacks": many_stacks, "one_rig": one_rig}
