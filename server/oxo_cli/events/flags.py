"""The flags of matches and tournaments. A field's docstring is its help text.

None means that a flag was not given, so a TOML file or a default may supply it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from oxo_cli.values import ANY_CASE
from oxo_engine.notations import Notation
from oxo_server.model.event import Seats, TournamentFormat
from oxo_server.stats.sprt import DEFAULT_ERROR_RATE, Model
from oxo_server.stats.spsa import DEFAULT_C_END
from oxo_server.storage.database import DEFAULT_PATH

Sandbox = Annotated[bool | None, Parameter(negative="--no-sandbox")]


@Parameter(name="*", group=Group("The games", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class GameFlags:
    """The flags that decide an event's games. They are stored with it."""

    game: str | None = None
    """The game. Default: oxomium."""
    games: int | None = None
    """Games for each pairing, seats swapped in pairs. Default: 10 in a match, else 2."""
    tc: str | None = None
    """The clock, like 10+0.1 or 1:30+1, or codingame. Default: 10+0.1, if no limit is given."""
    movetime: int | None = None
    """The milliseconds for each move."""
    nodes: int | None = None
    """The nodes for each move."""
    set: Annotated[list[str] | None, Parameter(json_list=False)] = None
    """LABEL.KEY=VALUE: one player's option, or its own tc, movetime, nodes, dir or memory."""
    seed: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Decides the openings, dice and bots' seeds. Default: random."""
    openings: str | None = None
    """book, none, random:PLIES or a file. Default: book in the nested games, and none in OXO."""
    notation: Annotated[Notation | None, ANY_CASE] = None
    """How the openings file is written. Default: oxo."""
    shuffle: bool | None = None
    """Take a file's openings in a seeded random order."""
    repeat: int | None = None
    """Games on each opening. Default: 2, or 1 with fixed seats."""
    seats: Annotated[Seats | None, ANY_CASE] = None
    """The first bot's seat in a match or gauntlet. Default: swap after each game."""
    paired_dice: bool | None = None
    """Give both games of a pair the same dice. Only for bots that you trust."""
    boards: Path | None = None
    """A file of your own OXO boards."""
    margin: int | None = None
    """By how many ms a move may overrun. Default: 100."""
    timeout: float | None = None
    """The seconds for `id`, `readyok` and a move with only a node limit. Default: 30."""
    memory: int | None = None
    """The most MB that each bot may use. Default: 1024 in the sandbox."""
    sandbox: Sandbox = None
    """Confine each bot with bubblewrap. It is the default for entrants from a folder."""
    keep_going: bool | None = None
    """Let a bot that does not start forfeit its games, instead of stopping the event."""


@Parameter(name="*", group=Group("The games", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class TuneGameFlags(GameFlags):
    """A match's flags, as a tuning run takes them."""

    games: int | None = None
    """The whole budget, which is played in pairs. Default: 2000."""
    set: Annotated[list[str] | None, Parameter(json_list=False)] = None
    """KEY=VALUE: an option that is not tuned, or the bot's dir."""
    seats: Annotated[Seats | None, ANY_CASE, Parameter(show=False)] = None


@Parameter(name="*", group=Group("The format", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class FormatFlags:
    """The flags that choose a tournament's format."""

    format: Annotated[TournamentFormat | None, ANY_CASE] = None
    """Default: round-robin. In a gauntlet the first bot meets each of the others."""
    rounds: int | None = None
    """Swiss: the rounds. Default: enough to find a winner."""
    tiebreaks: int | None = None
    """Knockout: the most extra pairs for a level tie, before a lot decides. Default: 5."""


@Parameter(name="*", group=Group("The tuning", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class TuneFlags:
    """The flags that say what `oxo tune` tunes, and how."""

    param: Annotated[list[str] | None, Parameter(json_list=False)] = None
    """NAME=START,MIN,MAX: an option, or a {NAME} in the command. NAME alone is as declared."""
    c_end: float = DEFAULT_C_END
    """How far the last pair's values are from the present ones, as a share of the range."""
    r_end: float | None = None
    """The last learning rate. Default: 0.5 over the root of the pairs, and at most 0.05."""
    lag: int | None = None
    """The most pairs in play at once. Default: the root of the pairs, and at least 8."""


@Parameter(name="*", group=Group("The SPRT", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class SprtFlags:
    """The flags that make a match a sequential test."""

    sprt: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """ELO0,ELO1: play until one is accepted, or until --games."""
    alpha: float = DEFAULT_ERROR_RATE
    """How often H1 may be accepted when H0 holds."""
    beta: float = DEFAULT_ERROR_RATE
    """How often H0 may be accepted when H1 holds."""
    sprt_model: Annotated[Model, ANY_CASE] = "normalized"
    """The kind of Elo that the bounds are in."""


@Parameter(name="*", group=Group("The SPRT that is printed at the end", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class TuneSprtFlags(SprtFlags):
    """The flags of the test that would confirm a tuning run's result."""

    sprt: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Its bounds, ELO0,ELO1. Default: 0,5."""


@Parameter(name="*", group=Group("Running", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class RunFlags:
    """The flags on where an event runs and what it prints. They may differ when it is resumed."""

    db: Path | None = None
    """The database. Default: oxo.db."""
    concurrency: int | None = None
    """Games at once. Default: one for each core, or each thread of a cluster."""
    workers: int | None = None
    """Processes that referee. Default: one for each core."""
    pin: bool | None = None
    """Keep each game's bots to a core that no other game has. Linux only."""
    dask: str | None = None
    """Play on the Dask cluster whose scheduler has this address."""
    listen: str | None = None
    """HOST:PORT, for remote: bots to connect to."""
    log: Path | None = None
    """Add everything said to and by the bots to this file."""
    stderr: Path | None = None
    """Add each bot's standard error to a file of its own in this folder."""
    json: bool | None = None
    """Print one JSON object and nothing else."""
    csv: bool | None = None
    """Print the result as CSV and nothing else."""

    def private_paths(self) -> dict[str, Path]:
        """Return, by flag, where the run writes what no bot may see."""
        paths = {"--db": self.db or DEFAULT_PATH, "--log": self.log, "--stderr": self.stderr}
        return {flag: path for flag, path in paths.items() if path}
