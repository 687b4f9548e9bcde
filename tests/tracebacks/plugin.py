"""A pytest plugin that fails a test if any process that it started printed a traceback.

sitecustomize.py, beside this file, makes each Python process leave a report in one folder. A test
that wants a traceback says so, and then fails without one:

    @pytest.mark.expects_traceback("ZeroDivisionError")
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

HEADING = "Traceback (most recent call last)"
_FOLDER = "OXO_TEST_TRACEBACKS"

_bytes_read = {}
_expected_seen = pytest.StashKey[bool]()


def check_stderr(text):
    """Report a traceback in a process's output. Under `python -I` it leaves no report itself."""
    if HEADING in text:
        descriptor, _ = tempfile.mkstemp(dir=os.environ[_FOLDER])
        with os.fdopen(descriptor, "w", errors="replace") as report:
            report.write(text)


def pytest_configure(config):
    config.addinivalue_line("markers", "expects_traceback(pattern): a process prints one like this")
    environment = pytest.MonkeyPatch()
    config.add_cleanup(environment.undo)
    folder = tempfile.mkdtemp(prefix="oxo-tracebacks-")
    config.add_cleanup(lambda: shutil.rmtree(folder))
    environment.setenv(_FOLDER, folder)
    environment.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    finally:
        _fail_on_tracebacks(item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    # A fixture's processes, such as a server, run until here.
    try:
        result = yield
    finally:
        _fail_on_tracebacks(item)
    if item.get_closest_marker("expects_traceback") and _expected_seen not in item.stash:
        pytest.fail("no process printed the traceback that the test expects", pytrace=False)
    return result


def _fail_on_tracebacks(item):
    marker, unexpected = item.get_closest_marker("expects_traceback"), []
    for path in Path(os.environ[_FOLDER]).iterdir():
        # A process that serves many tests, such as a Dask worker, keeps adding to its report.
        data = path.read_bytes()
        news = data[_bytes_read.get(path, 0) :].decode(errors="replace")
        _bytes_read[path] = len(data)
        if HEADING not in news:
            continue
        if marker and re.search(marker.args[0], news):
            item.stash[_expected_seen] = True
        else:
            unexpected.append(news)
    if unexpected:
        pytest.fail("a process printed a traceback:\n" + "\n".join(unexpected), pytrace=False)
