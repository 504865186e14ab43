"""The simulated stack as a Source, at any speed, with no devices in between."""

from pemfc_edge.config.sensors import Region
from pemfc_edge.emulation.scene import scene_c
from pemfc_edge.hardware.camera import ThermalImage
from pemfc_edge.signals import INLET_TEMP, SENSORS, STACK_TEMP, Sample
from pemfc_edge.simulation.rig import Rig


class SimulatedSource:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._values = rig.step()

    def sample(self, now: float) -> Sample:
        self._values = self._rig.step()
        return Sample(self._values, dict.fromkeys(SENSORS))

    def thermal_image(self) -> ThermalImage:
        return ThermalImage(scene_c(self._values[STACK_TEMP], self._values[INLET_TEMP]), Region())

    def close(self) -> None:
        """There is nothing to let go of."""
