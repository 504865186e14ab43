"""A load that is asked for its voltage and current, as a Device."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from pemfc_edge.config.load import Load
from pemfc_edge.hardware.device import DeviceError
from pemfc_edge.hardware.loads import frames, modbus, scpi
from pemfc_edge.hardware.loads.link import BadReply, Link


@dataclass(frozen=True)
class _Protocol:
    measure: Callable[[Link], tuple[float, float]]
    set_remote: Callable[[Link, bool], None]
    # Where V and I come in one checked message, a quiet line is all that it takes.
    get_in_step: Callable[[Link, bool], None] = lambda link, after_trouble: None


_PROTOCOLS = {
    "scpi": _Protocol(scpi.measure, scpi.set_remote, scpi.get_in_step),
    "frames": _Protocol(frames.measure, frames.set_remote),
    "modbus": _Protocol(modbus.measure, modbus.set_remote),
}


class PolledLoad:
    def __init__(self, config: Load) -> None:
        self._config = config
        self._link = Link(config)
        self._protocol = _PROTOCOLS[config.dialect.protocol]
        self._in_step = False
        self._troubled = False
        self._remote = False

    def open(self) -> None:
        self._in_step = False
        self._link.open()

    def read(self) -> tuple[float, float]:
        try:
            if not self._in_step:
                self._prepare()
            return self._protocol.measure(self._link)
        except BadReply as reply:
            self._in_step, self._troubled = False, True
            # Reopening a serial port toggles DTR and RTS, which power some makers' cables.
            # A TCP connection is best replaced: its far end may have forgotten it.
            raise DeviceError(
                f"The load on {self._config.port} {reply}.", reopen=self._link.is_tcp
            ) from reply

    def close(self) -> None:
        if self._remote:
            self._remote = False
            with suppress(DeviceError, BadReply):
                self._protocol.set_remote(self._link, False)
        self._link.close()

    def _prepare(self) -> None:
        if self._troubled:
            self._link.drain(self._link.timeout_s / 2)
        # Again after any trouble: a load that was switched off comes back in local mode.
        if self._config.remote:
            self._remote = True
            self._protocol.set_remote(self._link, True)
        self._protocol.get_in_step(self._link, self._troubled)
        self._in_step, self._troubled = True, False
