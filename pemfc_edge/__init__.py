"""Early warning of flooding and air starvation for PEM fuel-cell rigs."""

import os

# onnxruntime reads this once, on import, and would otherwise upload usage data.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
