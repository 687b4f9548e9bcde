"""A person's session with a referee: the lobby, and one game after another.

There is no I/O here. The session sends through a callback, and shows things through a `Display`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from oxo_clients.bot_session import BotSession, SessionError
from oxo_clients.terminal.analysis import Hint
from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.history import History
from oxo_clients.terminal.play.entry import strikes
from oxo_clients.terminal.play.game_state import GameState
from oxo_clients.terminal.play.help import prompt
from oxo_engine import InputError
from oxo_protocol import messages as oxi
from oxo_protocol.readable import TextFormatter, describe_cancellation
from oxo_protocol.text import printable

_MAX_MESSAGE_CHARS = 400


class Display(Protocol):
    """What a session needs in order to be shown. Any text that it is given is safe to print."""

    is_live: bool
    """Whether it redraws itself, as opposed to adding to what it has shown."""

    def notify(self, text: str, style: str = "") -> None: ...

    def show_move(self, text: str) -> None:
        """Show that a move was made."""

    def show_state(self, session: "Session") -> None:
        """Show the game, or the lobby if there is no game."""

    def show_help(self, pages: list[str]) -> None: ...

    async def run(self, session: "Session", on_line: Callable[[str], None]) -> None:
        """Pass each typed line to `on_line`, until the input ends."""


@dataclass(frozen=True, kw_only=True)
class SessionConfig:
    """Who the person is, and how the session starts."""

    identity: oxi.Id
    keep_name: bool = False
    """Whether a name that is taken is an error. Otherwise we add a number to it."""
    request: oxi.Seek | oxi.Watch | None = None
    """What to ask for after logging in. If that is refused, the session ends."""
    auto_strike: bool = False
    on_server: bool = False


class Session:
    """The state of the terminal client, which the referee's messages and typed commands change.

    `handle` raises a SessionError if the session cannot go on. A command that is not possible at
    the moment raises an InputError.
    """

    def __init__(
        self, config: SessionConfig, send: Callable[[oxi.ClientMessage], None], display: Display
    ) -> None:
        self.game_state: GameState | None = None
        self.results: list[str] = []
        self.lobby: list[str] = []
        self.hint_request: History | None = None
        """The game that the person wants a hint for, until the hint has been given."""
        self.is_leaving = False
        self.awaits_reply = True
        """Whether the referee has yet to reply to the last thing that we sent."""
        self.auto_strike = config.auto_strike
        self.on_server = config.on_server
        self._first_request = config.request
        self._send = send
        self._display = display
        self._login = BotSession(
            config.identity, seek=None, games=None, notify=print, keep_name=config.keep_name
        )
        self._name: str | None = None
        self._on_first_request = False
        self._seeking: oxi.Seek | None = None
        self._last_seek: oxi.Seek | None = None
        self._challenge: oxi.Challenge | None = None
        self._was_challenged = False
        """Whether the next `isready` follows a challenge, so that answering would accept it.

        That is so only on a server of release 0.1.0, whose challenges have no ids.
        """
        self._accepting: oxi.Challenge | None = None
        """The challenge that we have accepted, until its game starts."""
        self._listing = oxi.List()

    # What there is to show

    @property
    def is_playing(self) -> bool:
        return bool(self.game_state and self.game_state.is_playing)

    @property
    def is_waiting(self) -> bool:
        """Whether the person is waiting for the referee, an opponent or a hint."""
        state = self.game_state
        others_move = state and not (state.go or state.result)
        return bool(self.awaits_reply or self.hint_request or self._seeking or others_move)

    def view(self) -> GameView | None:
        return self.game_state.view(show_oxos=self.auto_strike) if self.game_state else None

    def prompt(self) -> str:
        if seek := self._seeking:
            stop = " Type leave to stop." if self.on_server else ""
            whom = seek.opponent or "an opponent"
            return printable(f"Waiting for {whom}, to play {seek.game}.{stop}")
        if self.game_state and self.game_state.result:
            words = ["again"] * bool(self._last_seek) + ["list"] * self.on_server
            return f"Type {', '.join(words)} or quit."
        if view := self.view():
            return prompt(view)
        if self._name is None:
            return "Connecting."
        return f"You are {self._name}. Type seek GAME [OPPONENT], watch ID, help or quit."

    # From the referee

    def handle(self, message: oxi.ServerMessage) -> None:
        match message:
            case oxi.Oxi() | oxi.Quit() | oxi.Error(request="id"):
                for reply in self._login.replies_to(message):
                    self._send(reply)
                self.is_leaving |= self._login.finished
            case oxi.Welcome(name) if self._name is None:
                self._name = printable(name)
                self.request(self._first_request or oxi.List())
                self._on_first_request = True
            case oxi.Queued():
                self.awaits_reply = False
                self._display.notify(f"Asked for a game of {printable(message.game)}.", "dim")
            case oxi.Lobby():
                self._on_lobby(message)
            case oxi.Challenge(name, game, tc, challenge_id):
                self._challenge, self._was_challenged = message, challenge_id is None
                accept = f"accept {challenge_id}" if challenge_id else "accept"
                text = f"{name} challenges you to {game} ({tc}). Type {accept}, or decline."
                self._display.notify(printable(text), "advice")
            case oxi.Cancelled():
                if self._challenge and self._challenge.challenge_id == message.challenge_id:
                    self._challenge = None
                self._display.notify(printable(describe_cancellation(message)))
            case oxi.IsReady():
                if not self._was_challenged:
                    self._send(oxi.ReadyOk())
                self._was_challenged = False
            case oxi.Notice(text):
                self._display.notify(printable(text, _MAX_MESSAGE_CHARS), "dim")
            case oxi.Error():
                self._on_error(message)
            case oxi.NewGame() | oxi.Position() | oxi.Go() | oxi.Moved() | oxi.Result():
                try:
                    self._on_game_message(message)
                except InputError as error:
                    raise SessionError(f"cannot follow the server's game: {error}") from None

    def poll_lobby(self) -> None:
        if self.on_server and self._name and not self.game_state:
            self._send(self._listing)

    def _on_lobby(self, lobby: oxi.Lobby) -> None:
        text = TextFormatter(lambda game, fen: "").format(lobby)
        self.lobby = [printable(line, _MAX_MESSAGE_CHARS) for line in text.splitlines()]
        if not self.game_state:
            self.awaits_reply = False
            self._display.show_state(self)

    def _on_error(self, error: oxi.Error) -> None:
        text = printable(error.message, _MAX_MESSAGE_CHARS)
        if self._on_first_request and error.request in ("seek", "watch"):
            raise SessionError(text)
        self.awaits_reply = False
        if error.request == "seek":
            self._seeking = None
        if error.request == "accept":
            self._accepting = None
        if error.code == "illegal" and self.game_state:
            self.game_state.undo_answer()
        self._display.notify(text, "error")

    def _on_game_message(
        self, message: oxi.NewGame | oxi.Position | oxi.Go | oxi.Moved | oxi.Result
    ) -> None:
        if isinstance(message, oxi.NewGame):
            self._on_new_game(message)
            return
        state = self.game_state
        if not state or state.result or message.game_id != state.history.start.game_id:
            return
        state.handle(message)
        # If we are to move again, the reply to our move is complete only with the next `go`.
        seat = state.history.start.seat
        to_move = state.history.position.seat
        self.awaits_reply = to_move == seat and not (state.go or state.result)
        if state.result:
            self.results.append(state.result)
            self._display.notify(state.result, "strong")
        match message:
            case oxi.Go() if self._strike_automatically():
                pass
            case oxi.Go() | oxi.Result():
                self._display.show_state(self)
            case oxi.Position() if seat is None:
                self._display.show_state(self)
            case oxi.Moved() if seat is None and to_move != message.seat:
                self._display.show_state(self)

    def _on_new_game(self, start: oxi.NewGame) -> None:
        self.game_state = GameState(start, self._display.show_move)
        self._challenge, self._on_first_request, self.awaits_reply = None, False, False
        if start.seat is not None:
            accepted = self._accepting and oxi.Seek(self._accepting.game, self._accepting.name)
            self._last_seek, self._seeking, self._accepting = accepted or self._seeking, None, None
        history = self.game_state.history
        players = " against ".join(history.players)
        self._display.notify(f"Game {history.game_id}: {players}. Type help for the rules.", "dim")

    # From the person

    def move(self, move: str) -> None:
        assert self.game_state
        self.awaits_reply = True
        self._send(self.game_state.answer(move))

    def set_auto_strike(self, wanted: bool) -> None:
        self.auto_strike = wanted
        self._display.notify(f"Automatic striking is {'on' if wanted else 'off'}.")
        self._strike_automatically()

    def ask_for_hint(self) -> None:
        if not (self.game_state and self.game_state.go):
            raise InputError("hints are for when it is your move")
        history = self.game_state.history
        if history.start.rated:
            raise InputError("there are no hints in a rated game")
        self.hint_request = self.hint_request or history.up_to(len(history.steps))
        self._display.notify("Thinking about a hint.", "dim")

    def show_hint(self, hint: Hint) -> None:
        asked, state = self.hint_request, self.game_state
        if asked and state and state.go and state.history.steps == asked.steps:
            state.hint_cell = hint.move.rpartition("@")[2]
            self._display.notify(str(hint), "advice")

    def resign(self) -> None:
        if not (self.game_state and self.game_state.is_playing):
            raise InputError("you are not in a game")
        self.awaits_reply = True
        self._send(oxi.Resign(self.game_state.history.start.game_id))

    def leave(self) -> None:
        if self.is_playing and not self.is_leaving:
            self.resign()
        self.is_leaving = True

    def play_again(self) -> None:
        if not self._last_seek:
            raise InputError("you have not played yet; type seek GAME [OPPONENT]")
        self.request(self._last_seek)

    def accept(self, answer: oxi.Accept) -> None:
        challenge = self._challenge_for(answer)
        if challenge.challenge_id is None:
            # Unlike `readyok`, a seek is answered even if the challenge has lapsed.
            self.request(oxi.Seek(challenge.game, challenge.name))
        else:
            # We add no id. The person may have meant a challenge that this one has just replaced,
            # and then the server asks for it.
            self._accepting, self.awaits_reply = challenge, True
            self._send(answer)

    def decline(self, answer: oxi.Decline) -> None:
        challenge = self._challenge_for(answer)
        self._challenge = None
        if challenge.challenge_id is not None:
            self._send(oxi.Decline(challenge.challenge_id, answer.reason))
        self._display.notify(printable(f"You have declined the challenge from {challenge.name}."))

    def withdraw(self) -> None:
        if not (self._seeking and self._seeking.opponent):
            raise InputError("you have challenged nobody")
        self.request(oxi.Leave())  # Unlike `withdraw`, every server knows this.

    def _challenge_for(self, answer: oxi.Accept | oxi.Decline) -> oxi.Challenge:
        if not self._challenge:
            raise InputError("you have no challenge to answer")
        if answer.challenge_id not in (None, self._challenge.challenge_id):
            raise InputError(f"you have no challenge {answer.challenge_id} to answer")
        return self._challenge

    def request(self, request: oxi.ClientMessage) -> None:
        """Stop showing the present game, and send a `seek`, `watch`, `list` or `leave`."""
        if self.is_playing:
            raise InputError("you are in a game; finish it, or resign")
        is_watching = self.game_state and not self.game_state.result
        if isinstance(request, oxi.Leave) or is_watching:
            self._send(oxi.Leave())
            self._seeking = None
        if isinstance(request, oxi.Seek):
            self._seeking, self._challenge = request, None
        self._listing = request if isinstance(request, oxi.List) else oxi.List()
        self.game_state, self.awaits_reply, self._on_first_request = None, True, False
        self._send(self._listing if isinstance(request, oxi.Leave) else request)

    def _strike_automatically(self) -> bool:
        state = self.game_state
        if self.auto_strike and state and state.go:
            for line in strikes(state.history.position):
                self.move(line)
                return True
        return False
