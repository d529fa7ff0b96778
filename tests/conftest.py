import pytest

from tests.adapters.server import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running
