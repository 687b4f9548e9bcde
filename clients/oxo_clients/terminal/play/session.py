"""A person's stay with a referee: the lobby, and one game after another. There is no I/O here."""

from collections.abc import Callable
from dataclasses import dataclass

from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.history import History
from oxo_clients.terminal.play.display import Display
from oxo_clients.terminal.play.entry import strikes
from oxo_clients.terminal.play.guidance import guidance
from oxo_clients.terminal.play.hints import Advice
from oxo_clients.terminal.play.sitting import Sitting
from oxo_clients.visit import Visit, VisitError
from oxo_engine import InputError
from oxo_protocol import messages as oxi
from oxo_protocol.readable import Narrator
from oxo_protocol.text import printable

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
        self.auto_strike = wishes.auto_strike
        self.on_server = wishes.on_server
        self._first_request = wishes.request
        self._send = send
        self._display = display
        self._visit = Visit(
            wishes.identity, seek=None, games=None, report=print, keep_name=wishes.keep_name
        )
        self._name: str | None = None
        self._on_first_request = False
        self._seeking: oxi.Seek | None = None
        self._last_seek: oxi.Seek | None = None
        self._challenge: oxi.Challenge | None = None
        self._is_invited = False
        """The `isready` that follows a challenge is no ping: to answer would accept."""
        self._listing = oxi.List()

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
        return self.sitting.scene(reveals=self.auto_strike) if self.sitting else None

    def guidance(self) -> str:
        if seek := self._seeking:
            stop = " Type leave to stop." if self.on_server else ""
            whom = seek.opponent or "an opponent"
            return printable(f"Waiting for {whom}, to play {seek.game}.{stop}")
        if self.sitting and self.sitting.verdict:
            words = ["again"] * bool(self._last_seek) + ["list"] * self.on_server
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
            case oxi.Welcome(name) if self._name is None:
                self._name = printable(name)
                self.request(self._first_request or oxi.List())
                self._on_first_request = True
            case oxi.Queued():
                self.owes_answer = False
                self._display.say(f"Asked for a game of {printable(message.game)}.", "dim")
            case oxi.Lobby():
                self._hear_lobby(message)
            case oxi.Challenge(name, game, tc):
                self._challenge, self._is_invited = message, True
                text = f"{name} challenges you to {game} ({tc}). Type accept to play."
                self._display.say(printable(text), "advice")
            case oxi.IsReady():
                if not self._is_invited:
                    self._send(oxi.ReadyOk())
                self._is_invited = False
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
        if self.on_server and self._name and not self.sitting:
            self._send(self._listing)

    def _hear_lobby(self, lobby: oxi.Lobby) -> None:
        text = Narrator(lambda game, fen: "").say(lobby)
        self.lobby = [printable(line, _MOST_MESSAGE_CHARS) for line in text.splitlines()]
        if not self.sitting:
            self.owes_answer = False
            self._display.present(self)

    def _hear_error(self, error: oxi.Error) -> None:
        text = printable(error.message, _MOST_MESSAGE_CHARS)
        if self._on_first_request and error.request in ("seek", "watch"):
            raise VisitError(text)
        self.owes_answer = False
        if error.request == "seek":
            self._seeking = None
        if error.code == "illegal" and self.sitting:
            self.sitting.take_back_answer()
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

    # From the person. What cannot be done now is an InputError.

    def move(self, move: str) -> None:
        assert self.sitting
        self.owes_answer = True
        self._send(self.sitting.answer(move))

    def set_auto_strike(self, wanted: bool) -> None:
        self.auto_strike = wanted
        self._display.say(f"Automatic striking is {'on' if wanted else 'off'}.")
        self._strike_automatically()

    def ask_for_hint(self) -> None:
        if not (self.sitting and self.sitting.go):
            raise InputError("hints are for when it is your move")
        history = self.sitting.history
        if history.start.rated:
            raise InputError("there are no hints in a rated game")
        self.wants_hint = self.wants_hint or history.up_to(len(history.steps))
        self._display.say("Thinking about a hint.", "dim")

    def take_advice(self, advice: Advice) -> None:
        asked, sitting = self.wants_hint, self.sitting
        if asked and sitting and sitting.go and sitting.history.steps == asked.steps:
            sitting.hinted = advice.move.rpartition("@")[2]
            self._display.say(str(advice), "advice")

    def resign(self) -> None:
        if not (self.sitting and self.sitting.is_playing):
            raise InputError("you are not in a game")
        self.owes_answer = True
        self._send(oxi.Resign(self.sitting.history.start.game_id))

    def leave(self) -> None:
        if self.is_playing and not self.is_leaving:
            self.resign()
        self.is_leaving = True

    def play_again(self) -> None:
        if not self._last_seek:
            raise InputError("you have not played yet; type seek GAME [OPPONENT]")
        self.request(self._last_seek)

    def accept(self) -> None:
        if not self._challenge:
            raise InputError("nobody has challenged you")
        # Unlike `readyok`, a seek is answered even if the challenge has lapsed.
        self.request(oxi.Seek(self._challenge.game, self._challenge.name))

    def request(self, request: oxi.ClientMessage) -> None:
        """Turn from the game on show, to seek, watch, list or leave."""
        if self.is_playing:
            raise InputError("you are in a game; finish it, or resign")
        is_watching = self.sitting and not self.sitting.verdict
        if isinstance(request, oxi.Leave) or is_watching:
            self._send(oxi.Leave())
            self._seeking = None
        if isinstance(request, oxi.Seek):
            self._seeking, self._challenge = request, None
        self._listing = request if isinstance(request, oxi.List) else oxi.List()
        self.sitting, self.owes_answer, self._on_first_request = None, True, False
        self._send(self._listing if isinstance(request, oxi.Leave) else request)

    def _strike_automatically(self) -> bool:
        sitting = self.sitting
        if self.auto_strike and sitting and sitting.go:
            for line in strikes(sitting.history.position):
                self.move(line)
                return True
        return False
