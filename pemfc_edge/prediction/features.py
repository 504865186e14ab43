"""From readings to the table of features that models choose their inputs from.

The features are relative to the stack's own past, so that one model serves every stack. A feature
is NaN where its signal is missing. Changing the meaning of one needs a new VERSION.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pemfc_edge.arrays import Flags, Floats
from pemfc_edge.config.stack import LoadMode, Stack
from pemfc_edge.prediction.memory import Memory
from pemfc_edge.prediction.reference import TRANSIENTS_S, Comparison, Observation, Reference
from pemfc_edge.prediction.regime import regime_of
from pemfc_edge.signals import CURRENT, IDLE_LOAD, NAMES, OUTLET_TEMP, SIGNALS, STACK_TEMP, VOLTAGE
from pemfc_edge.thermodynamics import THERMONEUTRAL_V, saturation_hpa

VERSION = 1
# No healthy stack works at less, so the reference never learns from it.
CREDIBLE_CELL_V = 0.3
SATURATED_RH_PCT = 99.5
# A stack may start this far below its reference, for each unit of load, without being faulty.
START_UP_ALLOWANCE = 0.1
# Beyond this doubt about the curve at the present load, the power ratio is unknown.
MAX_DOUBT = 0.04

# Each is used as asinh(value / unit): linear for small values, logarithmic for large ones.
_LEVELS = {
    "loaded": 1,
    "holds_voltage": 1,
    "load": 0.5,
    "jitter": 0.008,
    "loss": 0.08,
    "oddity": 0.15,
    "doubt": 0.005,
    "unsettled": 0.15,
    "youth": 0.3,
    "just_loaded": 0.5,
    "below_floor": 0.004,
    "below_old_floor": 0.006,
    "below_peak": 0.006,
    "usual_swing": 0.008,
    "purge_jump": 0.003,
    "since_purge": 40,
    "purge_overdue": 20,
    "stack_temp": 15,
    "air_rise": 10,
    "has_stack_temp": 1,
    "has_outlet_temp": 1,
    "has_air_rise": 1,
    "has_pressure_drop": 1,
    "has_vapour_gain": 1,
}
# A source less its own average: its unit, and the averages' time constants in seconds.
_TRENDS = {
    "load": (0.06, (6, 40, 200)),
    "oddity": (0.015, (30, 200)),
    "condition": (0.005, (4, 20, 80, 300, 1500)),
    "stack_temp": (1, (15, 60, 300)),
    "outlet_temp": (1, (40,)),
    "inlet_temp": (1, (200,)),
    "air_rise": (0.6, (12, 150)),
    "pressure_drop": (0.08, (10, 80, 600)),
    "vapour_gain": (0.8, (30, 200)),
    "air_resistance": (0.06, (80, 600)),
    "casing_resistance": (0.06, (80, 600)),
}
_TREND_SOURCES = [source for source, (_, spans) in _TRENDS.items() for _ in spans]
_TREND_S = np.array([span for _, spans in _TRENDS.values() for span in spans], float)
_UNITS = np.array([*_LEVELS.values(), *(_TRENDS[source][0] for source in _TREND_SOURCES)])
RELATIVE = (
    *_LEVELS,
    *(f"{source}_trend_{span:.0f}s" for source, span in zip(_TREND_SOURCES, _TREND_S, strict=True)),
)
FEATURES = (*RELATIVE, *NAMES)

_HAS_STACK_TEMP, _HAS_OUTLET_TEMP = map(FEATURES.index, ("has_stack_temp", "has_outlet_temp"))
_LOW, _HIGH = np.array([(signal.low, signal.high) for signal in SIGNALS]).T
_THERMAL_S = np.array([90.0, 220.0])
_DRIVE_AVERAGES_S = np.array([*TRANSIENTS_S, 600])


class Frame(NamedTuple):
    """Each field is shaped (seconds, runs, ...)."""

    table: Floats  # FEATURES on the last axis
    loaded: Flags
    power_ratio: Floats  # NaN where the reference cannot tell
    healthy_voltage_v: Floats
    reference_age_s: Floats
    drift_pct: Floats


def tells_faults_apart(table: Floats) -> Flags:
    """Without a temperature, nothing tells a wet anode from a hot, dry or airless cathode."""
    return table[..., _HAS_STACK_TEMP] + table[..., _HAS_OUTLET_TEMP] > 0


class Features:
    def __init__(self, stacks: Sequence[Stack], mode: LoadMode) -> None:
        self._cells = np.array([stack.cells for stack in stacks])
        self._rated_a = np.array([stack.rated_current_a for stack in stacks])
        self.regime = regime_of(mode)
        self.reference = Reference.generic(len(stacks), self.regime)
        self.memory = Memory()

    def interrupt(self) -> None:
        """After a long time unwatched, only the reference still holds."""
        self.memory = Memory()
        self.reference.interrupt()

    @np.errstate(invalid="ignore", divide="ignore", under="ignore")
    def step(self, values: Floats, learn: bool = True) -> Frame:
        """Take readings shaped (seconds, runs, signals)."""
        raw = np.where((values >= _LOW) & (values <= _HIGH), values, np.nan)
        recent = self.memory.windows("readings", raw, 5)
        steady = _despike(recent)
        seen = self._observe(steady, recent, learn)
        comparison = self.reference.step(seen, self.regime)
        condition = np.where(seen.loaded, comparison.condition, np.nan)
        sources = {
            "loaded": seen.loaded,
            "holds_voltage": self.regime.holds_voltage,
            "load": seen.drive,
            "jitter": seen.jitter,
            "oddity": comparison.oddity,
            "condition": condition,
            "loss": self.regime.power_ratio(seen.response, comparison.loss) - 1,
            "doubt": comparison.doubt,
            "unsettled": comparison.unsettled,
            "youth": 300 / (300 + np.minimum(comparison.age_s, 3600)),
            "just_loaded": 60 / (60 + self.memory.since("idle", ~seen.loaded)),
            **_sawtooth(condition, self.memory),
            **_air_side(steady, self._heat(steady)),
        }
        healthy_v = steady[..., VOLTAGE] * np.exp(-comparison.residual)
        newest_load = raw[..., CURRENT] / self._rated_a
        return Frame(
            table=self._tabulate(sources, raw),
            # The newest reading decides, so that a forecast starts and stops with the load itself.
            loaded=np.where(newest_load == newest_load, newest_load >= IDLE_LOAD, seen.loaded)
            & (steady[..., VOLTAGE] == steady[..., VOLTAGE]),
            power_ratio=self._power_ratio(seen, comparison),
            healthy_voltage_v=np.where(self.regime.holds_voltage, np.nan, healthy_v),
            reference_age_s=comparison.age_s,
            drift_pct=100 * comparison.drift / self.regime.response_per_power,
        )

    def _power_ratio(self, seen: Observation, comparison: Comparison) -> Floats:
        shortfall = np.maximum(-comparison.residual, 0)
        allowance = np.minimum(START_UP_ALLOWANCE * comparison.unsettled, shortfall)
        ratio = self.regime.power_ratio(seen.response, comparison.residual + allowance)
        # Even the generic curve can tell a collapse.
        return np.where((comparison.doubt < MAX_DOUBT) | (ratio < 0.5), ratio, np.nan)

    def _observe(self, steady: Floats, recent: Floats, learn: bool) -> Observation:
        cell_v, load = self._per_unit(steady)
        loaded = (load >= IDLE_LOAD) & (cell_v == cell_v)
        drive, response = self.regime.drive_and_response(cell_v, load)
        recent_drive, recent_response = self.regime.drive_and_response(*self._per_unit(recent))
        # The drive's last five seconds allow for a meter whose other reading comes late.
        jitter = 0.25 * _span(recent_drive) + 0.3 * _span(recent_response[:, -3:])
        drive = np.minimum(np.maximum(drive, 0.01), 2)
        drives = np.repeat(drive[..., np.newaxis], len(_DRIVE_AVERAGES_S), -1)
        drives[~loaded, -1] = np.nan
        averages = self.memory.averages("drive", drives, _DRIVE_AVERAGES_S)
        return Observation(
            drive=drive,
            response=np.where(loaded, response, np.nan),
            transients=(drives - averages)[..., :-1],
            usual_drive=averages[..., -1],
            jitter=np.fmax(jitter, 0),
            loaded=loaded,
            credible=loaded & (cell_v > CREDIBLE_CELL_V) & learn,
        )

    def _heat(self, steady: Floats) -> Floats:
        """The heat given off, for each unit of load, averaged as a light and a heavy stack would."""
        cell_v, load = self._per_unit(steady)
        heat = np.repeat((load * (THERMONEUTRAL_V - cell_v))[..., np.newaxis], len(_THERMAL_S), -1)
        return self.memory.averages("heat", heat, _THERMAL_S)

    def _per_unit(self, values: Floats) -> tuple[Floats, Floats]:
        return values[..., VOLTAGE] / self._cells, values[..., CURRENT] / self._rated_a

    def _tabulate(self, sources: dict[str, Floats | Flags | bool], raw: Floats) -> Floats:
        columns = np.empty((len(RELATIVE), *raw.shape[:2]))
        for column, name in zip(columns, (*_LEVELS, *_TREND_SOURCES), strict=True):
            column[...] = sources[name]
        relative = columns.transpose(1, 2, 0)
        trends = relative[..., len(_LEVELS) :]
        trends -= self.memory.averages("trends", trends, _TREND_S)
        squashed = np.arcsinh((relative / _UNITS).astype(np.float32, order="C"))
        return np.concatenate([squashed, raw], -1, dtype=np.float32)


def _span(recent: Floats) -> Floats:
    span: Floats = np.fmax.reduce(recent, 1) - np.fmin.reduce(recent, 1)
    return span


def _despike(recent: Floats) -> Floats:
    """The median of the last three seconds for V and I, and of the last five for the rest."""
    ranked = recent.copy()
    ranked[:, :2, :, VOLTAGE:] = np.nan
    ranked.sort(axis=1)
    present = (ranked == ranked).sum(1, keepdims=True)
    # Of two readings take the higher voltage and the lower current: a pulse does the opposite.
    middle = np.maximum(present - (np.arange(len(SIGNALS)) == CURRENT), 0) // 2
    return np.take_along_axis(ranked, middle, 1)[:, 0].astype(np.float64)


def _sawtooth(condition: Floats, memory: Memory) -> dict[str, Floats]:
    """How the condition stands against the last five minutes, which may hold only a few purges."""
    past = memory.windows("condition", condition, 300)
    old_floor = np.fmin.reduce(past[:, :-70], 1)
    rise = past[:, -1] - np.fmin(past[:, -2], past[:, -3])
    purge_jump = np.fmax.reduce(memory.windows("rises", rise, 240), 1)
    since_purge = np.minimum(memory.since("purge", rise > 0.5 * purge_jump), 300)
    longest_wait = memory.windows("waits", np.where(rise > 0.5 * purge_jump, 0, since_purge), 300)
    # Only waits that ended count, so a purge that never comes grows ever more overdue.
    ended = np.where(longest_wait[:, 1:] == 0, longest_wait[:, :-1], 0)
    return {
        "below_floor": condition - np.fmin.reduce(past[:, -160:-15], 1),
        "below_old_floor": condition - old_floor,
        "below_peak": condition - np.fmax.reduce(past[:, -100:], 1),
        "usual_swing": np.fmax.reduce(past[:, :-70], 1) - old_floor,
        "purge_jump": purge_jump,
        "since_purge": since_purge,
        "purge_overdue": since_purge - np.fmax.reduce(ended, 1),
    }


def _air_side(steady: Floats, heat: Floats) -> dict[str, Floats | Flags]:
    stack_c, inlet_c, inlet_hpa, _, outlet_c, outlet_hpa, *_ = steady.transpose(2, 0, 1)
    # A saturated sensor says only that the true value is unknown.
    temperature_c, rh_pct = steady[..., 1:5:3], steady[..., 3:7:3]
    vapour_hpa = np.where(rh_pct < SATURATED_RH_PCT, rh_pct, np.nan) * saturation_hpa(temperature_c)
    sources = {
        "stack_temp": stack_c - 40,
        "outlet_temp": outlet_c,
        "air_rise": outlet_c - inlet_c,
        "pressure_drop": inlet_hpa - outlet_hpa,
        "vapour_gain": (vapour_hpa[..., 1] - vapour_hpa[..., 0]) / 100,
    }
    masks = {f"has_{name}": source == source for name, source in sources.items()}
    # Warming for each unit of heat. A flooded stack warms too, but only by the heat it adds.
    rise_k = steady[..., [OUTLET_TEMP, STACK_TEMP]] - inlet_c[..., np.newaxis]
    resistance = np.log(np.maximum(rise_k + 3, 1) / np.maximum(heat + 0.08, 0.01))
    resistances = {"air_resistance": resistance[..., 0], "casing_resistance": resistance[..., 1]}
    return {"inlet_temp": inlet_c, **sources, **masks, **resistances}
