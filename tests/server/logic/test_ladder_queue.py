"""Whom a ladder's client may meet after a game, and when."""

import pytest

from oxo_server.ratings.pairing import Candidate
from oxo_server.serve.ladder_queue import LadderQueue, Member
from oxo_server.storage.players import Player

ANCHOR = Candidate(Player("random"), is_anchor=True)


def ladder_of(size):
    queue = LadderQueue(max_wait_s=2)
    members = [Member(Candidate(Player(f"bot{number}"))) for number in range(size)]
    for member in members:
        queue.add(member)
    return queue, members


def meet(queue, one, other, now, anchors):
    """Return whether two members are paired, if they are the only ones ready."""
    for member in (one, other):
        member.candidate.recent_opponents.clear()
        queue.set_ready(member, now - 2)
    pairs, _ = queue.pair(now, anchors, (), lambda member: member in (one, other))
    return any({one.candidate, other.candidate} == set(pair) for pair in pairs)


@pytest.mark.parametrize(
    ("size", "anchors", "times_s", "forfeit_winner", "next_game_at"),
    [
        (5, [ANCHOR], (1, 9), None, 50),
        (5, [], (1, 9), None, 100),
        (2, [ANCHOR], (1, 9), None, 20),
        (2, [], (1, 9), None, 0),  # It has nobody else to play.
        (5, [ANCHOR], (1, 2), None, 0),
        (5, [ANCHOR], (0.001, 0.02), None, 0),
        (5, [ANCHOR], (1, 1), 0, 0),  # This is a late resignation.
        (5, [ANCHOR], (0.1, 0.1), 0, 10),
        (5, [ANCHOR], (0, 10), 0, 50),
    ],
)
def test_when_two_meet_again(size, anchors, times_s, forfeit_winner, next_game_at):
    queue, (ann, bob, *_) = ladder_of(size)
    queue.record_game([ann, None], (1, 1), -2, forfeit_winner=None, has_anchors=True)
    terms = {"forfeit_winner": forfeit_winner, "has_anchors": bool(anchors)}
    queue.record_game([ann, bob], times_s, 0, **terms)
    assert not (next_game_at and meet(queue, ann, bob, next_game_at - 0.1, anchors))
    assert meet(queue, ann, bob, next_game_at, anchors)


def test_clients_that_resign_at_once_cannot_keep_two_newcomers_apart():
    queue, members = ladder_of(5)
    honest, by_candidate = members[:2], {member.candidate: member for member in members}
    for member in honest:
        member.candidate.variance /= 100
    for now in range(12):
        for member in members:
            queue.set_ready(member, now / 100)
        for pair in queue.pair(now / 100, [], (), lambda member: True)[0]:
            players = [by_candidate[candidate] for candidate in pair]
            if set(players) == set(honest):
                return
            winner = int(players[1] in honest)
            queue.record_game(players, (0, 0), now / 100, forfeit_winner=winner, has_anchors=False)
        for member in honest:
            member.candidate.variance = 1e-4
    pytest.fail("they never met")


def test_two_that_keep_meeting_wait_now_and_then_for_another_game_to_end():
    queue, (ann, bob, cat, dan) = ladder_of(4)
    waits_s = []
    for now in range(0, 80, 10):
        assert meet(queue, cat, dan, now, [])
        queue.record_game([ann, bob], (0.5, 0.5), now, forfeit_winner=None, has_anchors=False)
        for member in (ann, bob):
            queue.set_ready(member, now + 0.5)
        _, due_at = queue.pair(now + 0.5, [], (), lambda member: True)
        waits_s.append(round(due_at - now - 0.5, 3))
    assert waits_s == [0.1, 1, 0.1, 1, 0.1, 0.1, 0.1, 1]


def test_one_that_is_overdue_does_not_take_its_last_opponent_for_answering_first():
    queue, (ann, bob, _) = ladder_of(3)
    queue.record_game([ann, bob], (0.5, 0.5), 0, forfeit_winner=None, has_anchors=False)
    queue.set_ready(ann, 1)
    queue.set_ready(bob, 5)
    assert queue.pair(5, [], (), lambda member: True) == ([], 5.1)
    assert len(queue.pair(5.1, [], (), lambda member: True)[0]) == 1
