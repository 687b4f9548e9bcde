"""Acting on a line that the person has typed, which is either a command or a move."""

from collections.abc import Callable
from difflib import get_close_matches

from oxo_clients.terminal.play.entry import read_move
from oxo_clients.terminal.play.help import help_pages
from oxo_clients.terminal.play.session import Display, Session
from oxo_engine import Game, InputError, UnreadableMoveError, get_game
from oxo_engine.errors import quote
from oxo_protocol import Accept, Decline, Leave, List, ProtocolError, Seek, Watch, Withdraw
from oxo_protocol.text import printable
from oxo_protocol.typed import parse_command

_COMMANDS: dict[str, Callable[[Session], None]] = {
    "hint": Session.ask_for_hint,
    "auto": lambda session: session.set_auto_strike(not session.auto_strike),
    "auto on": lambda session: session.set_auto_strike(True),
    "auto off": lambda session: session.set_auto_strike(False),
    "undo": Session.take_back,
    "resign": Session.resign,
    "again": Session.play_again,
    "quit": Session.leave,
}
_ALIASES = {"h": "help", "?": "help", "rules": "help", "q": "quit", "exit": "quit"}
_ALIASES |= {"new": "again", "u": "undo"}
_SERVER_COMMANDS = ("list", "seek", "watch", "leave", "accept", "decline", "withdraw")
_WORDS = (*_COMMANDS, *_SERVER_COMMANDS, "help", "roll", "reroll", "end")


def handle_line(session: Session, display: Display, line: str) -> None:
    """Act on the line. If it cannot be acted on, show the person why."""
    command = " ".join(line.lower().split())
    try:
        _dispatch(session, display, _ALIASES.get(command, command), line)
    except UnreadableMoveError as error:
        near = [word for word in get_close_matches(command[:20], _WORDS, n=1) if word != command]
        suggestion = f"did you mean {near[0]}?" if near else "type help"
        display.notify(printable(f"{error}; {suggestion}"), "error")
    except (InputError, ProtocolError) as error:
        display.notify(printable(str(error)), "error")


def _present_game(session: Session) -> Game | None:
    if session.game_state:
        return session.game_state.history.game
    return get_game(session.awaited_game) if session.awaited_game else None


def _dispatch(session: Session, display: Display, command: str, line: str) -> None:
    state, verb = session.game_state, command.partition(" ")[0]
    if command == "help":
        display.show_help(help_pages(_present_game(session), on_server=session.on_server))
    elif verb == "rules":
        game = get_game(command.partition(" ")[2])
        display.show_help(help_pages(game, on_server=session.on_server))
    elif command in _COMMANDS:
        _COMMANDS[command](session)
    elif verb in _SERVER_COMMANDS:
        if not session.on_server:
            raise InputError(f"{verb} is for a server: oxo play HOST:PORT")
        match parse_command(line.encode(errors="replace")):
            case Accept() as answer:
                session.accept(answer)
            case Decline() as answer:
                session.challenges.decline(answer)
            case Withdraw():
                session.withdraw()
            case Seek() | Watch() | List() | Leave() as request:
                session.request(request)
    elif state and state.go:
        session.move(read_move(state.history.position, line))
    elif session.awaited_game:
        session.keep_move(line)
    elif command and session.is_playing:
        raise InputError("it is not your move")
    elif command:
        raise UnreadableMoveError(f"you are not playing, and {quote(line.strip())} is no command")
