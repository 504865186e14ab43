"""The last stage of the monitor: from a sample and its assessment to a Status."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from pemfc_edge.alarms import events
from pemfc_edge.alarms.advice import advice
from pemfc_edge.alarms.conditions import Condition, Conditions
from pemfc_edge.alarms.health import SETTLED_S, Reading, Vitals, read
from pemfc_edge.alarms.hints import DriftCheck, ModeCheck
from pemfc_edge.alarms.life_cycle import Board
from pemfc_edge.config.alarms import Settings
from pemfc_edge.signals import FAULTS, SIGNALS
from pemfc_edge.status import Alarm, Assessment, Event, Health, Status

# Advice turns cautious at once, and specific again only after this long without doubt.
DOUBT_S = 10
# Water takes longer than this to cost the power. A loss that is quicker may be of hydrogen.
FLOOD_LEAD_S = 20
# An idle or starting spell shorter than this is part of a cycling load, and is not logged.
LOG_SPELL_S = 10


@dataclass(slots=True)
class Memory:
    """All that the stage carries from one second to the next, and across a restart."""

    vitals: Vitals = field(default_factory=Vitals)
    conditions: Conditions = field(default_factory=Conditions)
    board: Board = field(default_factory=Board)
    mode_check: ModeCheck = field(default_factory=ModeCheck)
    drift_check: DriftCheck = field(default_factory=DriftCheck)
    doubt_s: int = 0
    logged_health: Health = Health.STARTING


class AlarmStage:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.memory = Memory()
        # What has happened since the last second. It goes out with the next Status.
        self.pending: list[Event] = []
        self._fitted = [
            (column, signal.low, signal.high)
            for column, signal in enumerate(SIGNALS)
            if signal.sensor in settings.sensors
        ]

    def step(self, values: Sequence[float], assessment: Assessment) -> Status:
        settings, memory, board = self.settings, self.memory, self.memory.board
        reading = read(values, settings.stack)
        complete = all(low <= values[column] <= high for column, low, high in self._fitted)
        memory.vitals.update(reading, bool(assessment.forecasts), complete)
        self.pending += board.pass_time(1)
        changed = memory.conditions.update(settings, reading, memory.vitals, assessment)
        if changed or board.entries:
            self._annunciate(changed, values, assessment)
        if board.entries or board.tripped_by:
            self.pending += board.drive(settings.outputs)
        self._advise(reading, assessment)
        happened, self.pending = tuple(self.pending), []
        tripped = {name: name in board.tripped_by for name in settings.outputs}
        alarms = self._alarms() if board.entries else ()
        health = memory.vitals.health
        return Status(health, assessment, alarms, tripped, board.test_mode_for_s, happened)

    def clear(self, alarm: str, why: str) -> None:
        self.memory.conditions.by_alarm[alarm] = Condition()
        entry = self.memory.board.entries[alarm]
        entry.active = False
        self.pending.append(events.alarm_cleared(alarm, entry, why))

    def restore(self, memory: Memory) -> None:
        self.memory = memory
        for gone in memory.board.tripped_by.keys() - self.settings.outputs.keys():
            del memory.board.tripped_by[gone]

    def resume(self, gap_s: float) -> None:
        """Alarms and interlocks outlast a restart. What counted seconds in a row starts again."""
        board = self.memory.board
        self.memory = Memory(
            conditions=self.memory.conditions, board=board, doubt_s=self.memory.doubt_s
        )
        for condition in self.memory.conditions.by_alarm.values():
            condition.good_s = condition.bad_s = 0
        # If nobody knows how long a protection has been off, it has been off for long enough.
        self.pending += board.pass_time(round(gap_s)) if gap_s < inf else board.end_suspensions()
        self.pending += [events.alarm_kept(alarm) for alarm in self._alarms() if alarm.active]
        self.pending += [events.output_kept(*each) for each in board.tripped_by.items()]

    def trip_interlocks(self, cause: str) -> None:
        for name, output in self.settings.outputs.items():
            if output.role == "interlock":
                self.pending.append(self.memory.board.trip(name, output, cause))

    def _annunciate(
        self, changed: list[str], values: Sequence[float], assessment: Assessment
    ) -> None:
        memory, board = self.memory, self.memory.board
        was_in_doubt = memory.doubt_s > 0
        self._weigh_cause(assessment)
        in_doubt = memory.doubt_s > 0
        for alarm in changed:
            condition = memory.conditions.by_alarm[alarm]
            if condition.holds:
                entry = board.raise_alarm(alarm)
                text = advice(alarm, in_doubt)
                self.pending.append(events.alarm_raised(alarm, entry, text, values, assessment))
            else:
                idled = condition.idle_s >= self.settings.alarms.idle_clear_s
                self.clear(alarm, "idle" if idled else "recovered")
        if in_doubt != was_in_doubt:
            for fault in FAULTS:
                if board.is_active(fault) and fault not in changed:
                    self.pending.append(events.advice_changed(fault, advice(fault, in_doubt)))

    def _weigh_cause(self, assessment: Assessment) -> None:
        memory, forecasts = self.memory, assessment.forecasts
        warned = [fault for fault in FAULTS if memory.conditions.by_alarm[fault].holds]
        if not warned:
            memory.doubt_s = 0
        elif forecasts:
            sure = len(warned) == 1 and forecasts[warned[0]].confirmed and not self._sudden()
            memory.doubt_s = max(0, memory.doubt_s - 1) if sure else DOUBT_S

    def _sudden(self) -> bool:
        board = self.memory.board
        if not (board.is_active("flooding") and board.is_active("power_loss")):
            return False
        return board.entries["flooding"].age_s - board.entries["power_loss"].age_s < FLOOD_LEAD_S

    def _advise(self, reading: Reading, assessment: Assessment) -> None:
        settings, memory, vitals = self.settings, self.memory, self.memory.vitals
        if vitals.just_stopped(reading, settings.stack):
            active = [alarm for alarm, entry in memory.board.entries.items() if entry.active]
            self.pending.append(events.stack_stopped(active))
        if vitals.health is not memory.logged_health:
            brief = vitals.health in (Health.IDLE, Health.STARTING)
            needed_s = LOG_SPELL_S if brief else 1 if vitals.lost_s else SETTLED_S
            if vitals.same_health_s >= needed_s:
                memory.logged_health = vitals.health
                self.pending.append(events.health_changed(vitals.health))
        if reading.loaded and reading.voltage_v and reading.current_a:
            hint = memory.mode_check.update(settings.mode, reading.voltage_v, reading.current_a)
            if hint:
                self.pending.append(hint)
        if (drift_pct := assessment.reference_drift_pct) is not None:
            hint = memory.drift_check.update(drift_pct, settings.alarms.drift_advisory_pct)
            if hint:
                self.pending.append(hint)

    def _alarms(self) -> tuple[Alarm, ...]:
        in_doubt = self.memory.doubt_s > 0
        return tuple(
            Alarm(
                name,
                entry.active,
                entry.acknowledged,
                entry.shelved_for_s,
                entry.age_s,
                advice(name, in_doubt) if entry.active else "",
            )
            for name, entry in self.memory.board.entries.items()
        )
