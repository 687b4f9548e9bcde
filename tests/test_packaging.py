"""The package's metadata, its version ranges, and our advice on installing it."""

import importlib
import re
import runpy
import tomllib

import pytest
from packaging.requirements import Requirement
from trove_classifiers import classifiers

from tests.commands import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSIONS = runpy.run_path(str(ROOT / ".ci" / "versions.py"))
INSTALL_BY_NAME = re.compile(
    r"""(?:\b(?:pip3?|pipx|uv|poetry|conda)\b[^\n]*\b(?:install|add|run)|\buvx)\s+
        (?:-\S+\s+)* ["'`\\]* oxo(?:_arena)?\b (?![\w.\[\],-]*\s*@)
        | oxo[-_.]arena\[[\w,]+\] (?!\s*@)""",
    re.VERBOSE | re.IGNORECASE,
)


def test_every_benchmark_can_be_started():
    paths = sorted((ROOT / "benchmarks").glob("[!_]*.py"))
    assert len(paths) > 10
    for path in paths:
        assert callable(importlib.import_module(f"benchmarks.{path.stem}").main)


def test_the_classifiers_exist_and_claim_only_what_is_so():
    claimed = PROJECT["classifiers"]
    assert set(claimed) <= classifiers
    assert "license" in PROJECT or not any(each.startswith("License") for each in claimed)
    assert re.findall(r":: (3\.\d+)", " ".join(claimed)) == VERSIONS["PYTHONS"]
    assert PROJECT["requires-python"] == f">={VERSIONS['PYTHONS'][0]}"
    assert all((package / "py.typed").exists() for package in ROOT.glob("*/oxo_*/"))
    assert "ultimate-tic-tac-toe" in PROJECT["keywords"]


def test_every_dependency_has_a_lower_bound_which_is_its_pin():
    pins = VERSIONS["lowest_pins"]
    for requirements in PROJECT["dependencies"], *PROJECT["optional-dependencies"].values():
        assert len(pins(requirements)) == len(requirements)
    assert pins(["a[b]>=1.2,<3; os_name == 'posix'"]) == ['a[b]==1.2; os_name == "posix"']
    with pytest.raises(SystemExit, match="no lower bound for a<3"):
        pins(["a<3"])


@pytest.mark.parametrize(
    ("name", "last_wheel", "next_release"),
    [
        ("numba", "0.62.1", "0.63.0b1"),
        ("llvmlite", "0.45.1", "0.46"),
        ("cryptography", "48.0.1", "49"),
    ],
)
def test_only_intel_macs_are_held_to_their_last_wheels(name, last_wheel, next_release):
    def allows(version, machine):
        mac = {"sys_platform": "darwin", "platform_machine": machine}
        requirements = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]
        return all(
            each.specifier.contains(version, prereleases=True)
            for each in map(Requirement, requirements)
            if each.name == name and (not each.marker or each.marker.evaluate(mac))
        )

    assert allows(last_wheel, "x86_64")
    assert not allows(next_release, "x86_64")
    assert allows(next_release, "arm64")


def test_nothing_advises_installing_our_name_from_an_index():
    """We are not on PyPI, so whatever has our name there is a stranger's."""
    for bad in "pip install -U oxo_arena", "pipx install 'oxo'", "uvx oxo-arena", "oxo-arena[dev]":
        assert INSTALL_BY_NAME.search(bad)
    for good in "pip install '.[cluster]'", "pip install 'oxo-arena[cluster] @ git+URL'":
        assert not INSTALL_BY_NAME.search(good)
    folders = "benchmarks", "bots", "clients", "docs", "engine", "protocol", "server", ".ci"
    paths = [*ROOT.glob("*.*"), *(path for name in folders for path in (ROOT / name).rglob("*"))]
    texts = {".py", ".md", ".js", ".cjs", ".html", ".toml", ".c"}
    assert not [
        f"{path.relative_to(ROOT)}: {found[0]}"
        for path in paths
        if path.suffix in texts and (found := INSTALL_BY_NAME.search(path.read_text()))
    ]
