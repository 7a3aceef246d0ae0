import pytest
from hypothesis import HealthCheck, settings

from tests.servers import serving

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """One service with default settings, shared by every test."""
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def http(server):
    return server.http
