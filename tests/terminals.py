"""`oxo play` and `oxo show` as a person meets them: through pipes, or on a real terminal."""

import fcntl
import io
import os
import re
import select
import struct
import subprocess
import termios
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout, suppress
from random import Random
from types import SimpleNamespace

import pytest

from oxo_cli import main
from oxo_clients.terminal.history import History
from oxo_engine import Playthrough, get_game
from oxo_protocol import NewGame
from tests.commands import OXO, running, wait_until

_PROMPTS = ("Your move", "Enter ", "Dice:", "x2:", "Type again", "Type list", "Type seek")
_ESCAPE = re.compile(r"\x1b\[([?0-9;]*) ?([A-Za-z])")


def random_history(name, seed, seat=0):
    """A whole game of random moves. Strikes are often overlooked, as they are by people."""
    game, choose = get_game(name), Random(seed).choice
    play = Playthrough(game, bytes(32))
    history = History(NewGame("1-1", name, seat, ("ann", "bob"), False))
    while legal := play.position.legal_moves():
        for move, _ in play.play(choose([m for m in legal if "pick" not in m])):
            history.play(move)
    return history


class PipedPlayer:
    """Plays through pipes, and knows only as much of the game as is printed."""

    def __init__(self, process):
        self.process = process
        self.printed = ""

    def type(self, line):
        print(line, file=self.process.stdin, flush=True)

    def until(self, *texts):
        start = len(self.printed)
        while True:
            self.printed += (line := self.process.stdout.readline())
            assert line, self.printed[-2000:] + self.process.stderr.read()
            if any(text in line for text in texts):
                return self.printed[start:]

    def play_out(self, name, spell):
        """Play a whole game. `spell` returns what to type in each position."""
        position = get_game(name).start()
        while True:
            output = self.until(*_PROMPTS, "Error")
            assert "Error" not in output, output
            for verb, words in re.findall(r"(?m)^\S+ (plays|strikes|rolls) (.*)\.$", output):
                if verb == "rolls":
                    position = position if position.awaits_roll else position.play("roll")
                    words = "=" + words.replace(" and ", "")
                position = position.play(words)
            if "Game over" in output:
                return position
            self.type(spell(position))

    def finish(self, status=0):
        output, errors = self.process.communicate()
        assert self.process.returncode == status, errors
        assert "Traceback" not in errors
        return output + errors


@contextmanager
def piped(*arguments):
    with running(*OXO, *arguments, stdin=subprocess.PIPE) as process:
        yield PipedPlayer(process)


def play_in_process(arguments, player):
    """Run `oxo play` in this process, through pipes, which saves its start-up.

    `player` is called in a thread with a `PipedPlayer`, and the input ends when it returns. Return
    what it returned, and everything that was printed.
    """
    (stdin, keyboard), (screen, stdout) = os.pipe(), os.pipe()

    def run_player():
        with os.fdopen(screen, encoding="utf-8") as output:
            pipes = SimpleNamespace(stdout=output, stderr=io.StringIO())
            piped_player = PipedPlayer(pipes)
            try:
                with os.fdopen(keyboard, "w", encoding="utf-8") as pipes.stdin:
                    result = player(piped_player)
            finally:
                rest = output.read()  # Until then, `oxo` may be waiting to write.
            return result, piped_player.printed + rest

    with ThreadPoolExecutor(1) as threads:
        playing = threads.submit(run_player)
        with (
            os.fdopen(stdout, "w", encoding="utf-8") as output,
            redirect_stdout(output),
            _as_stdin(stdin),
            pytest.raises(SystemExit) as ended,
        ):
            main(["play", *map(str, arguments)])
        assert ended.value.code == 0
        return playing.result()


@contextmanager
def _as_stdin(descriptor):
    """Make the descriptor this process's standard input during the block, and then close it."""
    saved = os.dup(0)
    os.dup2(descriptor, 0)
    os.close(descriptor)
    try:
        yield
    finally:
        os.dup2(saved, 0)
        os.close(saved)


def _as_spaces(escape):
    """Replace an escape sequence with the spaces that it moves the cursor right by, if any."""
    return " " * int(escape[1] or 1) if escape[2] == "C" else ""


class Terminal:
    """A pseudo-terminal that a program is running on."""

    def __init__(self, process, keyboard):
        self.process, self._keyboard = process, keyboard
        self.output = b""

    def press(self, keys):
        os.write(self._keyboard, keys.encode())

    def read(self):
        with suppress(OSError):  # On Linux, reading fails once the other end has closed.
            while select.select([self._keyboard], [], [], 0.01)[0]:
                if not (data := os.read(self._keyboard, 65536)):
                    break
                self.output += data
        return self.output.decode(errors="replace")

    def shows(self, *texts):
        """Wait until the screen has these texts, and return it. Ctrl-L redraws all of it."""

        def screen():
            assert self.process.poll() is None, self.read()
            self.press("\x0c")
            drawing = self.read().rpartition("\x1b[2J")[2]
            words = _ESCAPE.sub(_as_spaces, drawing)
            return all(text in words for text in texts) and words.replace("\r", "")

        wait_until(lambda: "\x1b[?1049h" in self.read())
        return wait_until(screen)

    def finish(self):
        """Wait for the program to exit and restore the terminal. Return what is left on it."""
        wait_until(lambda: self.read() and self.process.poll() is not None)
        assert self.process.returncode == 0, self.read()
        assert termios.tcgetattr(self._keyboard)[3] & termios.ECHO
        _, left_the_screen, rest = self.read().rpartition("\x1b[?1049l")
        assert left_the_screen
        return _ESCAPE.sub("", rest).replace("\r", "")


@contextmanager
def on_terminal(*arguments, **variables):
    """Run `oxo` on an 80 by 24 terminal, with these environment variables."""
    keyboard, device = os.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    inherited = {key: value for key, value in os.environ.items() if "COLOR" not in key}
    env = inherited | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | variables
    try:
        with running(*OXO, *arguments, stdin=device, stdout=device, stderr=device, env=env) as oxo:
            yield Terminal(oxo, keyboard)
    finally:
        os.close(device)
        os.close(keyboard)
