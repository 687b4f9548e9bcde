"""Adding games to a stored event, which then has the very games of one that was longer at first."""

from msgspec.structs import replace

from oxo_engine import InputError
from oxo_server.events.runner import Runner
from oxo_server.model.event import MAX_GAMES, Event

_CANNOT_BE_EXTENDED = {
    "swiss": "a Swiss, whose later rounds were paired by the results as they stand",
    "knockout": "a knockout, whose later rounds were paired by the results as they stand",
    "tune": "a tuning run, whose steps were sized for its budget; start another from its values",
}


async def extended(runner: Runner, games: int) -> Event:
    """Return the runner's event with so many games for each pairing, or raise an InputError."""
    event, which = runner.event, f"event {runner.event_id}"
    if reason := _CANNOT_BE_EXTENDED.get(event.format):
        raise InputError(f"{which} cannot be extended, since it is {reason}")
    if event.is_contest:
        raise InputError(f"{which} is a contest; run `oxo contest` again with more --games")
    if event.sprt:
        await runner.recount()
        if runner.match.is_over:
            raise InputError(f"{which} is an SPRT that has ended, and more games would spoil it")
    if not event.games < games <= MAX_GAMES:
        raise InputError(
            f"--games is the new total for each pairing, up to {MAX_GAMES:,}, and {which} has"
            f" {event.games:,} already"
        )
    if games % len(event.rules):
        raise InputError(f"a tour has {len(event.rules)} games, so games must be a multiple of it")
    if event.games % 2 and len(event.entrants) > 2:
        # Finishing the pairings' last pairs would change the numbers of the stored games.
        raise InputError(
            f"{which} cannot be extended, since its pairings have an odd number of games"
        )
    return replace(event, games=games)
