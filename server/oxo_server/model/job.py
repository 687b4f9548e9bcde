"""The job, which is the unit of work that an executor plays."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_server.launch.program import Program, Values
from oxo_server.model.event import Entrant, Rules
from oxo_server.referee.scoresheet import GameConfig, Scoresheet
from oxo_server.referee.seat import Fault
from oxo_server.storage.conditions import describe_conditions


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """One game of an event, with all that is needed to play it on any machine.

    Each tuple of two is in seat order.
    """

    game_id: str
    number: int
    """Its place in the event's schedule, from 1."""
    pair: int
    """The number of the first game of its seat-swapped pair."""
    mini_match: int
    """The number of the first game of its tour. In other formats it equals `pair`."""
    players: tuple[int, int]
    """Indexes into the event's entrants."""
    entrants: tuple[Entrant, Entrant]
    rules: Rules
    opening: tuple[str, ...]
    secret: bytes
    """The dice are derived from this."""
    seeds: tuple[str, str]
    """The value of each bot's `Seed` option."""
    margin_ms: int
    timeout_s: float
    limits: str = ""
    """The event's shared limits, by which the game is rated."""
    rated: bool = False
    keep_going: bool = False
    sandbox: bool = False
    values: tuple[Values, Values] = ((), ())
    """In a tuning run, the values of each bot's parameters."""

    def program_and_options(self, seat: int) -> tuple[Program, Values]:
        """Return the program that plays, and the options that it has for this game alone."""
        program = self.entrants[seat].program
        if not self.values[seat]:
            return program, ()
        placeholders, options = program.split_values(self.values[seat])
        return replace(program, placeholders=placeholders), options

    def score_and_luck(self, record: GameRecord) -> tuple[float, float]:
        """Return player 0's points from the game, and by how much the rolls favoured it."""
        score, luck = 0.5 if record.winner is None else 1.0 - record.winner, record.luck or 0.0
        return (score, luck) if self.players[0] == 0 else (1 - score, -luck)

    def config(self) -> GameConfig:
        return GameConfig(
            game_id=self.game_id,
            game=self.rules.game,
            secret=self.secret,
            limits=(self.entrants[0].limit, self.entrants[1].limit),
            margin_ms=self.margin_ms,
            opening=self.opening,
            timeout_s=self.timeout_s,
            rated=self.rated,
        )

    def submissions(self) -> dict[int, str]:
        """Return, by seat, the version of each submission whose program this game has to start."""
        if any(entrant.failure for entrant in self.entrants):
            return {}
        programs = enumerate(entrant.program for entrant in self.entrants)
        return {seat: program.submission for seat, program in programs if program.submission}

    def forfeited(self, failures: Mapping[int, Fault]) -> GameRecord:
        """Return the record of a game that these seats cannot start. If both cannot, both lose."""
        first, second = self.entrants
        seats, faults = sorted(failures), failures.values()
        detail = "; ".join(f"{self.entrants[s].name} {failures[s].detail}" for s in seats)
        causes = {fault.cause for fault in faults}
        cause = causes.pop() if len(causes) == 1 else "start"
        versions = (first.version, second.version)
        scoresheet = Scoresheet(self.config(), (first.name, second.name), versions)
        if len(seats) == 1:
            return replace(
                scoresheet.record(1 - seats[0], "disconnect", detail, cause), forfeit=True
            )
        return replace(scoresheet.record(None, "aborted", detail, cause), forfeit=True)

    def labelled(self, record: GameRecord) -> GameRecord:
        """Return the game's record with the players and conditions that it is rated under."""
        first, second = self.entrants
        variants = (first.variant(self.limits), second.variant(self.limits))
        # A submission's version is the hash of its files, whatever its `id` says.
        said = record.versions or (None, None)
        versions = (first.program.submission or said[0], second.program.submission or said[1])
        options = record.options
        if first.program.placeholders:
            # A tuned command's version may show its values, and no `setoption` has recorded them.
            versions, known = (first.version, second.version), options or (None, None)
            own, other = ((known[seat] or {}) | dict(self.values[seat]) for seat in (0, 1))
            options = (own, other)
        return replace(
            record,
            options=options,
            versions=versions if any(versions) else None,
            players=(first.stored_name, second.stored_name),
            conditions=describe_conditions(self.limits, self.rules.name, self.rules.layout),
            variants=variants if any(variants) else None,
        )
