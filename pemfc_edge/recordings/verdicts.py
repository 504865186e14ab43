"""The rows of `replay --out`: each second's readings, and what the monitor made of them."""

from collections.abc import Sequence

from pemfc_edge.config.alarms import ALARMS
from pemfc_edge.signals import FAULTS, NAMES, SIGNALS
from pemfc_edge.status import Status

COLUMNS = (
    "elapsed_s",
    *NAMES,
    "healthy_voltage_v",
    "power_ratio",
    *(f"{fault}_{figure}" for fault in FAULTS for figure in ("risk", "time_to_fault_s")),
    *(f"{alarm}_warning" if alarm in FAULTS else alarm for alarm in ALARMS),
    "health",
)


def row(elapsed_s: int, values: Sequence[float], status: Status) -> list[float | str | None]:
    """None is an empty cell. Risks are not rounded, so that they agree with the warnings."""
    assessment = status.assessment
    cells: list[float | str | None] = [elapsed_s]
    cells += [v if signal.plausible(v) else None for signal, v in zip(SIGNALS, values, strict=True)]
    cells += (_rounded(assessment.healthy_voltage_v, 4), _rounded(assessment.power_ratio, 5))
    for fault in FAULTS:
        forecast = assessment.forecasts.get(fault)
        cells += (
            (forecast.risk, _rounded(forecast.time_to_fault_s, 1)) if forecast else (None, None)
        )
    active = [alarm.name for alarm in status.alarms if alarm.active]
    cells += [int(alarm in active) for alarm in ALARMS]
    cells.append(status.health.value)
    return cells


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
