import pytest


@pytest.fixture(autouse=True)
def own_cache(scratch, monkeypatch):
    monkeypatch.setenv("OXO_ENTRANT_CACHE", str(scratch.parent / "cache"))
