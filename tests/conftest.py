import pytest
from hypothesis import HealthCheck, settings
from leastwise import budget, limits

from tests.servers import serving

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


class Lenient:
    """A supervisor that allows everything, and keeps the costs that were reserved."""

    def __init__(self):
        self.costs = []

    def reserve(self, cost):
        self.costs.append(cost)

    def check(self):
        pass


@pytest.fixture(autouse=True)
def supervised():
    """Calls in process are held to the default limits, as the service's are. A test may set no supervisor instead."""
    token = budget.supervisor.set(lenient := Lenient())
    yield lenient
    budget.supervisor.reset(token)


@pytest.fixture
def database(tmp_path, monkeypatch):
    """A new database for the calls and commands that run in this process."""
    monkeypatch.setenv("LEASTWISE_DATABASE_URL", f"sqlite:///{tmp_path}/models.db")
    limits.settings.cache_clear()
    yield
    limits.settings.cache_clear()


@pytest.fixture(scope="session")
def server():
    """One service with default settings, shared by every test."""
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def http(server):
    return server.http
