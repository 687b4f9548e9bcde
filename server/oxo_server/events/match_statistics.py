"""A match's figures as its games come in: the Elo estimate, the luck adjustment and the SPRT."""

from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_protocol.queries import ResultWarning
from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.model.tally import MAX_FORFEITS_IN_A_ROW, Tally
from oxo_server.stats.elo import Estimate, estimate
from oxo_server.stats.luck import AdjustedEstimate, LuckAdjuster
from oxo_server.stats.repeats import Evidence

# An SPRT gives up after this many repeats in a row, or if it is repetitive after this many games.
MAX_REPEATS_IN_A_ROW = 20
MIN_GAMES_TO_GIVE_UP = 40
_MAX_LLR_HISTORY = 128


class MatchStatistics:
    """The figures for a match's first player. Call `add` after each game is added to the tally.

    An SPRT's games must come in the order of the schedule. It is tested after each whole pair.
    """

    def __init__(self, event: Event, tally: Tally) -> None:
        self.llr_history = [(0, 0.0)]
        """Pairs of games played and LLR, for a chart. The step doubles when the list is full."""
        self.has_given_up = False
        """Whether the SPRT is over because its bots only repeat themselves."""
        self._lacks_a_player = False
        self._history_step = 2
        self._sprt = event.sprt
        self._tally = tally
        self._adjuster = LuckAdjuster() if event.adjust_luck else None
        self._half_pairs: dict[int, tuple[float, float]] = {}
        self._tested = Evidence()
        """The evidence at the last whole pair."""
        self._llr: float | None = 0.0

    def add(self, job: Job, record: GameRecord) -> None:
        tally = self._tally
        if self._adjuster and record.reason != "aborted" and not record.forfeit:
            self._add_luck(self._adjuster, job, record)
        if self._sprt is None or tally.played % 2:
            return
        self._tested, self._llr = tally.evidence, None
        self._lacks_a_player = max(tally.forfeits_in_a_row) >= MAX_FORFEITS_IN_A_ROW
        self.has_given_up = tally.repeats_in_a_row >= MAX_REPEATS_IN_A_ROW or (
            self._tested.games >= MIN_GAMES_TO_GIVE_UP and self._tested.is_repetitive
        )
        if tally.played % self._history_step == 0:
            self.llr_history.append((tally.played, self.llr))
            if len(self.llr_history) > _MAX_LLR_HISTORY:
                self.llr_history, self._history_step = self.llr_history[::2], 2 * self._history_step

    @property
    def llr(self) -> float:
        # The LLR is slow to compute, and a resumed event needs it for few of its stored pairs.
        if self._llr is None:
            assert self._sprt
            if self._adjuster:
                self._llr = self._adjuster.llr(self._sprt, self._tested.weight)
            else:
                self._llr = self._tested.weight * self._sprt.llr(self._tally.penta)
        return self._llr

    @property
    def verdict(self) -> str | None:
        if self._sprt is None or self._tested.is_repetitive or self.has_given_up:
            return None
        return self._sprt.verdict(self.llr)

    @property
    def is_over(self) -> bool:
        """Whether an SPRT has no use for more games."""
        return self.has_given_up or self._lacks_a_player or self.verdict is not None

    def estimate(self) -> Estimate:
        """Estimate the Elo from the pairs, or from single games if no pair is whole."""
        tally, first = self._tally, self._tally.played_between(0, 1)
        counts = tally.penta if any(tally.penta) else [first.losses, first.draws, first.wins]
        figures = estimate(counts, tally.evidence.weight)
        return replace(figures, error95=None) if tally.evidence.is_repetitive else figures

    def adjusted(self) -> AdjustedEstimate | None:
        """Return the figures without the luck of the dice, if the match asked for them."""
        if self._adjuster is None:
            return None
        evidence = self._tally.evidence
        figures = self._adjuster.estimate(evidence.weight)
        return replace(figures, error95=None) if evidence.is_repetitive else figures

    def warnings(self, advice: str) -> list[ResultWarning]:
        """Warn of an SPRT that gave up although most of its games were distinct."""
        if not self.has_given_up or self._tally.evidence.is_repetitive:
            return []
        streak = self._tally.repeats_in_a_row
        message = f"The last {streak} games were all repeats, so the SPRT can learn nothing more."
        return [ResultWarning("repeats", f"{message} {advice}")]

    def _add_luck(self, adjuster: LuckAdjuster, job: Job, record: GameRecord) -> None:
        score, luck = job.score_and_luck(record)
        if (other := self._half_pairs.pop(job.pair, None)) is None:
            self._half_pairs[job.pair] = (score, luck)
        else:
            adjuster.add(job.pair, (score + other[0]) / 2, (luck + other[1]) / 2)
