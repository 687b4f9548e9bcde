"""Install the project outside the checkout, from a wheel and from a git URL, and play a match."""

import json
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MATCH = ["match", "mcts", "greedy", "--game", "oxo-d", "--games", "2", "--nodes", "200", "--json"]


def run(*command: str | Path, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(source: str, scratch: Path, *pip_flags: str) -> None:
    programs = scratch / "venv" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", str(programs / "python")]
    run(*pip, "install", "--quiet", "--disable-pip-version-check", *pip_flags, source, cwd=scratch)
    result = json.loads(run(programs / "oxo", *MATCH, cwd=scratch))
    if result["games"] != 2 or any(result["faults"]):
        sys.exit(f"installed from {source}, the match went wrong: {result}")
    print(f"installed from {source}: the match ran")


def check_contents(wheel: Path) -> None:
    """The networks, the books and the web page are files that no import would miss."""
    tracked = run("git", "ls-files", "*/oxo_*/*", cwd=ROOT).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        if missing := {path.partition("/")[2] for path in tracked} - set(archive.namelist()):
            sys.exit(f"the wheel lacks {', '.join(sorted(missing))}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(sys.executable, "-m", "build", "--wheel", "--outdir", scratch, cwd=ROOT)
        venv.create(scratch / "venv", symlinks=True)
        wheel = next(scratch.glob("*.whl"))
        check_contents(wheel)
        check(str(wheel), scratch)
        # The dependencies are the same, so only the project itself is replaced.
        check(f"git+{ROOT.as_uri()}", scratch, "--force-reinstall", "--no-deps")


if __name__ == "__main__":
    main()
