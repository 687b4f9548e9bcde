"""The table of each bot's depth, speed and use of time, which ends a match."""

from collections.abc import Sequence

from oxo_cli import output
from oxo_server.events.search_statistics import ClosestCall, PlayerSearch

_HEADINGS = ("Bot", "Depth", "Nodes/s", "Time/move", "Time/game", "Closest call")


def search_table(players: Sequence[PlayerSearch]) -> list[str]:
    """Return the table's lines, or none if there is nothing to show."""
    if not any(player.moves or player.closest_call for player in players):
        return []
    rows = [
        (
            player.name,
            _number(player.mean_depth, decimals=1),
            _number(player.nodes_per_second, decimals=0),
            _duration(player.ms_per_move),
            _duration(player.ms_per_game),
            _closest_call(player.closest_call),
        )
        for player in players
    ]
    return output.table([_HEADINGS, *rows], "<>>>><")


def _number(value: float | None, decimals: int) -> str:
    if value is None:
        return "-"
    # A small figure keeps its digits and its sign, instead of being rounded to 0.
    return f"{value:.2g}" if abs(value) < 1 else f"{value:,.{decimals}f}"


def _duration(ms: float | None) -> str:
    if ms is None:
        return "-"
    return f"{ms / 1000:,.2f} s" if abs(ms) >= 1000 else f"{_number(ms, decimals=1)} ms"


def _closest_call(call: ClosestCall | None) -> str:
    if call is None:
        return "-"
    if call.left_ms is None:
        return f"lost on time in game {call.game_id}"
    saved = ", within the margin" if call.left_ms < 0 else ""
    return f"{_duration(call.left_ms)} left in game {call.game_id}{saved}"
