"""When a live ladder pairs its ready clients, and who may meet whom. There is no I/O here.

If clients were paired the moment that they were ready, the two players of a game would meet each
other for ever. So each waits a little for a choice of opponents. Two rules keep that wait, and the
games themselves, from letting a slow client set the pace of the others:

- A client's wait is a small part of its own usual game, whatever the others are doing.
- After a game against a much slower opponent, a client does not meet that one again until the game
  is no more than the opponent's share of its time. Among N clients, a share is one Nth. An opponent
  that gives up at once is charged for a whole game.

Times are in seconds, on the caller's clock.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean

from oxo_server.ratings.pairing import Candidate, Pair, pair_everyone

_ENOUGH_FOR_A_ROUND = 16  # With this many clients ready, nobody waits for more.
_MAX_IN_A_ROUND = 32  # Pairing takes quadratic time, and runs on the event loop.
_GAMES_REMEMBERED = 8
_WAIT_FRACTION = 0.1  # A client waits for this much of its usual game.
_MIN_WAIT_S = 0.002  # This lets the two players of an instant game both answer `isready`.
_SLOWNESS_FACTOR = 2  # A player is much slower if it takes over this many times as long.
_NOISE_S = 0.02  # The server's own load can add this much to a player's time in a game.


@dataclass(eq=False, slots=True)
class Member:
    """What a ladder knows of one name. Leaving, reconnecting or a new version resets none of it."""

    candidate: Candidate
    times_s: deque[float] = field(default_factory=lambda: deque(maxlen=_GAMES_REMEMBERED))
    """The time that it took for its own moves in each of its latest games."""
    usual_game_s: float = math.inf
    """How long its game against an equally quick opponent lasts. It is infinite until known."""
    avoids_until: dict[str, float] = field(default_factory=dict)
    """The names that have had their share of its time, and when it may meet each again."""
    last_client: str | None = None
    games_since_new_client: int = 0
    """Its games in a row against `last_client` or anchors."""

    @property
    def name(self) -> str:
        return self.candidate.player.name

    def was_cut_short(self, own_s: float, opponent_s: float) -> bool:
        """Return whether a game that its opponent gave up had hardly begun."""
        return opponent_s < _NOISE_S or (bool(self.times_s) and own_s < fmean(self.times_s) / 2)

    def avoid(self, other: "Member", since: float, duration_s: float) -> None:
        self.avoids_until = {name: at for name, at in self.avoids_until.items() if at > since}
        self.avoids_until[other.name] = since + duration_s

    def is_same_player(self, other: "Member") -> bool:
        return self.candidate.is_same_player(other.candidate)

    def avoids(self, other: "Member", now: float) -> bool:
        return self.avoids_until.get(other.name, now) > now


class LadderQueue:
    """The members that are on one ladder, and those of them that are ready for a game."""

    def __init__(self, max_wait_s: float) -> None:
        self._members: set[Member] = set()
        self._ready_since: dict[Member, float] = {}
        """The members that are ready, with the longest waiting first."""
        self._paired_at: dict[Member, float] = {}
        """The members that have been paired and are not ready again, with the latest last."""
        self._max_wait_s = max_wait_s

    @property
    def has_ready_members(self) -> bool:
        return bool(self._ready_since)

    def add(self, member: Member) -> None:
        self._members.add(member)

    def remove(self, member: Member) -> None:
        self._members.remove(member)
        self._ready_since.pop(member, None)
        self._paired_at.pop(member, None)

    def set_ready(self, member: Member, now: float) -> None:
        self._paired_at.pop(member, None)
        self._ready_since[member] = now

    def pair(
        self,
        now: float,
        anchors: Sequence[Candidate],
        absent: Collection[Member],
        can_play: Callable[[Member], bool],
    ) -> tuple[list[Pair], float]:
        """Pair the members that have waited long enough, and take the players out of the queue.

        Nobody waits for the `absent` members, which may never get ready. Return the pairs, and the
        time at which the next wait ends.
        """
        members = islice(filter(can_play, self._ready_since), _MAX_IN_A_ROUND)
        ready = {member.candidate: member for member in members}
        is_full = len(ready) >= min(len(self._members) - len(absent), _ENOUGH_FOR_A_ROUND)
        due_at = {c: now if is_full else self._due_at(member, now) for c, member in ready.items()}

        def may_meet(chooser: Candidate, opponent: Candidate) -> bool:
            one, other = ready[chooser], ready[opponent]
            # With no anchor to turn to, one that is overdue would take the first to answer, even
            # if that is the same client each time.
            if not anchors and due_at[opponent] > now and one.last_client == other.name:
                return False
            return self._may_meet(one, other, now, absent, has_anchors=bool(anchors))

        due = [candidate for candidate, at in due_at.items() if at <= now]
        early = [candidate for candidate, at in due_at.items() if at > now]
        pairs = pair_everyone(due, anchors, early, may_meet)
        for pair in pairs:
            for candidate in pair:
                if candidate in ready:
                    del self._ready_since[ready[candidate]], due_at[candidate]
                    self._paired_at[ready[candidate]] = now
        return pairs, min((at for at in due_at.values() if at > now), default=math.inf)

    def record_game(
        self,
        players: Sequence[Member | None],
        times_s: Sequence[float],
        started_at: float,
        *,
        forfeit_winner: int | None,
        has_anchors: bool,
    ) -> None:
        """Note the time that each seat took in a game. An anchor's seat has None.

        `forfeit_winner` is the seat whose opponent resigned or failed, if one did.
        """
        # Without anchors, a client in a long game may leave another with no opponent too.
        shares = len(self._members) + sum(bool(p) and p not in self._members for p in players)
        shares *= 1 if has_anchors else 2
        for seat, member in enumerate(players):
            if member is None:
                continue
            opponent = players[1 - seat]
            own_s, other_s = times_s[seat], times_s[1 - seat]
            charged_s = 0.0
            if seat == forfeit_winner and member.was_cut_short(own_s, other_s):
                # This counts as a whole game, or a few such opponents could take every one.
                charged_s = member.usual_game_s if member.times_s else self._max_wait_s
            else:
                member.times_s.append(own_s)
                member.usual_game_s = 2 * fmean(member.times_s)
            if other_s > _SLOWNESS_FACTOR * own_s + _NOISE_S:
                charged_s = max(charged_s, own_s + other_s)
            if opponent and charged_s:
                member.avoid(opponent, started_at, shares * charged_s)
            if opponent and opponent.name != member.last_client:
                member.last_client, member.games_since_new_client = opponent.name, 0
            member.games_since_new_client += 1

    def _due_at(self, member: Member, now: float) -> float:
        """Return when the member stops waiting for a wider choice of opponents."""
        wait_s = member.usual_game_s
        if not self._awaits_new_opponent(member, now):
            wait_s *= _WAIT_FRACTION
        return self._ready_since[member] + min(max(wait_s, _MIN_WAIT_S), self._max_wait_s)

    def _awaits_new_opponent(self, member: Member, now: float) -> bool:
        """Return whether the member should wait for as long as a whole game.

        Two games of the same length may never end together. So it does after 2, 4, 8 and so on
        games without a new opponent, if none is ready and another game is young enough to end soon.
        """
        games, game_s = member.games_since_new_client, member.usual_game_s
        latest = next(reversed(self._paired_at.values()), -math.inf)
        if games < 2 or games.bit_count() > 1 or latest < self._ready_since[member] - game_s:
            return False
        return not any(
            not member.is_same_player(other)
            and other.name != member.last_client
            and not _either_avoids(member, other, now)
            for other in self._ready_since
        )

    def _may_meet(
        self,
        one: Member,
        other: Member,
        now: float,
        absent: Collection[Member],
        *,
        has_anchors: bool,
    ) -> bool:
        """Return whether neither avoids the other. Having nobody else to play, it avoids nobody."""
        return not one.is_same_player(other) and not any(
            member.avoids(opponent, now)
            and (has_anchors or self._has_alternative(member, now, absent))
            for member, opponent in ((one, other), (other, one))
        )

    def _has_alternative(self, member: Member, now: float, absent: Collection[Member]) -> bool:
        return any(
            not member.is_same_player(other)
            and other not in absent
            and not _either_avoids(member, other, now)
            for other in self._members
        )


def _either_avoids(one: Member, other: Member, now: float) -> bool:
    return one.avoids(other, now) or other.avoids(one, now)
