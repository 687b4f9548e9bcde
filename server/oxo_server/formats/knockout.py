"""The knockout format."""

from collections.abc import Iterator

from oxo_server.formats.base import Format, Pairing, Stage
from oxo_server.model.event import Event
from oxo_server.model.tally import Tally
from oxo_server.seeds import derive

DEFAULT_TIEBREAKS = 5
_ROUND_NAMES = {2: "final", 4: "semi-final", 8: "quarter-final"}


class Knockout(Format):
    """Single elimination. Players are seeded in the order given, and the top seeds get any byes.

    A level tie goes to extra pairs of games, and then to a lot that the event's seed decides.
    """

    def __init__(self, event: Event, tally: Tally) -> None:
        super().__init__(event, tally)
        self._tiebreak_games = 0
        self._eliminated: dict[int, tuple[int, str]] = {}
        """For each loser, the size of the round that it lost in, and its remark for the table."""

    def stages(self) -> Iterator[Stage]:
        bracket = _bracket(len(self.players))
        while len(bracket) > 1:
            name = _ROUND_NAMES.get(len(bracket), f"round of {len(bracket)}")
            ties = list(zip(bracket[::2], bracket[1::2], strict=True))
            played = [self.tally.assign_seats(a, b) for a, b in ties if b in self.players]
            yield Stage(name, played, self.event.games)
            for extra in range(1, self.event.tiebreaks + 1):
                if tied := [tie for tie in played if self._lead(tie) == 0]:
                    self._tiebreak_games += 2 * len(tied)
                    yield Stage(f"{name}, tie-break {extra}", tied, 2)
            bracket = [self._decide(tie, name, len(bracket)) for tie in ties]

    def expected_games(self) -> int:
        return (len(self.players) - 1) * self.event.games + self._tiebreak_games

    def ranking_key(self, player: int) -> tuple[float, ...]:
        return -self._eliminated.get(player, (1, ""))[0], self.points(player)

    def remark(self, player: int) -> str:
        is_last = len(self._eliminated) == len(self.players) - 1
        return self._eliminated.get(player, (1, "winner" if is_last else "still in"))[1]

    def _lead(self, tie: Pairing) -> int:
        score = self.tally.between(*tie)
        return score.wins - score.losses

    def _decide(self, tie: Pairing, name: str, size: int) -> int:
        """Return the winner of a tie that has been played, and eliminate the loser."""
        if tie[1] not in self.players:
            return tie[0]
        lead = self._lead(tie)
        first_wins = lead > 0 if lead else derive(self.event.seed, "lot", *tie)[0] % 2
        winner, loser = tie if first_wins else tie[::-1]
        how = "" if lead else " by lot"
        self._eliminated[loser] = (size, f"lost the {name} to {self.event.names[winner]}{how}")
        return winner


def _bracket(players: int) -> list[int]:
    """Order the seeds so that the best meet last. A seed beyond the last player is a bye."""
    seeds = [0]
    while len(seeds) < players:
        seeds = [seed for best in seeds for seed in (best, 2 * len(seeds) - 1 - best)]
    return seeds
