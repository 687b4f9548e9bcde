"""Standings, profiles and stored games as text, for a person who types commands."""

from oxo_protocol import queries
from oxo_protocol.text import titled

_POINTS = {0: "1-0", 1: "0-1", None: "1/2-1/2"}


def word_answer(answer: queries.Answer) -> list[str]:
    match answer:
        case queries.Standings():
            lines = _standings(answer)
        case queries.Profile():
            lines = _profile(answer)
        case queries.History():
            lines = [_past_game(game) for game in answer.games] or ["No games."]
        case queries.Events():
            lines = [_event(event) for event in answer.events] or ["No matches or tournaments."]
        case queries.Event(about, rows=rows):
            lines = [_event(about), *(f"{r.rank:>4} {r.points:>8g}  {r.name}" for r in rows)]
        case queries.Record(game):
            result = _POINTS[game["winner"]] if game["reason"] != "aborted" else "*"
            players = f" {result} ".join(game["players"])
            lines = [f"Game {game['game_id']}: {game['game']}, {players} ({game['reason']})"]
            lines.append(" ".join(game["moves"]) or "No moves.")
    return [*lines, f"For more, add: offset={answer.next}"] if answer.next else lines


def _standings(standings: queries.Standings) -> list[str]:
    if not standings.games:
        return [f"The {standings.game} ladder has no games yet."]
    return [
        f"The {standings.game} ladder: {standings.games:,} games. ? marks a provisional rating.",
        f"{'':>4} {'Elo':>6}  {'95%':>6} {'Games':>7}  Bot",
        *(
            f"{row.rank:>4} {row.elo:+z6.0f}{'?' if row.provisional else ' '}"
            f" {'anchor' if row == standings.anchor else f'+-{row.error95:.0f}':>6}"
            f" {row.games:>7}  {titled(row.name, row.version)}"
            for row in standings.rows
        ),
    ]


def _profile(profile: queries.Profile) -> list[str]:
    own = profile.standing
    rating = f"{own.elo:+z.0f} +-{own.error95:.0f}{', provisional' * own.provisional}"
    return [
        f"{titled(own.name, own.version)}: number {own.rank} in {profile.game}, Elo {rating}",
        f"{'Won':>6} {'Drawn':>6} {'Lost':>6}  Against",
        *(
            f"{row.wins:>6} {row.draws:>6} {row.losses:>6}"
            f"  {titled(row.name, row.version)}, {row.elo:+z.0f}"
            for row in profile.opponents
        ),
    ]


def _event(event: queries.EventSummary) -> str:
    who = f"{event.format} of {event.entrants} bots"
    if event.format == "match":
        who = " against ".join(event.players)
    state = f"{event.games:,} games{'' if event.finished else ', unfinished'}"
    return f"Event {event.event}: {who}, {', '.join(event.rules)}, {state}"


def _past_game(game: queries.PastGame) -> str:
    first, second = map(titled, game.players, game.versions)
    result = "*" if game.reason == "aborted" else _POINTS[game.winner]
    about = f"{game.game}{', rated' * game.rated}"
    return f"Game {game.game_id}: {about}, {first} {result} {second} ({game.reason})"
