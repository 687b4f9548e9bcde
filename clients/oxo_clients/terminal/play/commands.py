"""What a typed line means: a command, or else a move."""

from collections.abc import Callable
from difflib import get_close_matches

from oxo_clients.terminal.play.display import Display
from oxo_clients.terminal.play.entry import read_move
from oxo_clients.terminal.play.manual import help_pages
from oxo_clients.terminal.play.session import Session
from oxo_engine import InputError, UnreadableMoveError
from oxo_engine.errors import quote
from oxo_protocol import ProtocolError
from oxo_protocol.text import printable
from oxo_protocol.typed import parse_command

_COMMANDS: dict[str, Callable[[Session], None]] = {
    "hint": Session.ask_for_hint,
    "auto": lambda session: session.set_auto_strike(not session.auto_strike),
    "auto on": lambda session: session.set_auto_strike(True),
    "auto off": lambda session: session.set_auto_strike(False),
    "resign": Session.resign,
    "again": Session.play_again,
    "accept": Session.accept,
    "quit": Session.leave,
}
_SHORT = {"h": "help", "?": "help", "rules": "help", "q": "quit", "exit": "quit", "new": "again"}
_REQUESTS = ("list", "seek", "watch", "leave")
_WORDS = (*_COMMANDS, *_REQUESTS, "help", "roll", "reroll", "end")


def obey(session: Session, display: Display, line: str) -> None:
    command = " ".join(line.lower().split())
    try:
        _dispatch(session, display, _SHORT.get(command, command), line)
    except UnreadableMoveError as error:
        near = [word for word in get_close_matches(command[:20], _WORDS, n=1) if word != command]
        advice = f"did you mean {near[0]}?" if near else "type help"
        display.say(printable(f"{error}; {advice}"), "error")
    except (InputError, ProtocolError) as error:
        display.say(printable(str(error)), "error")


def _dispatch(session: Session, display: Display, command: str, line: str) -> None:
    sitting, verb = session.sitting, command.partition(" ")[0]
    if command == "help":
        game = sitting.history.game if sitting else None
        display.read_out(help_pages(game, on_server=session.on_server))
    elif command in _COMMANDS:
        _COMMANDS[command](session)
    elif verb in _REQUESTS:
        if not session.on_server:
            raise InputError(f"{verb} is for a server: oxo play HOST:PORT")
        if request := parse_command(line.encode(errors="replace")):
            session.request(request)
    elif sitting and sitting.go:
        session.move(read_move(sitting.history.position, line))
    elif command and session.is_playing:
        raise InputError("it is not your move")
    elif command:
        raise UnreadableMoveError(f"you are not playing, and {quote(line.strip())} is no command")
