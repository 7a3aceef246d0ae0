import pytest
from leastwise.limits import settings


@pytest.fixture
def limit(monkeypatch):
    """Set limits for one test, as in limit(max_cells=10)."""

    def apply(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"LEASTWISE_{name.upper()}", str(value))
        settings.cache_clear()

    yield apply
    monkeypatch.undo()
    settings.cache_clear()
