import gc
import os
from unittest.mock import patch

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

# Each process that imports NumPy would otherwise spin up a thread for every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_configure():
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each module's tests on one worker, so that its fixtures are made only once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


def pytest_collection_finish():
    """Keep the garbage collector from scanning, again and again, all that the tests imported."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def one_core():
    """Make `oxo()` referee in the test's own process, unless the test asks for `--workers`."""
    with patch("oxo_cli.events.executor.usable_cores", lambda: 1):
        yield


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


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """For a module's tests that leave the server as they found it, but for its stored games."""
    with serving(tmp_path_factory.mktemp("shared")) as started:
        yield started
