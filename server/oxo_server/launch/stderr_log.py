"""The files of `--stderr`: one for each player, with all that its processes print there.

Every write appends whole lines, each marked with its game, so games and worker processes can share
a file. Before an event begins, its bots are started to be checked, and have no final names yet.
What they print is held until `name_players`, or until the log closes if the event never began.
"""

import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from oxo_engine.errors import format_path
from oxo_protocol.text import MAX_NAME_CHARS, printable
from oxo_server.errors import JobError
from oxo_server.launch.commands import name_of
from oxo_server.launch.program import Program
from oxo_server.launch.wirelog import append_all

MAX_FILE_MB = 256
MAX_LINE_BYTES = 64 << 10  # A line that has not ended after this much is broken.
MAX_HELD_BYTES = 64 << 10  # We keep this much of the end of a process that has no player yet.
BEFORE_GAMES = "start"
_MAX_REPLACEMENTS = 32  # For up to this many characters, `replace` is faster than `translate`.
_PLAIN_NAME = re.compile(rf"[A-Za-z0-9][A-Za-z0-9._+-]{{0,{MAX_NAME_CHARS - 1}}}")


def file_name(player: str) -> str:
    """Return the name of a player's file. A name that is not plain ends in its hash, after `~`."""
    if _PLAIN_NAME.fullmatch(player):
        return f"{player}.log"
    readable = re.sub(r"\W+", "_", player[:MAX_NAME_CHARS]).strip("_") or "bot"
    return f"{readable}~{hashlib.sha256(ascii(player).encode()).hexdigest()[:12]}.log"


class StderrLog:
    """Appends to the players' files. A failure is reported once for a file, and stops no game."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._unnamed: list[StderrCapture] = []
        self._full: set[str] = set()
        self._failed: set[str] = set()

    def capture(self, program: Program, name: str | None, game_id: str | None) -> "StderrCapture":
        """Return the capture for a new process. Without a game, its `name` is provisional."""
        capture = StderrCapture(self, program, name or name_of(program))
        if name and game_id:
            capture.assign(name, game_id)
        else:
            self._unnamed.append(capture)
        return capture

    def name_players(self, programs: Mapping[str, Program]) -> None:
        """Make these players' files, and write what has been held for them."""
        for player, program in programs.items():
            if program.kind != "remote":
                self.write(player, BEFORE_GAMES, b"")
        unnamed, self._unnamed = self._unnamed, []
        for capture in unnamed:
            if not capture.is_assigned:
                owner = _owner(capture.program, capture.player, programs)
                capture.assign(owner, BEFORE_GAMES)

    def close(self) -> None:
        self.name_players({})

    def write(self, player: str, mark: str, lines: bytes) -> None:
        """Append lines, each of which ends in a newline."""
        if player in self._full:
            return
        path, limit = self._directory / file_name(player), MAX_FILE_MB << 20
        try:
            # Opening it for each write takes microseconds, and spares a large field's descriptors.
            with path.open("ab", buffering=0) as file:
                if lines and file.tell() < limit:
                    append_all(file.fileno(), _marked(lines, mark))
                    if file.tell() >= limit:
                        notice = f"[this file has reached its limit of {MAX_FILE_MB} MB]\n"
                        append_all(file.fileno(), notice.encode())
                if file.tell() >= limit:
                    self._full.add(player)
                    self._report(player, path, f"it has reached its limit of {MAX_FILE_MB} MB")
        except OSError as error:
            self._report(player, path, error.strerror)

    def _report(self, player: str, path: Path, cause: str | None) -> None:
        if player not in self._failed:
            self._failed.add(player)
            print(
                f"{player}'s stderr in {format_path(path)} is incomplete: {cause}", file=sys.stderr
            )


class StderrCapture:
    """One process's stderr, on its way to the file of the player that the process now is."""

    def __init__(self, log: StderrLog, program: Program, player: str) -> None:
        self.program = program
        self.player = player
        self._log = log
        self._mark = ""
        self._unwritten = b""
        self._dropped_bytes = 0

    @property
    def is_assigned(self) -> bool:
        return bool(self._mark)

    def add(self, output: bytes) -> None:
        self._unwritten += output
        if not self.is_assigned:
            self._dropped_bytes += max(len(self._unwritten) - MAX_HELD_BYTES, 0)
            self._unwritten = self._unwritten[-MAX_HELD_BYTES:]
            return
        lines, newline, self._unwritten = self._unwritten.rpartition(b"\n")
        if newline:
            self._log.write(self.player, self._mark, lines + newline)
        if len(self._unwritten) > MAX_LINE_BYTES:
            self.flush()

    def assign(self, player: str, mark: str) -> None:
        """Send what comes from now on to this player's file, with this mark."""
        if (player, mark) == (self.player, self._mark):
            return
        if not self.is_assigned:
            self.player, self._mark = player, BEFORE_GAMES
            if dropped := self._dropped_bytes:
                self._unwritten = f"[{dropped:,} bytes are left out]\n".encode() + self._unwritten
        self.flush()
        self.player, self._mark = player, mark

    def flush(self) -> None:
        """Write what is left, though its last line has not ended."""
        if self.is_assigned and self._unwritten:
            self._log.write(self.player, self._mark, self._unwritten.removesuffix(b"\n") + b"\n")
            self._unwritten = b""


@contextmanager
def open_stderr_log(directory: str | None) -> Iterator[StderrLog | None]:
    if directory is None:
        yield None
        return
    if cause := prepare_directory(Path(directory)):
        raise JobError(f"cannot keep stderr in {format_path(Path(directory))}: {cause}")
    with closing(StderrLog(Path(directory))) as log:
        yield log


def prepare_directory(directory: Path) -> str | None:
    """Make the directory if it is missing. Return why no file can be made in it, if that is so."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=directory).close()
    except FileExistsError:
        return "it is not a folder"
    except OSError as error:
        return error.strerror or str(error)
    return None


def _owner(program: Program, provisional_name: str, programs: Mapping[str, Program]) -> str:
    """Return the player that a process was started for. Its options may have been set since."""
    place = (program.words, program.submission)
    alike = [name for name, p in programs.items() if (p.words, p.submission) == place]

    def likeness(name: str) -> tuple[bool, ...]:
        theirs = programs[name].template
        is_named = name == provisional_name
        return theirs == program.template, theirs.directory == program.directory, is_named

    return max(alike, key=likeness, default=provisional_name)


def _marked(lines: bytes, mark: str) -> bytes:
    # A loop over the lines would let a bot that floods its stderr hold up the referee.
    text = lines.decode(errors="backslashreplace").replace("\r\n", "\n").removesuffix("\n")
    escapes = {c: printable(c) for c in set(text) - {"\n", "\t"} if not c.isprintable()}
    if len(escapes) > _MAX_REPLACEMENTS:
        text = text.translate(str.maketrans(escapes))
    else:
        for character, escape in escapes.items():
            text = text.replace(character, escape)
    return f"[{mark}] {text}".replace("\n", f"\n[{mark}] ").encode() + b"\n"
