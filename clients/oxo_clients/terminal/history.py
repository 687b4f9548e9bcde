"""The moves of one game so far, which tell what a position does not: who made each move."""

from copy import copy
from itertools import groupby
from typing import NamedTuple

from oxo_engine import Position, get_game
from oxo_engine.nested.position import NestedPosition
from oxo_engine.wording import explain_ending, explain_target, score_text
from oxo_protocol import NewGame, Result
from oxo_protocol.readable import describe_result, player_names
from oxo_protocol.text import MAX_NAME_CHARS, normalise_version, printable

_MAX_RESULT_CHARS = 400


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
        self.start = start
        self.players = player_names(
            [printable(name, MAX_NAME_CHARS) for name in start.players],
            [normalise_version(version) for version in start.versions or ()],
        )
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

    def explain_target(self) -> str:
        """Say why the next move is free, or goes to a won board, if it is or does."""
        if self.steps and isinstance(position := self.position, NestedPosition):
            return explain_target(position, self.steps[-1].move)
        return ""

    def describe_result(self, result: Result) -> list[str]:
        """Return why the game ended, if that is known, and then who won."""
        score = score_text(result.score, result.winner) if result.score else None
        why = explain_ending(self.position, self.players, result)
        lines = (why, describe_result(result, self.players, score))
        return [printable(line, _MAX_RESULT_CHARS) for line in lines if line]
