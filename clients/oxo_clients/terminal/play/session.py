"""What each message from the referee, and each typed line, means. There is no I/O here."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.history import History
from oxo_clients.terminal.play.display import Display
from oxo_clients.terminal.play.entry import read_move, strikes
from oxo_clients.terminal.play.guidance import guidance
from oxo_clients.terminal.play.hints import Advice
from oxo_clients.terminal.play.manual import help_pages
from oxo_clients.terminal.play.sitting import Sitting
from oxo_clients.visit import Visit, VisitError
from oxo_engine import InputError, UnreadableMoveError
from oxo_protocol import ProtocolError
from oxo_protocol import messages as oxi
from oxo_protocol.readable import Narrator
from oxo_protocol.text import printable
from oxo_protocol.typed import parse_command

_SHORT = {"h": "help", "?": "help", "rules": "help", "q": "quit", "exit": "quit", "new": "again"}
_SERVER_COMMANDS = ("list", "seek", "watch", "leave", "accept")
_MOST_MESSAGE_CHARS = 400


@dataclass(frozen=True, kw_only=True)
class Wishes:
    identity: oxi.Id
    keep_name: bool = False
    request: oxi.Seek | oxi.Watch | None = None
    """What to ask for at once. If that is refused, there is nothing to stay for."""
    auto_strike: bool = False
    on_server: bool = False


class Session:
    """`hear` raises a VisitError when the session cannot go on."""

    def __init__(
        self, wishes: Wishes, send: Callable[[oxi.ClientMessage], None], display: Display
    ) -> None:
        self.sitting: Sitting | None = None
        self.verdicts: list[str] = []
        self.lobby: list[str] = []
        self.wants_hint: History | None = None
        self.is_leaving = False
        self.owes_answer = True
        """Whether the referee has yet to answer the last thing that was asked of it."""
        self._wishes = wishes
        self._send = send
        self._display = display
        self._auto_strike = wishes.auto_strike
        self._visit = Visit(
            wishes.identity, seek=None, games=None, report=print, keep_name=wishes.keep_name
        )
        self._name: str | None = None
        self._on_first_request = False
        self._seeking: oxi.Seek | None = None
        self._last_seek: oxi.Seek | None = None
        self._challenge: oxi.Challenge | None = None
        self._commands: dict[str, Callable[[], None]] = {
            "help": self._help,
            "hint": self._ask_for_hint,
            "auto": lambda: self._set_auto_strike(not self._auto_strike),
            "auto on": lambda: self._set_auto_strike(True),
            "auto off": lambda: self._set_auto_strike(False),
            "resign": self._resign,
            "again": self._again,
            "quit": self.leave,
        }

    # What there is to show

    @property
    def is_playing(self) -> bool:
        return bool(self.sitting and self.sitting.is_playing)

    @property
    def is_waiting(self) -> bool:
        """Whether something is under way that the person has no part in."""
        sitting = self.sitting
        others_move = sitting and not (sitting.go or sitting.verdict)
        return bool(self.owes_answer or self.wants_hint or self._seeking or others_move)

    def scene(self) -> Scene | None:
        return self.sitting.scene(reveals=self._auto_strike) if self.sitting else None

    def guidance(self) -> str:
        if seek := self._seeking:
            stop = " Type leave to stop." if self._wishes.on_server else ""
            whom = seek.opponent or "an opponent"
            return printable(f"Waiting for {whom}, to play {seek.game}.{stop}")
        if self.sitting and self.sitting.verdict:
            words = ["again"] * bool(self._last_seek) + ["list"] * self._wishes.on_server
            return f"Type {', '.join(words)} or quit."
        if scene := self.scene():
            return guidance(scene)
        if self._name is None:
            return "Connecting."
        return f"You are {self._name}. Type seek GAME [OPPONENT], watch ID, help or quit."

    # From the referee

    def hear(self, message: oxi.ServerMessage) -> None:
        match message:
            case oxi.Oxi() | oxi.Quit() | oxi.Error(request="id"):
                for reply in self._visit.replies_to(message):
                    self._send(reply)
                self.is_leaving |= self._visit.finished
            case oxi.Welcome(name):
                self._name, self._on_first_request = printable(name), True
                self._request(self._wishes.request or oxi.List())
            case oxi.Queued():
                self.owes_answer = False
                self._display.say(f"Asked for a game of {printable(message.game)}.", "dim")
            case oxi.Lobby():
                self._hear_lobby(message)
            case oxi.Challenge(name, game, tc):
                self._challenge = message
                text = f"{name} challenges you to {game} ({tc}). Type accept to play."
                self._display.say(printable(text), "advice")
            # After a challenge, `readyok` would accept it.
            case oxi.IsReady() if not self._challenge:
                self._send(oxi.ReadyOk())
            case oxi.Notice(text):
                self._display.say(printable(text, _MOST_MESSAGE_CHARS), "dim")
            case oxi.Error():
                self._hear_error(message)
            case oxi.NewGame() | oxi.Position() | oxi.Go() | oxi.Moved() | oxi.Result():
                try:
                    self._follow(message)
                except InputError as error:
                    raise VisitError(f"cannot follow the server's game: {error}") from None

    def poll_lobby(self) -> None:
        if self._wishes.on_server and self._name and not self.sitting:
            self._send(oxi.List())

    def _hear_lobby(self, lobby: oxi.Lobby) -> None:
        text = Narrator(lambda game, fen: "").say(lobby)
        self.lobby = [printable(line, _MOST_MESSAGE_CHARS) for line in text.splitlines()]
        if not self.sitting:
            self.owes_answer = False
            self._on_first_request &= self._wishes.request is not None
            self._display.present(self)

    def _hear_error(self, error: oxi.Error) -> None:
        text = printable(error.message, _MOST_MESSAGE_CHARS)
        if self._on_first_request and error.request in ("seek", "watch"):
            raise VisitError(text)
        self.owes_answer = False
        if error.request == "seek":
            self._seeking = None
        self._display.say(text, "error")

    def _follow(
        self, message: oxi.NewGame | oxi.Position | oxi.Go | oxi.Moved | oxi.Result
    ) -> None:
        if isinstance(message, oxi.NewGame):
            self._begin(message)
            return
        sitting = self.sitting
        if not sitting or sitting.verdict or message.game_id != sitting.history.start.game_id:
            return
        sitting.hear(message)
        # After a move of our own, the answer is whole once the next `go` is here.
        seat = sitting.history.start.seat
        to_move = sitting.history.position.seat
        self.owes_answer = to_move == seat and not (sitting.go or sitting.verdict)
        if sitting.verdict:
            self.verdicts.append(sitting.verdict)
            self._display.say(sitting.verdict, "strong")
        match message:
            case oxi.Go() if self._strike_automatically():
                pass
            case oxi.Go() | oxi.Result():
                self._display.present(self)
            case oxi.Position() if seat is None:
                self._display.present(self)
            case oxi.Moved() if seat is None and to_move != message.seat:
                self._display.present(self)

    def _begin(self, start: oxi.NewGame) -> None:
        self.sitting = Sitting(start, self._display.narrate)
        self._challenge, self._on_first_request, self.owes_answer = None, False, False
        if start.seat is not None:
            self._last_seek, self._seeking = self._seeking, None
        history = self.sitting.history
        players = " against ".join(history.players)
        self._display.say(f"Game {history.game_id}: {players}. Type help for the rules.", "dim")

    # From the person

    def read(self, line: str) -> None:
        words = line.lower().split()
        command = " ".join(words)
        try:
            if action := self._commands.get(_SHORT.get(command, command)):
                action()
            elif words and words[0] in _SERVER_COMMANDS:
                self._server_command(command, line)
            elif self.sitting and self.sitting.go:
                self._move(read_move(self.sitting.history.position, line))
            elif words:
                raise InputError("it is not your move" if self.is_playing else _unheard_of(line))
        except UnreadableMoveError as error:
            near = get_close_matches(command[:20], [*self._commands, "roll", "reroll"], n=1)
            advice = f"did you mean {near[0]}?" if near else "type help"
            self._display.say(printable(f"{error}; {advice}"), "error")
        except (InputError, ProtocolError) as error:
            self._display.say(printable(str(error)), "error")

    def leave(self) -> None:
        if self.is_playing and not self.is_leaving:
            self._resign()
        self.is_leaving = True

    def take_advice(self, advice: Advice) -> None:
        asked, sitting = self.wants_hint, self.sitting
        if asked and sitting and sitting.go and sitting.history.steps == asked.steps:
            sitting.hinted = advice.move.rpartition("@")[2]
            self._display.say(str(advice), "advice")

    def _move(self, move: str) -> None:
        assert self.sitting
        self.owes_answer = True
        self._send(self.sitting.answer(move))

    def _strike_automatically(self) -> bool:
        sitting = self.sitting
        lines = strikes(sitting.history.position) if sitting and sitting.go else []
        if self._auto_strike and lines:
            self._move(lines[0])
        return self._auto_strike and bool(lines)

    def _set_auto_strike(self, wanted: bool) -> None:
        self._auto_strike = wanted
        self._display.say(f"Automatic striking is {'on' if wanted else 'off'}.")
        self._strike_automatically()

    def _help(self) -> None:
        game = self.sitting.history.game if self.sitting else None
        self._display.read_out(help_pages(game, on_server=self._wishes.on_server))

    def _ask_for_hint(self) -> None:
        if not (self.sitting and self.sitting.go):
            raise InputError("hints are for when it is your move")
        history = self.sitting.history
        if history.start.rated:
            raise InputError("there are no hints in a rated game")
        self.wants_hint = self.wants_hint or history.up_to(len(history.steps))
        self._display.say("Thinking about a hint.", "dim")

    def _resign(self) -> None:
        if not (self.sitting and self.sitting.is_playing):
            raise InputError("you are not in a game")
        self.owes_answer = True
        self._send(oxi.Resign(self.sitting.history.start.game_id))

    def _again(self) -> None:
        self._check_free()
        if not self._last_seek:
            raise InputError("you have not played yet; type seek GAME [OPPONENT]")
        self._request(self._last_seek)

    def _server_command(self, command: str, line: str) -> None:
        if not self._wishes.on_server:
            raise InputError(f"{command.split()[0]} is for a server: oxo play HOST:PORT")
        self._check_free()
        if command == "accept":
            if not (challenge := self._challenge):
                raise InputError("nobody has challenged you")
            # Unlike `readyok`, a seek is answered even if the challenge has lapsed.
            self._request(oxi.Seek(challenge.game, challenge.name))
        elif request := parse_command(line.encode(errors="replace")):
            self._on_first_request = False
            self._request(request)

    def _check_free(self) -> None:
        if self.is_playing:
            raise InputError("you are in a game; finish it, or resign")

    def _request(self, request: oxi.ClientMessage) -> None:
        """Ask for something new, and turn from the game that was on show."""
        is_watching = self.sitting and not self.sitting.verdict
        if isinstance(request, oxi.Leave) or is_watching:
            self._send(oxi.Leave())
            self._seeking = None
        if isinstance(request, oxi.Seek):
            self._seeking, self._challenge = request, None
        self.sitting, self.owes_answer = None, True
        self._send(oxi.List() if isinstance(request, oxi.Leave) else request)


def _unheard_of(line: str) -> str:
    return f"you are not in a game, and '{printable(line.strip(), 40)}' is no command; type help"
