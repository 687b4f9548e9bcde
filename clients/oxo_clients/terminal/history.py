"""The moves of one game so far, which tell what a position does not: who made each move."""

from copy import copy
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from oxo_engine import Position, get_game
from oxo_protocol import NewGame, Result
from oxo_protocol.readable import TextFormatter
from oxo_protocol.text import MAX_NAME_CHARS, name_with_version, normalise_version, printable


class Step(NamedTuple):
    """One move or roll, with the seat that made it and the position after it."""

    seat: int
    move: str
    after: Position

    @property
    def is_roll(self) -> bool:
        return self.move.startswith("=")

    @property
    def is_strike(self) -> bool:
        return "-" in self.move

    @property
    def cell(self) -> str | None:
        """The cell that it marked, if it marked one."""
        _, is_mark, cell = self.move.rpartition("@")
        return cell if is_mark or not self.after.game.has_dice else None


class History:
    """A game's players and its steps so far.

    `players` and `game_id` are safe to print. An unknown game or an illegal move raises an
    InputError.
    """

    def __init__(self, start: NewGame) -> None:
        first, second = (printable(name, MAX_NAME_CHARS) for name in start.players)
        if first == second and start.versions:
            first, second = (
                name_with_version(first, normalise_version(version)) for version in start.versions
            )
        self.start = start
        self.players = (first, second)
        self.game_id = printable(start.game_id, MAX_NAME_CHARS)
        self.game = get_game(start.game, layout=start.layout)
        self.steps: list[Step] = []

    @property
    def position(self) -> Position:
        return self.steps[-1].after if self.steps else self.game.start()

    def play(self, move: str) -> Step:
        before, move = self.position, self.game.spell(move)
        self.steps.append(Step(before.seat, move, before.play(move)))
        return self.steps[-1]

    def up_to(self, ply: int) -> "History":
        earlier = copy(self)
        earlier.steps = self.steps[:ply]
        return earlier

    def turns(self) -> list[list[Step]]:
        return [list(turn) for _, turn in groupby(self.steps, lambda step: step.seat)]

    def latest_cells(self) -> set[str]:
        """Return the cells marked in this turn or, if there are none yet, in the last."""
        for turn in reversed(self.turns()[-2:]):
            if cells := {step.cell for step in turn if step.cell}:
                return cells
        return set()

    def has_just_struck(self) -> bool:
        """Return whether the player to move has struck since the last move that closes a chain."""
        for step in reversed(self.steps):
            if step.is_strike:
                return True
            if step.is_roll or step.move.startswith(("pick:", "end")):
                break
        return False

    def describe_step(self, step: Step) -> str:
        name = self.players[step.seat]
        if step.is_roll:
            return f"{name} rolls {' and '.join(step.move[1:])}"
        return f"{name} {'strikes' if step.is_strike else 'plays'} {step.move}"

    def describe_result(self, result: Result) -> str:
        formatter = TextFormatter(lambda game, fen: "")
        formatter.format(replace(self.start, players=self.players, versions=None))
        # The winner's points come first.
        score = result.score[::-1] if result.score and result.winner else result.score
        if result.reason == "aborted" and result.detail and result.cause != "house_bot":
            result = replace(result, cause=None)  # Its detail says the same, more exactly.
        sentence = formatter.format(replace(result, score=score, secret=None)).strip()
        return printable(f"{sentence[:-1]}; {result.detail}." if result.detail else sentence, 400)
