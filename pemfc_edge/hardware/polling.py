"""Keeps one device's hangs and failures away from the tick, and brings the device back."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass

from pemfc_edge.hardware.device import Device, DeviceError
from pemfc_edge.signals import SIGNALS

# A measurement begun longer ago than this belongs to an earlier second.
_MAX_AGE_S = 1.0
# Single bus errors are routine. A device is lost at the second miss within this many ticks and
# back after as many good ones, so a loose wire is one report and not a stream of them.
_RECENT_TICKS = 5
_LOST_AT_MISSES = 2
# The camera needs this long to give its first image.
_SET_UP_TICKS = 2

# A poll starts ahead of the tick by what the slowest recent poll took, plus the margin.
_MARGIN_S = 0.15
_FIRST_GUESS_S = 0.4
_MAX_LEAD_S = 0.9


@dataclass(frozen=True, slots=True)
class _Reading:
    begun_s: float
    values: tuple[float, ...]


class Poller:
    """One thread calls `poll`, which may block; the tick calls `take`, which never does."""

    def __init__(self, sensor: str, device: Device, cause_if_late: str) -> None:
        self.sensor = sensor
        self.device = device
        self._signals = [signal for signal in SIGNALS if signal.sensor == sensor]
        self._cause_if_late = cause_if_late
        self._is_open = False
        self._fresh: deque[_Reading] = deque(maxlen=1)
        self._failure: DeviceError | None = None
        self._missed: deque[bool] = deque(maxlen=_RECENT_TICKS)
        self._cause: str | None = None

    def poll(self, now: float) -> bool:
        """Measure, after opening the device if need be. True if that gave a reading."""
        try:
            if not self._is_open:
                self.device.open()
                self._is_open = True
            values = self._checked(self.device.read())
        except DeviceError as error:
            self._fail(error)
        except Exception as error:  # Drivers fail in ways of their own, and none may end polling.
            self._fail(DeviceError(f"Its driver failed with {error!r}. Check it and its wiring."))
        else:
            self._fresh.append(_Reading(now, values))
            return True
        return False

    def take(self, now: float) -> tuple[dict[str, float], str | None]:
        """This second's values by signal, each handed out once, and why the device is lost."""
        reading = self._fresh.pop() if self._fresh else None
        if reading is None or now - reading.begun_s > _MAX_AGE_S:
            failure = self._failure
            setting_up = len(self._missed) < _SET_UP_TICKS and failure is None
            self._missed.append(not setting_up)
            if sum(self._missed) >= _LOST_AT_MISSES or (failure and not failure.routine):
                self._cause = str(failure or self._cause_if_late)
            return {}, self._cause
        self._missed.append(False)
        if not any(self._missed):
            self._cause = self._failure = None
        names = (signal.name for signal in self._signals)
        return dict(zip(names, reading.values, strict=True)), self._cause

    def _checked(self, values: tuple[float, ...]) -> tuple[float, ...]:
        for signal, value in zip(self._signals, values, strict=True):
            if not signal.plausible(value):
                raise DeviceError(
                    f"{signal.label} reads {value:.6g} {signal.unit}, outside {signal.low:g} to "
                    f"{signal.high:g}. Check the device, its wiring and where it is mounted."
                )
        return values

    def _fail(self, error: DeviceError) -> None:
        self._failure = error
        if error.reopen or not self._is_open:
            self.device.close()
            self._is_open = False


class Worker(threading.Thread):
    """Polls once a second, timed to finish just before the tick.

    It is never replaced, so a device that hangs for good costs this one thread.
    """

    def __init__(self, poller: Poller) -> None:
        super().__init__(name=f"poll-{poller.sensor}", daemon=True)
        self.poller = poller
        # The time of any recent tick. Only its phase matters.
        self.tick_s = time.monotonic()
        self.polled = threading.Event()
        self.stopping = threading.Event()

    def run(self) -> None:
        took_s: deque[float] = deque([_FIRST_GUESS_S], maxlen=30)
        start_s = served_s = self.tick_s
        while not self.stopping.wait(start_s - time.monotonic()):
            worked = self.poller.poll(time.monotonic())
            self.polled.set()
            now = time.monotonic()
            # A timeout or a set-up says nothing of how long the next reading will take.
            if worked and now - start_s < _MAX_AGE_S:
                took_s.append(now - start_s)
            # The half second keeps jitter in the ticks from having one served twice.
            served_s = self.tick_s + math.ceil(max(now, served_s + 0.5) - self.tick_s)
            start_s = max(now, served_s - min(max(took_s) + _MARGIN_S, _MAX_LEAD_S))
        self.poller.device.close()
