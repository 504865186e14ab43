"""Push and e-mail notifications. Apprise is large, so it runs in a short-lived process."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import get_args

from pemfc_edge.config.services import Notify
from pemfc_edge.drain import Drain
from pemfc_edge.errors import UserError
from pemfc_edge.outputs.documents import TEST_EVENT, lasting_events
from pemfc_edge.outputs.notify_child import INVALID_URL
from pemfc_edge.status import Event, Level, Tick
from pemfc_edge.storage.periods import local_time

_LEVELS = get_args(Level)
# Good news follows the bad, and a monitor that stops must say so.
_ALWAYS = ("alarm_cleared", "stopped")
_QUEUED_EVENTS = 200
_EVENTS_PER_MESSAGE = 20
# An alarm goes at once. The rest is gathered, so that a loose wire does not flood a phone.
_GATHER_S = 60
_RETRY_S = 30
_PATIENCE_S = 60
_TITLE_CHARS = 100
# A Pi Zero has the memory for one Apprise at a time.
_ONE_CHILD = threading.Lock()

_Dated = tuple[float, Event]


class Notifier:
    """One for each URL, so that a retry repeats nothing to those that worked."""

    def __init__(self, settings: Notify, index: int) -> None:
        self._least = _LEVELS.index(settings.level)
        self.drain: Drain[_Dated] = Drain(
            f"notify.urls[{index}]",
            lambda events: _send(settings, index, events),
            _QUEUED_EVENTS,
            batch_size=_EVENTS_PER_MESSAGE,
            linger_s=_GATHER_S,
            retry_s=_RETRY_S,
        )

    def publish(self, tick: Tick) -> None:
        for event in lasting_events(tick):
            if _LEVELS.index(event.level) >= self._least or event.name in _ALWAYS:
                self.drain.put((tick.time, event), urgent=event.name == "alarm_raised")

    def close(self) -> None:
        self.drain.close(timeout_s=5)


def notifiers(settings: Notify) -> list[Notifier]:
    return [Notifier(settings, index) for index in range(len(settings.urls))]


def send_test(settings: Notify) -> None:
    problems = []
    for index in range(len(settings.urls)):
        try:
            _send(settings, index, [(time.time(), TEST_EVENT)])
        except ConnectionError as error:
            problems.append(f"{error}.")
    if problems:
        raise UserError(" ".join(problems))


def _send(settings: Notify, index: int, events: Sequence[_Dated]) -> None:
    worst = max(
        (event for _, event in events),
        key=lambda event: (event.name == "alarm_raised", _LEVELS.index(event.level)),
    )
    headline = " ".join(worst.message.split()).partition(". ")[0][:_TITLE_CHARS]
    job = {
        "url": settings.urls[index].get_secret_value(),
        "title": f"{socket.gethostname()}: {headline}",
        "body": "\n".join(f"{local_time(at)} {event.message}" for at, event in events),
        "level": worst.level,
    }
    status = _run_child(json.dumps(job))
    # The URL is a secret, and so may be whatever the service answers.
    if status == INVALID_URL:
        raise ConnectionError(
            f"notify.urls[{index}] is not a URL that Apprise knows. Compare it with Apprise's list"
        )
    if status != 0:
        raise ConnectionError(
            f"The service at notify.urls[{index}] took no message. "
            "Check the network, and the address and credentials in that URL"
        )


def _run_child(job: str) -> int | None:
    """The job goes by standard input, since anyone can read a process's arguments."""
    command = [sys.executable, "-P", "-m", "pemfc_edge.outputs.notify_child"]
    with _ONE_CHILD:
        try:
            return subprocess.run(
                command, input=job.encode(), capture_output=True, timeout=_PATIENCE_S
            ).returncode
        except subprocess.TimeoutExpired:
            return None
