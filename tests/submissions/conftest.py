import pytest


@pytest.fixture(autouse=True)
def entrant_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OXO_ENTRANT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def field(tmp_path):
    """An empty folder of entrants, with a space in its path."""
    directory = tmp_path / "class of 26"
    directory.mkdir()
    return directory
