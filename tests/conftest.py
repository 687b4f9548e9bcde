import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite(
    "tests.commands", "tests.memory", "tests.terminals", "tests.wire", "tests.tracebacks"
)

from tests.wire import serving  # noqa: E402 - after its asserts are registered

pytest_plugins = ["tests.tracebacks.plugin"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working directory, with a space in its path."""
    directory = tmp_path / "my bots"
    directory.mkdir()
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as started:
        yield started
