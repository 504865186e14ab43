"""Paces the ticks on the monotonic clock, and answers to signals and to systemd."""

import faulthandler
import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from pemfc_edge.daemon.loop import Daemon

# Python's default of 5 ms lets one busy thread delay a tick by that much.
_SWITCH_INTERVAL_S = 0.0005


class Stop:
    """Catches the signals that ask the process to end. Make it before any relay is energised."""

    def __init__(self) -> None:
        # Unlike an Event, this takes no lock that a signal handler could deadlock on.
        self._asked: SimpleQueue[int] = SimpleQueue()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # Under nohup, a closed terminal is no reason to stop.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda number, _: self._asked.put(number))

    def wait(self, timeout_s: float) -> bool:
        try:
            self._asked.get(timeout=timeout_s)
        except Empty:
            return False
        return True


def pace(
    period_s: float, wait: Callable[[float], bool], clock: Callable[[], float] = time.monotonic
) -> Iterator[tuple[float, int]]:
    """Each tick's time, and how many were missed just before it, until `wait` says to stop."""
    start, count, missed = clock(), 0, 0
    while True:
        yield start + count * period_s, missed
        count += 1
        if wait(max(0, start + count * period_s - clock())):
            return
        missed = max(0, int((clock() - start) / period_s) - count)
        count += missed


def run_ticks(daemon: Daemon, stop: Stop) -> Iterator[None]:
    """Tick once a second, and yield after each, until a signal comes."""
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    # The watchdog's SIGABRT then shows where the loop hung.
    faulthandler.enable()
    # A full collection would otherwise walk every imported module in the middle of a tick.
    gc.freeze()
    for now, missed in pace(1, stop.wait):
        if missed:
            daemon.catch_up(missed, time.time())
        daemon.tick(now, time.time())
        notify_systemd("READY=1" if daemon.ticks == 1 else "WATCHDOG=1")
        yield
    notify_systemd("STOPPING=1")


def notify_systemd(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        # If systemd cannot be told, its watchdog acts. The tick must not wait for it.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.setblocking(False)
            link.sendto(message.encode(), f"\0{address[1:]}" if address[0] == "@" else address)
