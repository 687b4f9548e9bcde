"""The results of two players against each other, across events.

Only games that would share a rating share an Elo: those of one game, under one set of conditions,
between the same two versions.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from oxo_engine import InputError
from oxo_protocol.queries import ResultWarning
from oxo_protocol.text import listed, name_with_version
from oxo_server.stats.elo import MAX_LOS, estimate
from oxo_server.stats.repeats import Evidence
from oxo_server.storage.database import Database
from oxo_server.storage.game_filter import GameFilter
from oxo_server.storage.league import Selector
from oxo_server.storage.listings import unplayed_games
from oxo_server.storage.players import Player
from oxo_server.storage.roster import IN_LIST, Roster, RosterRow, as_list
from oxo_server.storage.totals import meetings_among, mixed_builds, one_spelling

_MAX_SEAT_IMBALANCE = 0.2  # As a share of the games. One odd game is always allowed.


class Pairing(msgspec.Struct, frozen=True, kw_only=True):
    """One version's results against another's, in one table. Its fields are keys of `--json`."""

    game: str
    conditions: str | None
    """This is None for a server's unrated games, each of which may have had another clock."""
    player: str
    version: str | None
    opponent: str
    opponent_version: str | None
    games: int
    """The games that were played. Forfeited and aborted games are counted apart."""
    wins: int
    draws: int
    losses: int
    elo: float | None
    error95: float | None
    los: float | None
    repeats: int
    first_seats: int
    forfeits: int
    opponent_forfeits: int
    aborted: int
    events: list[int]


_Table = tuple[str, str]


def compare(
    database: Database, player: Selector, opponent: Selector, chosen: GameFilter
) -> tuple[list[Pairing], list[ResultWarning]]:
    """Return the pairings of two players in the chosen games, with the latest event's first."""
    roster = Roster(database)
    own, others = (roster.rows_of(side, chosen.game) for side in (player, opponent))
    if player.key == opponent.key:
        raise InputError(f"both players are {player}; give two names, or two versions of one")
    # Against one of its own versions, a name stands for its other versions.
    if player.covers(opponent):
        own = [row for row in own if not opponent.covers(row.shown)]
    others = [row for row in others if not (opponent.covers(player) and player.covers(row.shown))]
    tables: dict[_Table, list[RosterRow]] = defaultdict(list)
    for row in sorted(own + others):
        tables[row.game, row.conditions].append(row)
    chosen = replace(chosen, players=(player,), opponents=(opponent,))
    own_rows = {row.row for row in own}
    pairings: list[Pairing] = []
    warnings: list[ResultWarning] = []
    for table, rows in tables.items():
        if 0 < sum(row.row in own_rows for row in rows) < len(rows):
            found = _pairings_in(database, table, rows, own_rows, chosen)
            pairings += found
            warnings += _warnings_of(found, mixed_builds(database, rows, chosen))
    return sorted(pairings, key=lambda pairing: -max(pairing.events, default=0)), warnings


def _pairings_in(
    database: Database, table: _Table, rows: Sequence[RosterRow], own: set[int], chosen: GameFilter
) -> list[Pairing]:
    players = one_spelling(rows)
    own_players = {players[row] for row in own if row in players}
    counts: dict[tuple[Player, Player], Counter[str]] = defaultdict(Counter)
    events: dict[tuple[Player, Player], set[int]] = defaultdict(set)

    # Everything is counted from both sides, and only the player's side is returned.
    for a, b, wins, draws, losses, repeats in meetings_among(database, rows, chosen):
        games = wins + draws + losses
        counts[a, b].update(wins=wins, draws=draws, losses=losses, repeats=repeats, first=games)
        counts[b, a].update(wins=losses, draws=draws, losses=wins, repeats=repeats)
    for first, second, winner, forfeit, count in unplayed_games(database, chosen):
        if first in players and second in players:
            a, b = players[first], players[second]
            for seat, pair in enumerate(((a, b), (b, a))):
                if not forfeit or winner != seat:
                    counts[pair]["forfeits" if forfeit else "aborted"] += count
    for first, second, event in database.select(
        f"SELECT DISTINCT player0, player1, event FROM games WHERE +player0 {IN_LIST}"
        f" AND {chosen.condition(database)}",
        as_list(players),
    ):
        if second in players and (first in own) != (second in own):
            a, b = players[first], players[second]
            events[(a, b) if a in own_players else (b, a)].add(event)
    return [
        _pairing(table, a, b, counts[a, b], counts[b, a]["forfeits"], sorted(met))
        for (a, b), met in events.items()
    ]


def _pairing(
    table: _Table,
    player: Player,
    opponent: Player,
    counts: Counter[str],
    opponent_forfeits: int,
    events: list[int],
) -> Pairing:
    game, conditions = table
    results = [counts["losses"], counts["draws"], counts["wins"]]
    evidence = Evidence(sum(results), counts["repeats"])
    figures = estimate(results, evidence.weight)
    is_measured = bool(conditions and evidence.games)
    is_sound = is_measured and not evidence.is_repetitive
    return Pairing(
        game=game,
        conditions=conditions or None,
        player=player.name,
        version=player.version or None,
        opponent=opponent.name,
        opponent_version=opponent.version or None,
        games=evidence.games,
        wins=counts["wins"],
        draws=counts["draws"],
        losses=counts["losses"],
        elo=figures.elo if is_measured else None,
        error95=figures.error95 if is_sound else None,
        los=min(max(figures.los, 1 - MAX_LOS), MAX_LOS) if is_sound else None,
        repeats=evidence.repeats,
        first_seats=counts["first"],
        forfeits=counts["forfeits"],
        opponent_forfeits=opponent_forfeits,
        aborted=counts["aborted"],
        events=events,
    )


def _warnings_of(pairings: Sequence[Pairing], builds: dict[Player, int]) -> Iterator[ResultWarning]:
    """Warn of what makes the Elo figures of one table misleading."""
    found: dict[str, list[str]] = defaultdict(list)
    for pairing in (pairing for pairing in pairings if pairing.conditions):
        one = Player(pairing.player, pairing.version or "")
        other = Player(pairing.opponent, pairing.opponent_version or "")
        title = f"{name_with_version(*one)} against {name_with_version(*other)}"
        games, first_seats = pairing.games, pairing.first_seats
        if (evidence := Evidence(games, pairing.repeats)).is_repetitive:
            found["repeats"].append(f"{title} ({evidence})")
        if abs(2 * first_seats - games) > max(1, _MAX_SEAT_IMBALANCE * games):
            found["seats"].append(f"{title} (first in {first_seats:,} of {games:,})")
        found["build"] += [name_with_version(*each) for each in (one, other) if each.key in builds]
    messages = {
        "repeats": "A few lines of play decide {}, so there is no interval.",
        "seats": "The Elo includes the first seat's advantage, since the seats were uneven for {}.",
        "build": "Several builds have played as {}.",
    }
    for code, titles in found.items():
        if titles:
            message = messages[code].format(listed(list(dict.fromkeys(titles))))
            yield ResultWarning(code, f"{pairings[0].game} at {pairings[0].conditions}: {message}")
