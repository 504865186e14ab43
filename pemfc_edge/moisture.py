"""Water vapour in air."""

import numpy as np

from pemfc_edge.arrays import Floats


def saturation_hpa(temperature_c: Floats) -> Floats:
    """Saturation vapour pressure, by the Magnus formula."""
    pressure: Floats = 6.112 * np.exp(17.62 * temperature_c / (243.12 + temperature_c))
    return pressure
