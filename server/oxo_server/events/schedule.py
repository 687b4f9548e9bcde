"""Turning a format's stages into numbered jobs. They are made one at a time, to save memory."""

from collections.abc import Iterator

from oxo_server.formats.base import Pairing, Stage
from oxo_server.model.event import Entrant, Event
from oxo_server.model.job import Job
from oxo_server.model.openings import Opening, OpeningStream, rolled_opening
from oxo_server.seeds import bot_seed, derive
from oxo_server.storage.database import game_id


class Schedule:
    """Gives each game its number, seats, opening, dice and seeds.

    A job depends only on the event and on the results of earlier stages. That is why a resumed
    event has the same games as an unbroken one.
    """

    def __init__(self, event: Event, event_id: int) -> None:
        self._event = event
        self._event_id = event_id
        self.openings = OpeningStream(event.openings, event.rules[0].game, event.seed)
        self._limits = event.shared_limits
        self._number = self._cycles = 0

    def jobs(self, stage: Stage) -> Iterator[Job]:
        """Yield the stage's jobs, a mini-match at a time.

        A mini-match is a pair of games with the seats swapped, or the four games of a tour. Every
        pairing plays one, on the same openings, before any pairing plays its next.
        """
        size = max(len(self._event.rules), 2)
        repeat, opening = self._event.repeat or size, Opening()
        for cycle, played in enumerate(range(0, stage.games, size)):
            openings = []
            for game in range(played, min(played + size, stage.games)):
                opening = opening if game % repeat else next(self.openings)
                openings.append(opening)
            self._cycles += 1
            # A tour's boards differ, so the next tour swaps who starts on each.
            swapped = cycle if len(self._event.rules) > 1 else 0
            for pairing in stage.pairings:
                for index, line in enumerate(openings):
                    yield self._next_job(self._seated(pairing, index + swapped), index, line)

    def _seated(self, pairing: Pairing, swaps: int) -> Pairing:
        if self._event.seats != "swap":
            # Fixed seats are for a match or a gauntlet, where player 0 is in every pairing.
            pairing, swaps = (0, max(pairing)), int(self._event.seats == "second")
        return (pairing[1], pairing[0]) if swaps % 2 else pairing

    def _next_job(self, players: tuple[int, int], index: int, opening: Opening) -> Job:
        self._number = number = self._number + 1
        event, pair = self._event, number - index % 2
        rules = event.rules[index % len(event.rules)]
        first, second = event.entrants[players[0]], event.entrants[players[1]]
        seed, place, place_of_pair = event.seed, number, pair
        if event.is_contest:
            seed, place = self._seed_and_place(first, second, index)
            place_of_pair = place - place % 2
        secret = derive(seed, "dice", place_of_pair if event.paired_dice else place)
        if not (first.takes_openings and second.takes_openings):
            opening = ()
        elif event.openings.plies and rules.game.has_dice:
            choices = derive(seed, "opening", place_of_pair)
            opening = rolled_opening(rules.game, event.openings.plies, secret, choices)
        return Job(
            game_id=game_id(self._event_id, number),
            number=number,
            pair=pair,
            mini_match=number - index,
            players=players,
            entrants=(first, second),
            rules=rules,
            opening=opening,
            secret=secret,
            seeds=(bot_seed(seed, place, 0), bot_seed(seed, place, 1)),
            margin_ms=event.margin_ms,
            timeout_s=event.timeout_s,
            limits=self._limits,
            keep_going=event.keep_going,
            sandbox=event.sandbox,
        )

    def _seed_and_place(self, first: Entrant, second: Entrant, index: int) -> tuple[str, int]:
        """Return a contest's seed for this mini-match, and the game's place in it.

        They depend on its two players, and not on who else plays. So the game can be carried over
        to a later run, and a new version never meets dice that a published game has shown.
        """
        identities = (first.identity, second.identity)
        seed = derive(self._event.seed, " ".join(sorted(identities)), self._cycles).hex()
        is_tour = len(self._event.rules) > 1
        return seed, index if is_tour else int(identities[0] > identities[1])
