"""Running `oxo` and the yardsticks."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

OXO = [sys.executable, "-P", "-m", "oxo_server"]
YARDSTICKS = Path(__file__).with_name("yardsticks")


def oxo_json(*arguments: object) -> dict[str, Any]:
    done = subprocess.run([*OXO, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def use_one_core() -> None:
    """For this process, and those that it starts. Only Linux can."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def build_yardstick(name: str, directory: str) -> str:
    program = str(Path(directory) / name)
    source = YARDSTICKS / f"{name}.c"
    subprocess.run(["cc", "-O3", "-march=native", source, "-o", program, "-lm"], check=True)
    return program
