import pytest

from tests.adapters.server import Server

# These hold tests that several modules inherit.
pytest.register_assert_rewrite("tests.adapters.attempts", "tests.adapters.reconnecting")


@pytest.fixture
def server():
    with Server() as running:
        yield running
