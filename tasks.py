#!/usr/bin/env python3
"""Run a project task, setting up .venv first if need be. Needs only Python 3.11+.

python3 tasks.py oxo ARGS...     the oxo command
python3 tasks.py test [ARGS...]  the tests; ARGS go to pytest
python3 tasks.py test-lowest ... the same, with the lowest versions that pyproject.toml allows
python3 tasks.py lint            ruff, mypy, the import rules, and Biome and tsc (with npm)
python3 tasks.py format          let ruff and Biome fix and format the code
python3 tasks.py install-check   run a match from a built wheel and from a git URL
python3 tasks.py wheel-check     check that every supported system has wheels of all that we need
python3 tasks.py fuzz [PARSER]   fuzz every parser, or one, with atheris
python3 tasks.py bench NAME ...  benchmarks/NAME.py; `bench all` runs every one
"""

import compileall
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / "bin"
PYTHON = str(BIN / "python")
LOWEST_VENV = VENV / "lowest"
PIP_INSTALL = ["install", "--quiet", "--disable-pip-version-check", "-e"]
NPM_PREFIX = VENV / "npm"
# The tests check the pages with axe-core, once `lint` has installed it.
NPM_PACKAGES = [
    "@biomejs/biome@2.6.11",
    "typescript@5.9.3",
    "@types/node@20.19.0",
    "axe-core@4.11.0",
]
NODE_GLOBALS = "server/oxo_server/launch/codingame_globals.cjs"
SCRIPTS = ROOT / "clients/oxo_clients/web/static/js"
BROWSER_SCRIPTS = sorted([*SCRIPTS.rglob("*.js"), *(ROOT / "tests/clients/web").rglob("*.js")])
# The scripts that are marked for the type check are linted too.
TYPED_SCRIPTS = [str(script) for script in BROWSER_SCRIPTS if b"@ts-check" in script.read_bytes()]
BIOME_STYLE = ["--indent-style=space", "--line-width=100"]


def run(*command: str) -> None:
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def pip_command() -> "list[str]":
    """Debian's Python cannot put pip into a venv, but the system's pip can fill one."""
    if subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode == 0:
        return [PYTHON, "-m", "pip"]
    if subprocess.run([PYTHON, "-m", "ensurepip"], capture_output=True).returncode == 0:
        return [PYTHON, "-m", "pip"]
    if subprocess.run([sys.executable, "-m", "pip", "-V"], capture_output=True).returncode == 0:
        return [sys.executable, "-m", "pip", "--python", PYTHON]
    sys.exit("This Python has no pip. On Debian or Ubuntu: sudo apt install python3-venv")


def project_digest() -> str:
    return hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()


def check_python() -> None:
    """Refuse a Python on which the install would fail, with a clearer word than pip's."""
    version = platform.python_version()
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be the one that runs this file
        sys.exit("OXO Arena needs Python 3.11 or later; this is " + version)
    if (sys.platform, platform.machine()) == ("darwin", "x86_64") and sys.version_info >= (3, 14):
        sys.exit("On an Intel Mac, Numba needs Python 3.11, 3.12 or 3.13; this is " + version)


def set_up(*, dev: bool) -> None:
    """Install the project, unless this pyproject.toml is already installed at this path."""
    wanted = project_digest()
    stamp = VENV / ("installed-dev" if dev else "installed")
    if stamp.exists() and stamp.read_text() == wanted and Path(PYTHON).exists():
        return
    print("Setting up .venv; this happens once.", file=sys.stderr)
    if not Path(PYTHON).exists():
        venv.create(VENV, clear=True, symlinks=True)
    install = [*PIP_INSTALL, ".[dev]" if dev else "."]
    # pip writes to stderr, so that the output of `oxo ... --json` stays one object.
    if status := subprocess.call([*pip_command(), *install], cwd=ROOT, stdout=sys.stderr):
        sys.exit(status)
    compile_source()
    for done in {stamp, VENV / "installed"}:
        done.write_text(wanted)


def compile_source() -> None:
    """As an install would. Under PYTHONDONTWRITEBYTECODE every bot would do it at every start."""
    for package in ROOT.glob("*/oxo_*"):
        compileall.compile_dir(package, quiet=2)


def npm_tool(name: str) -> str:
    """Return the path of a JavaScript tool, having installed them all if need be."""
    stamp, wanted = NPM_PREFIX / "installed", " ".join(NPM_PACKAGES)
    if not (stamp.exists() and stamp.read_text() == wanted):
        if not shutil.which("npm"):
            sys.exit("Checking JavaScript needs npm. On Debian or Ubuntu: sudo apt install npm")
        flags = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
        run("npm", "install", "--prefix", str(NPM_PREFIX), *flags, *NPM_PACKAGES)
        stamp.write_text(wanted)
    return str(NPM_PREFIX / "node_modules" / ".bin" / name)


def oxo(*args: str) -> None:
    os.execv(PYTHON, [PYTHON, "-P", "-m", "oxo_cli", *args])


def run_tests(python: str, *args: str) -> None:
    compile_source()
    # Without their bytecode, each worker would rewrite the asserts of pytest's plugins afresh.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # One more worker than cores keeps the cores busy while a test waits for a time-out.
    workers = min((os.cpu_count() or 1) + 1, 4)
    run(python, "-m", "pytest", *(args or [f"--numprocesses={workers}", "--dist=loadgroup"]))


def test(*args: str) -> None:
    run_tests(PYTHON, *args)


def test_lowest(*args: str) -> None:
    stamp = LOWEST_VENV / "installed"
    if not (stamp.exists() and stamp.read_text() == project_digest()):
        print("Setting up .venv/lowest; this happens once.", file=sys.stderr)
        run(PYTHON, ".ci/versions.py", "lowest", str(LOWEST_VENV))
        stamp.write_text(project_digest())
    run_tests(str(LOWEST_VENV / "bin" / "python"), *args)


def lint() -> None:
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    run(PYTHON, "-m", "mypy")
    run(str(BIN / "lint-imports"))
    run(
        npm_tool("biome"),
        "check",
        "--error-on-warnings",
        *BIOME_STYLE,
        NODE_GLOBALS,
        *TYPED_SCRIPTS,
    )
    types = ["--typeRoots", str(NPM_PREFIX / "node_modules" / "@types"), "--types", "node"]
    language = ["--allowJs", "--checkJs", "--module", "node16", "--lib", "es2022"]
    run(npm_tool("tsc"), "--noEmit", "--strict", "--skipLibCheck", *language, *types, NODE_GLOBALS)
    # Without --checkJs, tsc checks only the files marked `@ts-check`, and not those they import.
    browser = ["--allowJs", "--module", "es2022", "--target", "es2023"]
    run(npm_tool("tsc"), "--noEmit", "--strict", "--skipLibCheck", *browser, *TYPED_SCRIPTS)


def format_code() -> None:
    run(PYTHON, "-m", "ruff", "check", "--fix-only", "--quiet")
    run(PYTHON, "-m", "ruff", "format")
    run(npm_tool("biome"), "check", "--write", *BIOME_STYLE, NODE_GLOBALS, *TYPED_SCRIPTS)


def fuzz(*args: str) -> None:
    run(*pip_command(), *PIP_INSTALL, ".[fuzz]")
    run(PYTHON, "-m", "tests.fuzz.run", *args)


def install_check() -> None:
    run(PYTHON, ".ci/install_check.py")


def wheel_check() -> None:
    run(PYTHON, ".ci/versions.py", "wheels")


def bench(name: str = "", *args: str) -> None:
    names = sorted(path.stem for path in (ROOT / "benchmarks").glob("[!_]*.py"))
    if name not in ("all", *names):
        sys.exit(f"Name a benchmark: all, {', '.join(names)}")
    compile_source()
    missed = []
    for chosen in names if name == "all" else [name]:
        print(f"== {chosen}", flush=True)
        if subprocess.call([PYTHON, "-m", f"benchmarks.{chosen}", *args], cwd=ROOT):
            missed.append(chosen)
    if missed:
        sys.exit(f"These failed, or missed a target: {', '.join(missed)}")


TASKS = {
    "oxo": oxo,
    "test": test,
    "test-lowest": test_lowest,
    "lint": lint,
    "format": format_code,
    "install-check": install_check,
    "wheel-check": wheel_check,
    "fuzz": fuzz,
    "bench": bench,
}

if __name__ == "__main__":
    check_python()
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    set_up(dev=sys.argv[1] != "oxo")
    TASKS[sys.argv[1]](*sys.argv[2:])
