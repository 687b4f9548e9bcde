"""Checks of the version ranges in pyproject.toml. Both ask the package index, through uv.

lowest FOLDER  install the lowest versions that are allowed, in a new venv
wheels         check that the newest versions have wheels for every supported system and Python
"""

import subprocess
import sys
import tomllib
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ["--extra=dev", "--extra=cluster", "--extra=learn"]
INTEL_MAC = "x86_64-apple-darwin"
SYSTEMS = [INTEL_MAC, "aarch64-apple-darwin", "x86_64-manylinux_2_28", "aarch64-manylinux_2_28"]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
UNSUPPORTED = {(INTEL_MAC, "3.14")}  # Numba has no wheel for it.


def uv(*arguments: str | Path, requirements: str = "") -> "subprocess.CompletedProcess[str]":
    command = [sys.executable, "-m", "uv", "--quiet", "--no-python-downloads", *arguments]
    return subprocess.run(command, cwd=ROOT, input=requirements, capture_output=True, text=True)


def lower_bound(specifiers: SpecifierSet) -> str | None:
    return next((each.version for each in specifiers if each.operator == ">="), None)


def lowest_pins(requirements: Iterable[str]) -> list[str]:
    """Turn each requirement into one for exactly its lower bound."""
    pins = []
    for requirement in map(Requirement, requirements):
        if (bound := lower_bound(requirement.specifier)) is None:
            sys.exit(f"pyproject.toml gives no lower bound for {requirement}")
        requirement.specifier = SpecifierSet(f"=={bound}")
        pins.append(str(requirement))
    return pins


def install_lowest(folder: str) -> None:
    # The oldest libraries have no wheels for later Pythons.
    python = lower_bound(SpecifierSet(PROJECT["requires-python"]))
    # Without the pins, uv would pass over a bound that cannot be installed, and say nothing.
    extras = PROJECT["optional-dependencies"]
    pins = lowest_pins(PROJECT["dependencies"] + extras["cluster"] + extras["learn"])
    install = ["pip", "install", "--python", folder, "--resolution=lowest-direct"]
    for step in (
        ["venv", "--clear", f"--python={python}", folder],
        [*install, "--constraints=-", "--requirements=pyproject.toml", *EXTRAS],
        [*install, "--no-deps", "--editable=."],
    ):
        if (done := uv(*step, requirements="\n".join(pins))).returncode:
            sys.exit(f"The lowest versions cannot be installed on Python {python}:\n{done.stderr}")


def missing_wheels(system: str, python: str) -> str:
    """Return why an install there would fail or need a compiler, or nothing if it would not."""
    resolve = ["pip", "compile", f"--python-platform={system}", f"--python-version={python}"]
    # Like pip, this takes the newest versions, whether or not they have wheels.
    done = uv(*resolve, "pyproject.toml", *EXTRAS)
    if done.returncode == 0:
        done = uv(*resolve, "--only-binary=:all:", "-", requirements=done.stdout)
    return (done.stderr or f"uv exited with {done.returncode}") if done.returncode else ""


def check_wheels() -> None:
    failed = False
    for system, python in product(SYSTEMS, PYTHONS):
        if (system, python) not in UNSUPPORTED:
            missing = missing_wheels(system, python)
            print(f"{system}, Python {python}: {missing or 'every package has a wheel'}")
            failed |= bool(missing)
    if failed:
        sys.exit("Cap those versions in pyproject.toml, with a marker for the system.")


if __name__ == "__main__":
    {"lowest": install_lowest, "wheels": check_wheels}[sys.argv[1]](*sys.argv[2:])
