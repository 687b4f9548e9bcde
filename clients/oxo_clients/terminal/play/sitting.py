"""One game, as a player or a watcher follows it. There is no I/O here."""

from collections.abc import Callable, Sequence

from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.history import History
from oxo_clients.terminal.play.clocks import Clocks
from oxo_engine import InputError
from oxo_protocol import messages as oxi


class Sitting:
    """A message that does not fit the game is an InputError."""

    def __init__(self, start: oxi.NewGame, narrate: Callable[[str], None]) -> None:
        self.history = History(start)
        self.go: oxi.Go | None = None
        """The one that the person has yet to answer."""
        self.verdict: str | None = None
        self.hinted: str | None = None
        self._answered: oxi.Go | None = None
        self._clocks = Clocks()
        self._narrate = narrate

    @property
    def is_playing(self) -> bool:
        return self.verdict is None and self.history.start.seat is not None

    def scene(self, *, reveals: bool) -> Scene:
        return Scene(
            self.history,
            self._clocks.read(),
            self._clocks.counts_down,
            in_play=self.verdict is None,
            asking=self.go is not None,
            reveals=reveals,
            hinted=self.hinted,
        )

    def hear(self, message: oxi.Position | oxi.Go | oxi.Moved | oxi.Result) -> None:
        match message:
            case oxi.Position(ply=ply, since=since):
                self._catch_up(since, ply)
            case oxi.Go():
                if not self.history.position.legal_moves():
                    raise InputError("it asks for a move, but the game is over")
                self.go = message
                self._clocks.set(self.history.position.seat, message.time_ms)
            case oxi.Moved():
                self._play(message.move)
                self._clocks.set(self.history.position.seat, message.time_ms)
            case oxi.Result(winner=winner, moves=moves):
                if winner not in (0, 1, None):
                    raise InputError("the winner is neither seat")
                self._catch_up(moves, len(moves))
                self._clocks.stop()
                self.go, self.hinted, self.verdict = None, None, self.history.verdict(message)

    def answer(self, move: str) -> oxi.BestMove:
        assert self.go
        self._answered, self.go = self.go, None
        return oxi.BestMove(move, self._answered.id)

    def take_back_answer(self) -> None:
        """The referee refused it, so its `go` stands."""
        if self.verdict is None:
            self.go = self._answered

    def _catch_up(self, latest: Sequence[str], ply: int) -> None:
        """Most of them have come as `moved` already, unless the game began without us."""
        if (missing := ply - len(self.history.steps)) > 0:
            for move in latest[-missing:]:
                self._play(move)

    def _play(self, move: str) -> None:
        self.hinted = None
        step = self.history.play(move)
        if step.move != "roll":
            self._narrate(f"{self.history.narrate(step)}.")
