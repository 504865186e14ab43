"""Alarms as the operator sees them, after ISA-18.2, and the outputs that they trip."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pemfc_edge.config.alarms import LIMITS, Output
from pemfc_edge.status import Event

# A protection that is off for longer than a working day has been forgotten.
MAX_SUSPENSION_S = 12 * 3600


@dataclass(slots=True)
class Entry:
    """Listed while it is active, unacknowledged or shelved."""

    active: bool = False
    acknowledged: bool = True
    shelved_for_s: int = 0
    age_s: int = 0


@dataclass(slots=True)
class Board:
    entries: dict[str, Entry] = field(default_factory=dict)
    # Each tripped output, with the alarm that tripped it first.
    tripped_by: dict[str, str] = field(default_factory=dict)
    test_mode_for_s: int = 0

    def is_active(self, alarm: str) -> bool:
        return alarm in self.entries and self.entries[alarm].active

    def raise_alarm(self, alarm: str) -> Entry:
        entry = self.entries.setdefault(alarm, Entry())
        entry.active, entry.acknowledged, entry.age_s = True, False, 0
        return entry

    def pass_time(self, seconds: int) -> list[Event]:
        for entry in self.entries.values():
            entry.age_s += seconds
        return self._count_down(seconds)

    def end_suspensions(self) -> list[Event]:
        return self._count_down(MAX_SUSPENSION_S)

    def _count_down(self, seconds: int) -> list[Event]:
        events = []
        for alarm, entry in list(self.entries.items()):
            if 0 < entry.shelved_for_s <= seconds:
                events.append(unshelved(alarm))
            entry.shelved_for_s = max(0, entry.shelved_for_s - seconds)
            if entry.acknowledged and not (entry.active or entry.shelved_for_s):
                del self.entries[alarm]
        if self.test_mode_for_s:
            self.test_mode_for_s = max(0, self.test_mode_for_s - seconds)
            if not self.test_mode_for_s:
                events.append(TEST_MODE_ENDED)
        return events

    def causes(self, output: Output) -> list[str]:
        """The alarms that call for this output to trip."""
        return [
            alarm
            for alarm, entry in self.entries.items()
            if entry.active
            and alarm in output.alarms
            and not entry.shelved_for_s
            and not (output.silence_on_ack and entry.acknowledged)
            and (alarm in LIMITS or not self.test_mode_for_s)
        ]

    def drive(self, outputs: Mapping[str, Output]) -> Iterator[Event]:
        for name, output in outputs.items():
            causes = self.causes(output)
            if causes and name not in self.tripped_by:
                yield self.trip(name, output, causes[0])
            elif not causes and name in self.tripped_by and output.role == "alarm":
                yield self.release(name)

    def trip(self, name: str, output: Output, cause: str) -> Event:
        self.tripped_by[name] = cause
        message = f"Output {name} (GPIO {output.pin}) dropped for {cause}."
        if output.role == "interlock":
            message += " It stays so until you remove the cause and run `pemfc-edge reset`."
        return Event("output_tripped", "warning", message, {"output": name, "cause": cause})

    def release(self, name: str) -> Event:
        del self.tripped_by[name]
        message = f"Output {name} is energised again."
        return Event("output_released", "info", message, {"output": name})


TEST_MODE_ENDED = Event("test_mode_ended", "info", "Test mode is over: every alarm trips again.")


def unshelved(alarm: str) -> Event:
    return Event("alarm_unshelved", "info", f"{alarm} is back in service.", {"alarm": alarm})
