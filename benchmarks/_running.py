"""Running `oxo` and the yardsticks."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil

OXO = [sys.executable, "-P", "-m", "oxo_cli"]
YARDSTICKS = Path(__file__).with_name("yardsticks")
_NOTABLE_STEAL_PERCENT = 2


def oxo_json(*arguments: object) -> dict[str, Any]:
    done = subprocess.run([*OXO, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def use_one_core() -> None:
    """On Linux, confine this process, and those that it starts, to one core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def build_yardstick(name: str, directory: str) -> str:
    program = str(Path(directory) / name)
    source = YARDSTICKS / f"{name}.c"
    subprocess.run(["cc", "-O3", "-march=native", source, "-o", program, "-lm"], check=True)
    return program


class Targets:
    """Prints each figure beside its target. If any was missed, the block ends with status 1."""

    def __init__(self) -> None:
        self._missed: list[str] = []

    def __enter__(self) -> "Targets":
        psutil.cpu_times_percent()
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if (stolen := getattr(psutil.cpu_times_percent(), "steal", 0)) >= _NOTABLE_STEAL_PERCENT:
            print(
                f"This virtual machine's host took {stolen:.0f}% of its time. That skews timings."
            )
        if self._missed and kind is None:
            sys.exit(f"missed: {'; '.join(self._missed)}")

    def at_most(self, title: str, figure: float, target: float, about: str = "") -> None:
        self._note(title, figure, f"at most {target:g}", about, met=figure <= target)

    def at_least(self, title: str, figure: float, target: float, about: str = "") -> None:
        self._note(title, figure, f"at least {target:g}", about, met=figure >= target)

    def _note(self, title: str, figure: float, target: str, about: str, *, met: bool) -> None:
        print(f"{title}: {figure:.3g} ({target}{'' if met else ', MISSED'}) {about}", flush=True)
        self._missed += [] if met else [title.strip()]
