"""Watching an event's games for whatever would make its result misleading."""

from collections import Counter
from collections.abc import Iterator, Sequence

from oxo_engine import GameRecord
from oxo_protocol.queries import ResultWarning
from oxo_protocol.text import listed
from oxo_server.launch.options import exceeds_nodes
from oxo_server.model.event import Event, Openings
from oxo_server.model.job import Job
from oxo_server.model.tally import Tally

_MAX_BUILDS_COUNTED = 100
_MAX_ABORTED_SHARE = 0.05
_MIN_SECRET_SEED_CHARS = 16
# An opponent takes much more time if it takes this many times as long, and this much longer.
_UNEQUAL_TIME_RATIO, _UNEQUAL_TIME_MS = 3, 20


class _MoveTimes:
    """The time that one side has spent on its moves."""

    def __init__(self) -> None:
        self._total_ms = 0.0
        self._moves = 0

    def add(self, times_ms: Sequence[float]) -> None:
        self._total_ms += sum(times_ms)
        self._moves += len(times_ms)

    @property
    def mean_ms(self) -> float:
        return self._total_ms / max(self._moves, 1)


class Audit:
    """Collects the facts behind an event's warnings. A player is an index into its entrants."""

    def __init__(self, event: Event, tally: Tally) -> None:
        self._event = event
        self._tally = tally
        self._builds: list[set[tuple[str, str | None]]] = [set() for _ in event.entrants]
        self._excess_nodes = Counter[int]()
        """The largest report of each player that has gone far over its node limit."""
        self._times = {
            player: (_MoveTimes(), _MoveTimes())
            for player, entrant in enumerate(event.entrants)
            if entrant.program.kind == "codingame"
        }
        """For each CodinGame program, its own time and that of opponents who can see the clock."""

    def add(self, job: Job, record: GameRecord) -> None:
        if record.reason == "aborted" or record.forfeit:
            return
        builds, versions = record.builds or (None, None), record.versions or (None, None)
        for player, build, version in zip(job.players, builds, versions, strict=True):
            if (build or version) and len(self._builds[player]) < _MAX_BUILDS_COUNTED:
                self._builds[player].add((build or "", version))
        self._check_nodes(job, record)
        self._count_times(job, record)

    def warnings(self) -> list[ResultWarning]:
        return [
            *self._of_repeats(),
            *self._of_builds(),
            *self._of_nodes(),
            *self._of_time(),
            *self._of_aborts(),
            *self._of_forfeits(),
            *self._of_seed(),
            *self._of_seats(),
            *self._of_openings(),
        ]

    def _check_nodes(self, job: Job, record: GameRecord) -> None:
        limits = [entrant.limit.nodes for entrant in job.entrants]
        if not (record.info and any(limits)):
            return
        reports = [(info or {}).get("nodes", 0) for info in record.info]
        # Finding out who made each move takes a replay, which most games do not need.
        if exceeds_nodes(max(reports), min(filter(None, limits))):
            for seat, nodes in zip(_movers(job, record), reports, strict=True):
                if (limit := limits[seat]) and exceeds_nodes(nodes, limit):
                    player = job.players[seat]
                    self._excess_nodes[player] = max(self._excess_nodes[player], nodes)

    def _count_times(self, job: Job, record: GameRecord) -> None:
        blind = [seat for seat, player in enumerate(job.players) if player in self._times]
        if len(blind) == 1:
            moves = list(zip(_movers(job, record), record.times_ms, strict=True))
            seats = (blind[0], 1 - blind[0])
            for seat, times in zip(seats, self._times[job.players[blind[0]]], strict=True):
                # A program's first move includes its start-up.
                times.add([ms for mover, ms in moves if mover == seat and ms is not None][1:])

    def _of_repeats(self) -> Iterator[ResultWarning]:
        names, tally = self._event.names, self._tally
        pairings = sorted({(min(pair), max(pair)) for pair in tally.repeats_by_seating})
        repetitive = [pair for pair in pairings if tally.evidence_between(*pair).is_repetitive]
        if not repetitive:
            return
        where, effect = "", "A few lines of play decide the score, so no interval is given"
        if len(names) > 2:
            where = ", most of all in " + listed(
                [f"{names[a]} against {names[b]}" for a, b in repetitive]
            )
            effect = "They count in the points, but say nothing more about strength"
        elif self._event.tuning:
            effect = "The values are tuned to a few lines of play"
        elif self._event.sprt:
            effect = "A few lines of play decide the score, so no interval or verdict is given"
        message = f"{tally.evidence}{where}. {effect}. {advice_on_repeats(self._event)}"
        yield ResultWarning("repeats", message)

    def _of_builds(self) -> Iterator[ResultWarning]:
        for name, builds in zip(self._event.names, self._builds, strict=True):
            if len(builds) > 1:
                count = f"{'at least ' * (len(builds) == _MAX_BUILDS_COUNTED)}{len(builds)}"
                yield ResultWarning(
                    "build",
                    f"{name} played as {count} different builds, and its figures mix them. Its"
                    " version, or a file that its command names, was not the same in every game.",
                )

    def _of_nodes(self) -> Iterator[ResultWarning]:
        for player, entrant in enumerate(self._event.entrants):
            if (limit := entrant.limit.nodes) is None or entrant.failure:
                continue
            if nodes := self._excess_nodes[player]:
                fact = f"reported {nodes:,} nodes for one move, and its limit was {limit:,}"
            elif player in self._times:
                fact = "is a CodinGame program, and cannot be told a node limit"
            else:
                continue
            advice = "Only time can be enforced, so compare the bots with --movetime or --tc."
            yield ResultWarning("nodes", f"{entrant.name} {fact}. {advice}")

    def _of_time(self) -> Iterator[ResultWarning]:
        for player, times in self._times.items():
            own_ms, other_ms = (side.mean_ms for side in times)
            if own_ms and other_ms > max(_UNEQUAL_TIME_RATIO * own_ms, own_ms + _UNEQUAL_TIME_MS):
                yield ResultWarning(
                    "time",
                    f"{self._event.names[player]} cannot see the clock, and took {own_ms:.1f} ms a"
                    f" move where its opponents took {other_ms:.1f} ms. For equal time, give a"
                    " --movetime near its own. CodinGame's own clock is --tc codingame.",
                )

    def _of_aborts(self) -> Iterator[ResultWarning]:
        tally = self._tally
        if tally.aborted > _MAX_ABORTED_SHARE * tally.played:
            yield ResultWarning(
                "aborted",
                f"{tally.aborted:,} of {tally.played:,} games were aborted, and count for nobody."
                " The rest may not be typical.",
            )

    def _of_forfeits(self) -> Iterator[ResultWarning]:
        entrants, forfeits = self._event.entrants, self._tally.forfeits
        if names := [
            e.name for e, count in zip(entrants, forfeits, strict=True) if count or e.failure
        ]:
            yield ResultWarning(
                "forfeits",
                f"{listed(names)} did not build or start, at least once. No rating counts a game"
                " that was not played.",
            )

    def _of_seed(self) -> Iterator[ResultWarning]:
        event = self._event
        if (
            event.sandbox
            and event.rules[0].game.has_dice
            and len(event.seed) < _MIN_SECRET_SEED_CHARS
        ):
            yield ResultWarning(
                "seed",
                "The seed is so short that a bot could guess it, and foresee the dice. Give"
                f" --seed {_MIN_SECRET_SEED_CHARS} or more random characters.",
            )

    def _of_seats(self) -> Iterator[ResultWarning]:
        if (seat := self._event.seats) != "swap":
            yield ResultWarning(
                "seats",
                f"{self._event.names[0]} had the {seat} seat in every game. The figures include"
                " what that seat is worth, so they do not say which bot is stronger.",
            )

    def _of_openings(self) -> Iterator[ResultWarning]:
        event = self._event
        if lines := [str(line) for line in event.skipped_openings]:
            where = f"{'Lines' if lines[1:] else 'Line'} {listed(lines)} of the openings file"
            yield ResultWarning("openings", f"{where} could not be used.")
        if event.repeat and event.repeat > 2 and event.openings != Openings():
            yield ResultWarning(
                "openings",
                f"Each opening is played {event.repeat:,} times. An interval or a verdict holds for"
                " the openings that were played, and may not for others.",
            )


def advice_on_repeats(event: Event) -> str:
    game = event.rules[0].game
    if game.has_dice:
        return "Games that end before the dice matter are all alike; look for faults."
    if event.openings == Openings():
        advice = "Start the games from openings, with --openings book or --openings random:6"
        if any(entrant.program.kind == "codingame" for entrant in event.entrants):
            return f"{advice}. A program that cannot take openings has to vary its own moves."
        return f"{advice}, or let the bots vary their moves."
    plies = max(event.openings.plies + 2, 8)
    return (
        f"Give more openings, such as --openings random:{plies}, or let the bots vary their moves."
    )


def _movers(job: Job, record: GameRecord) -> Iterator[int]:
    """Yield the seat that made each move or roll."""
    position = job.rules.game.start()
    for move in record.moves:
        yield position.seat
        position = position.play(move)
