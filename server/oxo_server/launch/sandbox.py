"""Running a command under bubblewrap, and finding out whether this machine can.

These hold for every sandbox:

- The command starts only once its limits are set and it can be measured. So a failure up to then is
  the host's, and raises a SandboxError, and any failure after it is the command's own.
- It never runs as root, whom the kernel exempts from limits. Under root it gets an unused user id.
- It stays in bubblewrap's process group, which the reaper guards. `--die-with-parent` would tie it
  to a thread of trio's that soon ends, and `--new-session` would take it out of the group.
"""

import os
import random
import resource
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from pathlib import Path

import msgspec
import trio

from oxo_engine.errors import format_path
from oxo_protocol.text import printable
from oxo_server.errors import SandboxError
from oxo_server.launch.caps import CapMonitor, Caps
from oxo_server.launch.process_group import describe_os_error, open_pipe, open_process_group
from oxo_server.launch.reaper import Reaper, open_reaper
from oxo_server.launch.sandbox_mounts import MAX_COPIED_BYTES, Mounts
from oxo_server.launch.seccomp import compiled_filter
from oxo_server.launch.toolchains import (
    SYSTEM_PATH,
    Toolchain,
    build_toolchain,
    game_toolchain,
    is_within,
    with_our_python,
)
from oxo_server.transport import stalls

HARD_PROCESS_FACTOR = 4  # The kernel's limit is this many times the cap, so that we see it passed.
MAX_OPEN_FILES = 1024
_SPARE_DISK_BYTES = 4 << 20  # The same goes for the scratch space.
_UNUSED_USERS = range(0x7000_0000, 0x7FFE_0000)  # No system hands out these user ids.
_SET_UP_S = 30
_SET_UP_POLL_S = 0.001
_NAMESPACES = ("--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))

_PROBE_CAPS = Caps(processes=4)
_PROBE = """
import oxo_clients, threading, time
for started in range(100):
    try:
        threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
    except RuntimeError:
        break
print(started)
"""


class Confinement(msgspec.Struct, frozen=True, kw_only=True):
    """What one sandbox may see and use."""

    toolchain: Toolchain
    directory: Path
    """The working directory, as the command sees it."""
    own_files: Mapping[Path, Path] = {}
    """The files and folders that it may change a copy of, by the paths at which it sees them."""
    read_only: Mapping[Path, Path] = {}
    environment: Mapping[str, str] = {}
    caps: Caps = Caps()
    cores: Collection[int] = ()


class _Started(msgspec.Struct):
    pid: int = msgspec.field(name="child-pid")


def sandbox_environment(tools: Toolchain, caps: Caps) -> dict[str, str]:
    """Return all the variables that a bot gets. None of them is the organiser's."""
    return {
        "PATH": tools.search_path,
        "PYTHONPATH": tools.python_path,
        "HOME": "/tmp",
        "USER": "bot",
        "LANG": "C.UTF-8",
    } | java_environment(caps.memory_mb)


def java_environment(memory_mb: int) -> dict[str, str]:
    # Java sizes its heap by the machine's memory, and would pass the cap with garbage alone.
    return {"JAVA_TOOL_OPTIONS": f"-Xmx{max(memory_mb * 3 // 4 - 32, 16)}m -XX:-UsePerfData"}


@asynccontextmanager
async def open_sandbox(
    reaper: Reaper,
    command: Sequence[str],
    confinement: Confinement,
    streams: Mapping[str, int],
    errors: int,
) -> AsyncIterator[tuple[trio.Process, CapMonitor]]:
    """Start a command in a new sandbox. After the block, nothing is left of either.

    `streams` has `stdin`, `stdout` and `stderr`, and `errors` is the other end of the last.
    """
    async with AsyncExitStack() as stack:
        try:
            with ExitStack() as ours:
                with ExitStack() as theirs:
                    info, info_writer = open_pipe(ours, theirs)
                    gate_reader, gate = open_pipe(theirs, stack)
                    full, descriptors = _command_line(command, confinement, theirs)
                    full[1:1] = ["--info-fd", str(info_writer), "--block-fd", str(gate_reader)]
                    # Bubblewrap gets none of our variables, since a bot can read its environment.
                    group = open_process_group(
                        reaper,
                        full,
                        pass_fds=(*descriptors, info_writer, gate_reader),
                        env={},
                        cwd="/",
                        **streams,
                    )
                    process = await stack.enter_async_context(group)
                monitor = await _set_up(process, info, confinement, stack)
                os.write(gate, b"\n")
        except OSError as error:
            raise SandboxError(_said_by_bubblewrap(errors) or describe_os_error(error)) from None
        yield process, monitor


async def require_sandbox(private: Iterable[Path] = ()) -> None:
    """Try the sandbox with our own code. If it fails, raise a SandboxError that says what to do.

    No bot may see the `private` paths.
    """
    for path in private:
        if is_within(path.resolve(), build_toolchain().paths):
            where = "is among the programs and libraries that every bot sees"
            raise SandboxError(f"{format_path(path)} {where}; keep it elsewhere")
    try:
        await _probe()
    except SandboxError as error:
        raise SandboxError(
            f"{error.cause}\n{_advice(error.cause)}\nNo entrant's code has run. To run it without a"
            " sandbox, with all your rights, start the command again with --no-sandbox."
        ) from None


def _command_line(
    command: Sequence[str], confinement: Confinement, stack: ExitStack
) -> tuple[list[str], list[int]]:
    """Return bubblewrap's command line, and the descriptors that it must inherit."""
    if sys.platform != "linux":
        raise SandboxError("bubblewrap runs only on Linux")
    if not (bubblewrap := shutil.which("bwrap")):
        raise SandboxError("bubblewrap is not installed")
    mounts = Mounts(stack, confinement.toolchain)
    for target, source in confinement.read_only.items():
        mounts.add_read_only(source, target)
    if confinement.directory not in confinement.own_files:
        mounts.add_folder(confinement.directory)
    for target, source in confinement.own_files.items():
        mounts.add_own(source, target)
    size = (confinement.caps.disk_mb << 20) + MAX_COPIED_BYTES + _SPARE_DISK_BYTES
    arguments = [*_NAMESPACES, "--unshare-cgroup-try", "--hostname", "sandbox", "--cap-drop", "ALL"]
    arguments += ["--size", str(size), "--tmpfs", "/", *mounts.arguments]
    arguments += ["--chdir", str(confinement.directory)]
    environment = sandbox_environment(confinement.toolchain, confinement.caps)
    for name, value in {**environment, **confinement.environment}.items():
        arguments += ["--setenv", name, value]
    command = with_our_python(command)
    if _can_change_user():
        # Only root may reach a Python that is under /root, so the user changes after the mounts.
        user = str(random.SystemRandom().choice(_UNUSED_USERS))
        if not (setpriv := shutil.which("setpriv", path=SYSTEM_PATH)):
            raise SandboxError("setpriv, of util-linux, is not installed")
        arguments += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        drop = ["--reuid", user, "--regid", user, "--clear-groups", "--inh-caps=-all"]
        command = [setpriv, *drop, "--", *command]
    else:
        arguments.append("--unshare-user")
    packed = _memory_file(os.fsencode("\0".join([*arguments, ""])), stack)
    seccomp = _memory_file(compiled_filter(), stack)
    full = [bubblewrap, "--args", str(packed), "--seccomp", str(seccomp), "--", *command]
    return full, [*mounts.descriptors, packed, seccomp]


def _can_change_user() -> bool:
    """Return whether we are root, and not only in a container that has few user ids."""
    if os.geteuid() != 0:
        return False
    ranges = (
        map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines()
    )
    return any(first == 0 and count >= _UNUSED_USERS.stop for first, _, count in ranges)


def _memory_file(data: bytes, stack: ExitStack) -> int:
    file = stack.enter_context(os.fdopen(os.memfd_create("oxo"), "w+b"))
    file.write(data)
    file.seek(0)
    return file.fileno()


async def _set_up(
    process: trio.Process, info: int, confinement: Confinement, stack: AsyncExitStack
) -> CapMonitor:
    """Limit the first process, from which the command will inherit, and wait for its mounts."""
    with stalls.move_on_after(_SET_UP_S):
        said = b""
        while not said.endswith(b"}\n"):
            await trio.lowlevel.wait_readable(info)
            if not (more := os.read(info, 4096)):
                raise ChildProcessError("bubblewrap ended before it had made the sandbox")
            said += more
        pid = msgspec.json.decode(said, type=_Started).pid
        # On their own cores, the two sandboxes of a game are made at the same time.
        _set_limits(pid, confinement)
        our_proc = Path("/proc").stat().st_dev
        while not _has_own_proc(pid, our_proc):
            if process.poll() is not None:
                raise ChildProcessError(f"bubblewrap exited with status {process.returncode}")
            await trio.sleep(_SET_UP_POLL_S)
        root, proc = (_open_folder(f"/proc/{pid}/root{path}", stack) for path in ("", "/proc"))
        return CapMonitor(confinement.caps, root, proc)
    raise ChildProcessError(f"bubblewrap did not make the sandbox within {_SET_UP_S} s")


def _has_own_proc(pid: int, our_proc: int) -> bool:
    # While bubblewrap changes its root, there is no /proc, and at moments we may not look.
    with suppress(FileNotFoundError, PermissionError, ProcessLookupError):
        return Path(f"/proc/{pid}/root/proc/1").stat().st_dev != our_proc
    return False


def _set_limits(pid: int, confinement: Confinement) -> None:
    limits = {
        resource.RLIMIT_NPROC: HARD_PROCESS_FACTOR * confinement.caps.processes,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
        resource.RLIMIT_CORE: 1,  # With 0, a dump would still reach the host's handler.
        resource.RLIMIT_NICE: 0,
        resource.RLIMIT_RTPRIO: 0,
    }
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.prlimit(pid, kind, (limit, limit))
    if confinement.cores:
        os.sched_setaffinity(pid, confinement.cores)
    # If the machine runs out of memory all the same, the kernel kills bots before anything else.
    Path(f"/proc/{pid}/oom_score_adj").write_text("1000")


def _open_folder(path: str, stack: AsyncExitStack) -> int:
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    stack.callback(os.close, folder)
    return folder


def _said_by_bubblewrap(errors: int) -> str:
    os.set_blocking(errors, False)
    with suppress(BlockingIOError):
        return printable(" ".join(os.read(errors, 4096).decode(errors="replace").split()), 400)
    return ""


async def _probe() -> None:
    confinement = Confinement(toolchain=game_toolchain(), directory=Path("/tmp"), caps=_PROBE_CAPS)
    with open_reaper() as reaper, ExitStack() as stack:
        output, writer = open_pipe(stack, stack)
        streams = {"stdin": subprocess.DEVNULL, "stdout": writer, "stderr": writer}
        command = ["python3", "-c", _PROBE]
        async with open_sandbox(reaper, command, confinement, streams, output) as (process, _):
            with stalls.move_on_after(_SET_UP_S):
                await process.wait()
        said = _said_by_bubblewrap(output)
    if not said.isdigit():
        raise SandboxError(f"Python and the kit do not run in it: {said or 'they said nothing'}")
    if not _PROBE_CAPS.processes <= int(said) <= HARD_PROCESS_FACTOR * _PROBE_CAPS.processes:
        raise SandboxError("this kernel does not limit the processes of a sandbox by themselves")


def _advice(cause: str) -> str:
    if "only on Linux" in cause:
        return "Run the event in a Linux virtual machine."
    if "is not installed" in cause:
        return (
            "Install it: sudo apt install bubblewrap libseccomp2 util-linux, or"
            " sudo dnf install bubblewrap libseccomp util-linux."
        )
    if "Unknown option" in cause or "setuid" in cause:
        return "Install bubblewrap 0.8 or later, and not as a setuid program."
    if "this kernel" in cause:
        return "Use Linux 5.14 or later. In a container, run as an ordinary user."
    if "Python and the kit" in cause:
        return f"Let every user read Python and oxo-arena: chmod -R o+rX {sys.prefix}"
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        return (
            "AppArmor refuses user namespaces here. Allow them to bubblewrap: put the line"
            f" `abi <abi/4.0>, profile bwrap {shutil.which('bwrap')} flags=(unconfined)"
            " { userns, }` in /etc/apparmor.d/bwrap, and run:"
            " sudo apparmor_parser -r /etc/apparmor.d/bwrap"
        )
    docker = (
        "Docker refuses namespaces by default. Start the container as an ordinary user, with --init"
        " --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
        " --security-opt systempaths=unconfined"
    )
    if any(mark.exists() for mark in _CONTAINER_MARKS):
        return docker
    return (
        "Bubblewrap needs user namespaces. Allow them with sudo sysctl"
        " user.max_user_namespaces=10000, and in any AppArmor profile that applies."
        f" In a container: {docker}"
    )
