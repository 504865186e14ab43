"""When each alarm is raised and when it clears. Lost data never does either, `blind` aside."""

from dataclasses import dataclass, field
from typing import Literal

from pemfc_edge.alarms.health import SETTLED_S, Reading, Vitals
from pemfc_edge.config.alarms import ALARMS, LIMITS, Settings
from pemfc_edge.signals import FAULT_POWER_RATIO, FAULTS
from pemfc_edge.status import Assessment

# A warning clears once its risk has stayed under this share of the threshold.
RISK_CLEAR_SHARE = 0.5
RISK_CLEAR_S = 30
# Short-circuit pulses and spikes last one sample.
RAISE_SAMPLES = 3
POWER_CLEAR_RATIO = 0.85
POWER_CLEAR_S = 30
# A limit alarm clears once the reading has stayed this share of the limit on the safe side.
LIMIT_MARGIN = 0.03
LIMIT_CLEAR_S = 10
# A collapse is over only if the voltage, without load, is back over this share of the healthy one.
RECOVERED_VOLTAGE = 1.1

# `between` is the band of hysteresis; `unknown` stops every count where it stands.
Verdict = Literal["bad", "between", "good", "idle", "unknown"]

# Only a stack under load can show whether these still hold.
NEED_LOAD = (*FAULTS, "power_loss", "low_voltage")

# For each alarm: the bad samples in a row that raise it, and the good ones that clear it.
_TIMING: dict[str, tuple[int, int]] = {
    **dict.fromkeys(LIMITS, (RAISE_SAMPLES, LIMIT_CLEAR_S)),
    **dict.fromkeys(FAULTS, (1, RISK_CLEAR_S)),
    "power_loss": (RAISE_SAMPLES, POWER_CLEAR_S),
    "blind": (1, SETTLED_S),
}


@dataclass(slots=True)
class Condition:
    holds: bool = False
    bad_s: int = 0
    good_s: int = 0
    unwell_s: int = 0
    idle_s: int = 0

    def update(self, verdict: Verdict, raise_s: int, clear_s: int, idle_clear_s: int) -> None:
        if verdict == "unknown":
            return
        self.bad_s = self.bad_s + 1 if verdict == "bad" else 0
        if verdict == "idle":
            self.idle_s += 1
        elif verdict == "good":
            self.good_s += 1
            self.unwell_s = 0
        else:
            self.idle_s = 0
            self.unwell_s += 1
            # A pulse too short to raise an alarm must not keep one on for ever either.
            if self.unwell_s >= raise_s:
                self.good_s = 0
        if self.bad_s >= raise_s:
            self.holds, self.good_s = True, 0
        elif self.good_s >= clear_s or self.idle_s >= idle_clear_s:
            self.holds = False


@dataclass(slots=True)
class Conditions:
    by_alarm: dict[str, Condition] = field(
        default_factory=lambda: {name: Condition() for name in ALARMS}
    )
    # Under the last load that the stack carried.
    healthy_voltage_v: float = 0

    def update(
        self, settings: Settings, reading: Reading, vitals: Vitals, assessment: Assessment
    ) -> list[str]:
        """Judge one second, and name the alarms whose condition has changed."""
        changed = []
        for name, verdict in self._verdicts(settings, reading, vitals, assessment).items():
            condition = self.by_alarm[name]
            held = condition.holds
            if held or condition.bad_s or verdict == "bad":
                condition.update(verdict, *_TIMING[name], settings.alarms.idle_clear_s)
                if condition.holds != held:
                    changed.append(name)
        if reading.loaded:
            # Under a load that holds the voltage there is no healthy voltage but that one.
            self.healthy_voltage_v = assessment.healthy_voltage_v or reading.voltage_v or 0
        return changed

    def _verdicts(
        self, settings: Settings, reading: Reading, vitals: Vitals, assessment: Assessment
    ) -> dict[str, Verdict]:
        limits, threshold = settings.limits, settings.alarms.threshold
        silent: Verdict = "idle" if reading.idle else "unknown"
        verdicts: dict[str, Verdict] = dict.fromkeys(NEED_LOAD, silent)
        for fault, forecast in assessment.forecasts.items():
            verdicts[fault] = _above(forecast.risk, threshold, threshold * RISK_CLEAR_SHARE)
        if reading.loaded:
            verdicts["power_loss"] = _power(assessment.power_ratio)
            verdicts["low_voltage"] = _floor(reading.voltage_v, limits.min_voltage_v)
        elif self._collapsed(reading):
            verdicts["power_loss"] = "bad"
        verdicts["over_current"] = _ceiling(reading.current_a, limits.max_current_a)
        verdicts["over_temperature"] = _ceiling(reading.stack_temp_c, limits.max_stack_temp_c)
        verdicts["blind"] = _sight(vitals, settings.alarms.blind_grace_s)
        return verdicts

    def _collapsed(self, reading: Reading) -> bool:
        """A failing stack can take the current down with it just as `power_loss` is due.

        That is no shutdown: a healthy stack relieved of its load rises to open circuit, and a
        controller's cut-off leaves at most one bad sample on the way down.
        """
        condition = self.by_alarm["power_loss"]
        if reading.voltage_v is None or condition.holds or condition.bad_s < RAISE_SAMPLES - 1:
            return False
        return reading.voltage_v < self.healthy_voltage_v * RECOVERED_VOLTAGE


def _above(value: float, raise_over: float, clear_under: float) -> Verdict:
    return "bad" if value > raise_over else "good" if value < clear_under else "between"


def _sight(vitals: Vitals, grace_s: int) -> Verdict:
    # The grace starts once blind, which leaves a load time to reconnect after a glitch.
    if not vitals.lost_s:
        return "good"
    return "bad" if vitals.blind_s > grace_s else "between"


def _power(ratio: float | None) -> Verdict:
    return "unknown" if ratio is None else _above(-ratio, -FAULT_POWER_RATIO, -POWER_CLEAR_RATIO)


def _ceiling(value: float | None, limit: float | None) -> Verdict:
    if limit is None:
        return "good"
    return "unknown" if value is None else _above(value, limit, limit - abs(limit) * LIMIT_MARGIN)


def _floor(value: float | None, limit: float | None) -> Verdict:
    return _ceiling(value and -value, limit and -limit)
