"""The flags of `oxo play`. None means that a flag was not given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

LEVEL_OPTION = "Level"
DEFAULT_LEVELS = {"best": 3}
"""For each house bot that has levels, one that a new player can beat."""


@Parameter(name="*", group=Group("The game", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class PlayFlags:
    """The flags that apply with or without a server."""

    game: str | None = None
    """oxomium (the default), ultimate, ultimate-count, oxo-a to oxo-d, or oxo-all."""
    opponent: str | None = None
    """A house bot, cmd:COMMAND or codingame:COMMAND. The default is best. On a server
    it is a house bot or a client, and the default is anyone."""
    level: int | None = None
    """The bot's Level option: for best, from 1 to 10, and 3 by default."""
    seat: Literal[0, 1] | None = None
    """0 to start, or 1 to go second."""
    tc: str | None = None
    """The clock, as SECONDS+INCREMENT. The default is no clock, or the server's."""
    seed: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Decides the dice and the bot's moves. The default is random."""
    name: str | None = None
    """Your name. The default is your login name."""
    auto_strike: bool | None = None
    """In OXO, strike your OXOs for you, and show chain marks and claims."""


@Parameter(name="*", group=Group("Without a server", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class LocalFlags:
    """The flags that apply only without a server."""

    movetime: int | None = None
    """How many milliseconds the bot thinks for each move. The default is 500."""
    set: Annotated[list[str] | None, Parameter(json_list=False)] = None
    """LABEL.KEY=VALUE: an option of the bot's, or its own tc, nodes, dir or memory."""
    boards: Path | None = None
    """A file of your own OXO boards."""
    db: Path | None = None
    """The database that the game is stored in. The default is oxo.db."""


@Parameter(name="*", group=Group("On a server", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class ServerFlags:
    """The flags that apply only on a server."""

    watch: str | None = None
    """Follow the game with this id."""
    token_file: Path | None = None
    """A file with the token of your name, if it is registered."""
    tls: bool | None = None
    """The server speaks TLS."""
    ca_file: Path | None = None
    """Use TLS, and trust this PEM certificate in place of the system's authorities."""


def given(flags: PlayFlags | LocalFlags | ServerFlags) -> list[str]:
    """Return the names of the flags that were given, as they are typed."""
    return [f"--{key.replace('_', '-')}" for key, value in vars(flags).items() if value is not None]
