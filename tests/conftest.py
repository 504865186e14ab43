from pathlib import Path

import pytest
from hypothesis import settings

import pemfc_edge  # noqa: F401  (turns onnxruntime's telemetry off before any test imports it)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Other people's measurements, which are kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return folder
