"""A person's session with a referee: the lobby, and one game after another.

There is no I/O here. The session sends through a callback, and shows things through a `Display`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from oxo_clients.bot_session import BotSession, SessionError
from oxo_clients.terminal.analysis import Hint
from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.history import History
from oxo_clients.terminal.play.challenges import Challenges
from oxo_clients.terminal.play.entry import could_be_move, read_move, strikes
from oxo_clients.terminal.play.game_state import GameMessage, GameState
from oxo_clients.terminal.play.help import prompt
from oxo_clients.terminal.play.server_errors import MAX_MESSAGE_CHARS, describe_error
from oxo_engine import InputError, MoveError, get_game
from oxo_protocol import messages as oxi
from oxo_protocol.readable import describe
from oxo_protocol.text import name_key, printable
from oxo_protocol.typed import rematch_of


class Display(Protocol):
    """What a session needs in order to be shown. Any text that it is given is safe to print."""

    is_live: bool
    """Whether it redraws itself, as opposed to adding to what it has shown."""

    def notify(self, text: str, style: str = "") -> None: ...

    def report(self, text: str) -> None:
        """Tell of something, such as a move, that a live display shows in its picture."""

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
    default_levels: Mapping[str, int] = field(default_factory=dict)
    """The level to ask of each house bot that has levels, in a seek that names none."""
    take_back: Callable[[int], None] | None = None
    """Has the referee resume the latest game after this many steps, or raises an InputError."""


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
        self.challenges = Challenges(send, display.notify)
        self.hint_request: History | None = None
        """The game that the person wants a hint for, until the hint has been given."""
        self.is_leaving = False
        self.awaits_reply = True
        """Whether the referee has yet to reply to the last thing that we sent."""
        self.auto_strike = config.auto_strike
        self.on_server = config.on_server
        self._config = config
        self._send = send
        self._display = display
        self._login = BotSession(
            config.identity, seek=None, games=None, notify=print, keep_name=config.keep_name
        )
        self._name: str | None = None
        self._on_first_request = False
        self._seeking: oxi.Seek | None = None
        self._last_played: tuple[oxi.NewGame, oxi.Seek | None] | None = None
        """The start of the person's last game, and the seek or challenge that led to it."""
        self._early_move: str | None = None
        """What the person typed before the game was ready, to be played at their first turn."""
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

    @property
    def awaited_game(self) -> str | None:
        """The name of the game that the person is waiting to start or to resume."""
        if self.game_state and self.game_state.is_suspended:
            return self.game_state.history.game.name
        request = self._config.request if self._name is None else self._seeking
        return request.game if isinstance(request, oxi.Seek) else None

    def view(self) -> GameView | None:
        return self.game_state.view(show_oxos=self.auto_strike) if self.game_state else None

    def prompt(self) -> str:
        early = self._early_move_remark()
        if seek := self._seeking:
            stop = " Type leave to stop." if self.on_server else ""
            whom = seek.opponent or "an opponent"
            return printable(f"Waiting for {whom}, to play {seek.game}.{stop}") + early
        if self.game_state and self.game_state.is_suspended:
            return "Waiting for the bot to go back too." + early
        if self.game_state and self.game_state.result:
            words = ["again"] * bool(self._last_played) + ["list" if self.on_server else "undo"]
            return f"Type {', '.join(words)} or quit."
        if view := self.view():
            return prompt(view)
        if self._name is None:
            return "Connecting."
        return f"You are {self._name}. Type seek GAME [OPPONENT], watch ID, help or quit."

    def _early_move_remark(self) -> str:
        if self._early_move is None:
            return ""
        return f" {printable(self._early_move.strip() or 'roll')} will be played at your turn."

    # From the referee

    def handle(self, message: oxi.ServerMessage) -> None:
        match message:
            case oxi.Oxi() | oxi.Quit() | oxi.Error(request="id"):
                self._on_login_message(message)
            case oxi.Welcome(name) if self._name is None:
                self._name = printable(name)
                self.request(self._config.request or oxi.List())
                self._on_first_request = True
            case oxi.Queued():
                self.awaits_reply = False
                self._display.notify(f"Asked for a game of {printable(message.game)}.", "dim")
            case oxi.Lobby():
                self._on_lobby(message)
            case oxi.Challenge() | oxi.Cancelled() | oxi.IsReady():
                self.challenges.handle(message)
            case oxi.Notice(text):
                self._display.notify(printable(text, MAX_MESSAGE_CHARS), "dim")
            case oxi.Error():
                self._on_error(message)
            case _ if isinstance(message, oxi.NewGame | GameMessage):
                try:
                    self._on_game_message(message)
                except InputError as error:
                    raise SessionError(f"cannot follow the server's game: {error}") from None

    def poll_lobby(self) -> None:
        if self.on_server and self._name and not self.game_state:
            self._send(self._listing)

    def _on_login_message(self, message: oxi.Oxi | oxi.Quit | oxi.Error) -> None:
        try:
            replies = self._login.replies_to(message)
        except SessionError:
            if isinstance(message, oxi.Error):
                raise SessionError(f"cannot log in: {describe_error(message)}") from None
            raise
        for reply in replies:
            self._send(reply)
        self.is_leaving |= self._login.finished

    def _on_lobby(self, lobby: oxi.Lobby) -> None:
        self.lobby = [printable(line, MAX_MESSAGE_CHARS) for line in describe(lobby)]
        if not self.game_state:
            self.awaits_reply = False
            self._display.show_state(self)

    def _on_error(self, error: oxi.Error) -> None:
        text = describe_error(error)
        if self._on_first_request and error.request in ("seek", "watch"):
            raise SessionError(text)
        self.awaits_reply = False
        if error.request == "seek":
            self._seeking = self._early_move = None
        if error.request == "accept":
            self._accepting = None
        if error.code == "illegal" and self.game_state:
            self.game_state.undo_answer()
        self._display.notify(text, "error")

    def _on_game_message(self, message: oxi.NewGame | GameMessage) -> None:
        if isinstance(message, oxi.NewGame):
            self._on_new_game(message)
            return
        state = self.game_state
        if not state or state.result or state.is_suspended:
            return
        if message.game_id != state.history.start.game_id:
            return
        state.handle(message)
        # If we are to move again, the reply to our move is complete only with the next `go`.
        seat = state.history.start.seat
        to_move = state.history.position.seat
        self.awaits_reply = to_move == seat and not (state.go or state.result)
        if state.result:
            self.results += state.result
            self._early_move = None
            for sentence in state.result:
                self._display.notify(sentence, "strong")
        match message:
            case oxi.Go() if self._strike_automatically() or self._play_early_move():
                pass
            case oxi.Go() | oxi.Result():
                self._display.show_state(self)
            case oxi.Position() if seat is None:
                self._display.show_state(self)
            case oxi.Moved() if seat is None and to_move != message.seat:
                self._display.show_state(self)

    def _on_new_game(self, start: oxi.NewGame) -> None:
        if self.game_state and self.game_state.is_suspended:
            self.game_state.resume(start)
            return
        self.game_state = GameState(start, self._display.report)
        self.challenges.open, self._on_first_request = None, False
        self.awaits_reply = start.seat == 0  # A line that is typed now has to wait for the `go`.
        history = self.game_state.history
        players = " against ".join(history.players)
        text = f"Game {history.game_id}: {players}. Type help for the rules."
        if start.seat is not None:
            offer = self._accepting
            accepted = offer and oxi.Seek(offer.game, offer.name, tc=offer.tc)
            self._last_played = (start, accepted or self._seeking)
            self._seeking = self._accepting = None
            if start.level is not None:
                how = "add level=N to a seek" if self.on_server else "start with --level N"
                text += f" The bot is at level {start.level}; for another, {how}."
        self._display.notify(text, "dim")

    # From the person

    def move(self, move: str) -> None:
        assert self.game_state
        self.awaits_reply = True
        self._send(self.game_state.answer(move))

    def keep_move(self, line: str) -> None:
        """Keep a move that was typed before the game was ready, in place of any earlier one."""
        assert self.awaited_game
        if could_be_move(get_game(self.awaited_game), line):
            self._early_move = line
            self._display.report(self._early_move_remark().lstrip())

    def take_back(self) -> None:
        """Take back the person's last move, and whatever has followed it."""
        state = self.game_state
        if self._config.take_back is None:
            raise InputError("undo is for games against a bot, without a server")
        if state and state.is_suspended:
            raise InputError("the bot is not ready yet; try again in a moment")
        # An automatic strike would only be made again.
        if not state or (ply := state.last_own_ply(skip_strikes=self.auto_strike)) is None:
            raise InputError("you have no move to take back")
        self._config.take_back(ply)
        self._display.notify(f"You have taken back {state.history.steps[ply].move}.")
        state.suspend_at(ply)
        self.awaits_reply = True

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
        if not self._last_played:
            raise InputError("you have not played yet; type seek GAME [OPPONENT]")
        start, asked = self._last_played
        seek = rematch_of(start)
        if asked:
            # No server repeats the seed, and one of release 0.1.0 gives no clock or level either.
            options = seek.options or asked.options
            seek = replace(seek, tc=seek.tc or asked.tc, seed=asked.seed, options=options)
        self.request(seek)

    def accept(self, answer: oxi.Accept) -> None:
        challenge = self.challenges.answered_by(answer)
        if challenge.challenge_id is None:
            # Unlike `readyok`, a seek is answered even if the challenge has lapsed.
            self.request(oxi.Seek(challenge.game, challenge.name))
        else:
            # We add no id. The person may have meant a challenge that this one has just replaced,
            # and then the server asks for it.
            self._accepting, self.awaits_reply = challenge, True
            self._send(answer)

    def withdraw(self) -> None:
        if not (self._seeking and self._seeking.opponent):
            raise InputError("you have challenged nobody")
        self.request(oxi.Leave())  # Unlike `withdraw`, every server knows this.

    def request(self, request: oxi.ClientMessage) -> None:
        """Stop showing the present game, and send a `seek`, `watch`, `list` or `leave`."""
        if self.is_playing or (self.game_state and self.game_state.is_suspended):
            raise InputError("you are in a game; finish it, or resign")
        if self._seeking and isinstance(request, oxi.Seek | oxi.Leave):
            self._early_move = None  # It was meant for the seek that this ends.
        is_watching = self.game_state and not self.game_state.result
        if isinstance(request, oxi.Leave) or is_watching:
            self._send(oxi.Leave())
            self._seeking = None
        if isinstance(request, oxi.Seek):
            level = self._config.default_levels.get(name_key(request.opponent or ""))
            if level is not None and not request.options:
                request = replace(request, options={"Level": level})
            self._seeking, self.challenges.open = request, None
        self._listing = request if isinstance(request, oxi.List) else oxi.List()
        self.game_state, self.awaits_reply, self._on_first_request = None, True, False
        self._send(self._listing if isinstance(request, oxi.Leave) else request)

    def _play_early_move(self) -> bool:
        line, self._early_move = self._early_move, None
        if line is None:
            return False
        assert self.game_state
        try:
            self.move(read_move(self.game_state.history.position, line))
        except MoveError as error:
            self._display.notify(printable(f"{line.strip()} was not played: {error}"), "error")
            return False
        return True

    def _strike_automatically(self) -> bool:
        state = self.game_state
        if self.auto_strike and state and state.go:
            for line in strikes(state.history.position):
                self.move(line)
                return True
        return False
