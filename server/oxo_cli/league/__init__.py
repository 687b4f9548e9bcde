"""The commands of a league's keeper: lists of what is stored, head-to-heads, and `oxo league`."""

from oxo_cli.league.changes import league
from oxo_cli.league.lists import events, games, players, versus

__all__ = ["events", "games", "league", "players", "versus"]
