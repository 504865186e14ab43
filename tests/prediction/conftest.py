import pytest

from pemfc_edge.bundled import DEFAULT_MODEL
from pemfc_edge.prediction.model import Model


@pytest.fixture(scope="session")
def model():
    return Model(DEFAULT_MODEL)
