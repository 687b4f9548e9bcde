import pytest


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """Make `oxo()` referee in the test's own process, unless the test asks for `--workers`."""
    monkeypatch.setattr("oxo_cli.events.executor.usable_cores", lambda: 1)
