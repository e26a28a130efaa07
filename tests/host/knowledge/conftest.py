import pytest


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """These fits end before a worker could help."""
    monkeypatch.setattr("cocgp.parallel.usable_cores", lambda: 1)
