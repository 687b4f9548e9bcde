"""The plugin, run on a small suite of its own."""

import os
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path
from subprocess import run

from tests.commands import ROOT

SUITE = """
import subprocess, sys
import pytest
from tests.commands import running

def python(code):
    subprocess.run([sys.executable, "-c", code], stderr=subprocess.DEVNULL)

def test_bad_crash():
    python("1 / 0")

def test_bad_crash_of_a_thread():
    python("import threading; threading.Thread(target=lambda: 1 / 0).start()")

def test_bad_logged():
    python("import logging\\ntry: 1 / 0\\nexcept Exception: logging.exception('retrying')")

def test_bad_written_to_the_descriptor():
    python("import os, traceback\\ntry: 1 / 0\\nexcept Exception: "
           "os.write(2, traceback.format_exc().encode())")

def test_bad_grandchild():
    python("import subprocess, sys; subprocess.run([sys.executable, '-c', '1 / 0'], stderr=-1)")

def test_bad_isolated():
    with running(sys.executable, "-IS", "-c", "1 / 0") as process:
        process.wait()

@pytest.fixture
def crashes_afterwards():
    yield
    python("1 / 0")

def test_bad_fixture(crashes_afterwards):
    pass

@pytest.mark.expects_traceback("KeyError")
def test_bad_another_than_expected():
    python("1 / 0")

@pytest.mark.expects_traceback("ZeroDivisionError")
def test_bad_expected_in_vain():
    python("pass")

@pytest.mark.expects_traceback("ZeroDivisionError")
def test_good_expected():
    python("1 / 0")

def test_good_plain_error():
    python("raise SystemExit('no such file')")
"""


def test_a_traceback_fails_the_test_that_caused_it(scratch):
    Path("test_suite.py").write_text(SUITE)
    flags = ["-p", "tests.tracebacks.plugin", "--junitxml=report.xml", "--tb=line"]
    # Without this run's own variables, the inner run's failures stay its own.
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    run([sys.executable, "-m", "pytest", *flags], env=environment, capture_output=True)
    cases = list(ElementTree.parse("report.xml").iter("testcase"))
    names = {case.get("name") for case in cases}
    failures = {case.get("name"): case[0].get("message") for case in cases if len(case)}
    assert len(names) == SUITE.count("def test_")
    assert set(failures) == {name for name in names if name.startswith("test_bad_")}
    assert all("traceback" in message for message in failures.values())
