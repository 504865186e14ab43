"""Advisories: worth a line in the log, but no reason to trip anything."""

from dataclasses import dataclass, field
from statistics import median

from pemfc_edge.config.stack import LoadMode
from pemfc_edge.status import Event

# Medians over this long are blind to pulses and purges.
SPAN_S = 15
# A load holds a quantity if it stays within HELD while the other has moved by MOVED or more.
HELD = 0.003
MOVED = 0.08
SPANS_TO_BE_SURE = 4
# The drift advisory is given again only after the drift has fallen under this share of its limit.
DRIFT_REARM_SHARE = 0.5

_WRONG_MODE = {
    True: "The current holds still while the voltage moves, but load.mode is cv. "
    "Set it to cc, or power is judged wrongly.",
    False: "The voltage holds still while the current moves, as with a constant-voltage load or "
    "a battery. If so, set load.mode to cv, or a loss of power can go unseen.",
}


@dataclass(slots=True)
class ModeCheck:
    """Looks for the load holding the very quantity that `load.mode` leaves free."""

    span: list[tuple[float, float]] = field(default_factory=list)
    anchor: tuple[float, float] = (0, 0)
    evidence: int = 0
    told: bool = False

    def update(self, mode: LoadMode, voltage_v: float, current_a: float) -> Event | None:
        if self.told:
            return None
        self.span.append((current_a, voltage_v) if mode == "cv" else (voltage_v, current_a))
        if len(self.span) < SPAN_S:
            return None
        free, other = map(median, zip(*self.span, strict=True))
        self.span = []
        if abs(free - self.anchor[0]) >= HELD * self.anchor[0]:
            self.anchor, self.evidence = (free, other), 0
        elif abs(other - self.anchor[1]) >= MOVED * self.anchor[1]:
            self.evidence += 1
        self.told = self.evidence >= SPANS_TO_BE_SURE
        if not self.told:
            return None
        return Event("load_mode_doubted", "warning", _WRONG_MODE[mode == "cv"], {"mode": mode})


@dataclass(slots=True)
class DriftCheck:
    told: bool = False

    def update(self, drift_pct: float, limit_pct: float) -> Event | None:
        if self.told:
            self.told = abs(drift_pct) >= limit_pct * DRIFT_REARM_SHARE
            return None
        if abs(drift_pct) < limit_pct:
            return None
        self.told = True
        message = (
            f"The healthy reference has moved {drift_pct:+.0f} % since commissioning. Inspect the "
            "stack for ageing or a slow fault. If it is well, or new, run `pemfc-edge calibrate`."
        )
        return Event("reference_drifted", "warning", message, {"drift_pct": round(drift_pct, 1)})
