"""Electronic loads: one serial or TCP link, and a module for each protocol."""

from pemfc_edge.config.load import Load
from pemfc_edge.hardware.loads.polled import PolledLoad
from pemfc_edge.hardware.loads.pushed import PushedLoad


def load_device(config: Load) -> PolledLoad | PushedLoad:
    return PushedLoad() if config.dialect.protocol == "push" else PolledLoad(config)
