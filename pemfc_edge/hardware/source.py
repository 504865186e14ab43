"""The Source of a real rig: every fitted device, polled on a thread of its own."""

import math
import time
from collections.abc import Mapping

from pemfc_edge.config.sensors import Camera, I2c, Inlet, Outlet
from pemfc_edge.hardware.bme280 import Bme280
from pemfc_edge.hardware.camera import ThermalCamera, ThermalImage
from pemfc_edge.hardware.device import Device
from pemfc_edge.hardware.i2c import STUCK_BUS, I2cBus, OpenBus, open_system_bus
from pemfc_edge.hardware.polling import Poller, Worker
from pemfc_edge.signals import NAMES, STACK_TEMP, Sample

_LATE_LOAD = "The load's readings come too late to use. Check its cable, baud rate and gap_s."
_FIRST_READING_S = 0.5
_CLOSING_S = 1.0


def i2c_devices(
    i2c: I2c,
    inlet: Inlet | None,
    outlet: Outlet | None,
    camera: Camera | None,
    open_bus: OpenBus = open_system_bus,
) -> dict[str, Device]:
    """The fitted I2C sensors by name, not yet opened."""
    devices: dict[str, Device] = {
        name: Bme280(I2cBus(i2c.bus, open_bus), section.address)
        for name, section in (("inlet", inlet), ("outlet", outlet))
        if section
    }
    if camera:
        devices["camera"] = ThermalCamera(I2cBus(i2c.bus, open_bus), camera)
    return devices


class HardwareSource:
    """Takes the devices by their name in `signals.SENSORS`, and starts polling them."""

    def __init__(self, devices: Mapping[str, Device]) -> None:
        self._camera = devices.get("camera")
        self._image: ThermalImage | None = None
        self._workers = {
            name: Worker(Poller(name, device, _LATE_LOAD if name == "load" else STUCK_BUS))
            for name, device in devices.items()
        }
        for worker in self._workers.values():
            worker.start()
        # A short wait lets the very first sample hold V and I.
        if load := self._workers.get("load"):
            load.polled.wait(_FIRST_READING_S)

    def sample(self, now: float) -> Sample:
        """Call once a second, with the tick's time on the monotonic clock. Never blocks."""
        readings: dict[str, float] = {}
        causes = {}
        for name, worker in self._workers.items():
            worker.tick_s = now
            values, causes[name] = worker.poller.take(now)
            readings |= values
        if isinstance(self._camera, ThermalCamera):
            self._image = self._camera.image if NAMES[STACK_TEMP] in readings else None
        return Sample(tuple(readings.get(name, math.nan) for name in NAMES), causes)

    def thermal_image(self) -> ThermalImage | None:
        """The image behind the latest sample, or None if that has no stack temperature."""
        return self._image

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stopping.set()
        deadline = time.monotonic() + _CLOSING_S
        for worker in self._workers.values():
            worker.join(max(0.0, deadline - time.monotonic()))
