"""The monitor's own health, and what the load is doing to the stack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pemfc_edge.config.stack import Stack
from pemfc_edge.signals import CURRENT, IDLE_LOAD, SIGNALS, STACK_TEMP, VOLTAGE
from pemfc_edge.status import Health

BLIND_AFTER_S = 3
# What lasts less than this is a glitch, and not worth a line in the log.
SETTLED_S = 3
# Without load, a stack that has hydrogen and is connected shows over 0.8 V a cell.
STOPPED_CELL_V = 0.3
# How long after its load the voltage may go, and still have gone together with it.
STOP_WINDOW_S = 5

_VOLTS, _AMPS, _TEMP = (SIGNALS[column] for column in (VOLTAGE, CURRENT, STACK_TEMP))


class Reading(NamedTuple):
    """What the alarms need of a sample. With V or I lost, it is neither loaded nor idle."""

    voltage_v: float | None
    current_a: float | None
    stack_temp_c: float | None
    loaded: bool
    idle: bool


def read(values: Sequence[float], stack: Stack) -> Reading:
    voltage_v, current_a, temp_c = values[VOLTAGE], values[CURRENT], values[STACK_TEMP]
    stack_temp_c = temp_c if _TEMP.plausible(temp_c) else None
    if not (_VOLTS.plausible(voltage_v) and _AMPS.plausible(current_a)):
        return Reading(None, None, stack_temp_c, False, False)
    loaded = current_a >= IDLE_LOAD * stack.rated_current_a
    return Reading(voltage_v, current_a, stack_temp_c, loaded, not loaded)


@dataclass(slots=True)
class Vitals:
    health: Health = Health.STARTING
    # Each counts seconds in a row.
    same_health_s: int = 0
    lost_s: int = 0
    seen_s: int = 0
    incomplete_s: int = 0
    stopped_s: int = 0
    loaded_s: int = 0
    idle_s: int = 0
    # Since data last came steadily: a stray reading now and then is not sight.
    blind_s: int = 0
    # Whether the stack has carried a load since it last stopped.
    ran: bool = False

    def update(self, reading: Reading, predicted: bool, complete: bool) -> None:
        self.lost_s = self.lost_s + 1 if reading.voltage_v is None else 0
        self.seen_s = 0 if self.lost_s else self.seen_s + 1
        self.incomplete_s = 0 if complete else self.incomplete_s + 1
        health = self._health(reading, predicted)
        self.same_health_s = self.same_health_s + 1 if health is self.health else 1
        self.health = health
        self.blind_s = 0 if self.seen_s >= SETTLED_S else self.blind_s + (health is Health.BLIND)

    def _health(self, reading: Reading, predicted: bool) -> Health:
        if self.lost_s:
            return Health.BLIND if self.lost_s >= BLIND_AFTER_S else self.health
        if predicted:
            return Health.DEGRADED if self.incomplete_s >= SETTLED_S else Health.OK
        return Health.IDLE if reading.idle else Health.STARTING

    def just_stopped(self, reading: Reading, stack: Stack) -> bool:
        """Follow one second. True, once, when voltage and current have gone straight from load."""
        if reading.voltage_v is None:
            return False
        if reading.loaded:
            self.loaded_s += 1
            self.idle_s = self.stopped_s = 0
            self.ran |= self.loaded_s >= SETTLED_S
            return False
        self.loaded_s = 0
        self.idle_s += 1
        dead = reading.voltage_v < STOPPED_CELL_V * stack.cells
        self.stopped_s = self.stopped_s + 1 if dead else 0
        stopped = self.ran and self.stopped_s == SETTLED_S
        if stopped or self.idle_s >= STOP_WINDOW_S + SETTLED_S:
            self.ran = False
        return stopped
