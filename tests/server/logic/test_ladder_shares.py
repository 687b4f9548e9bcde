"""No ladder client costs the others more than its own share, as docs/ladder.md defines that.

Every figure is a count of games in simulated time. A game has two turns, to keep that cheap.
"""

import json
import math
from collections import Counter
from itertools import count
from random import Random

import pytest
import trio

from oxo_server.queries.messages import Estimates
from oxo_server.ratings.pairing import RatingEstimate
from oxo_server.serve.ladder import REJOIN_S
from oxo_server.storage.names import register
from tests.memory import FakeBot

GAME, OTHER_GAME = "ultimate", "ultimate-count"
TURN_S = 0.25
CLOCK_S = 2
PERIOD_S = 20
WAITING = 0.15  # This part of their games may go in waiting for a choice of opponents.
ANCHORS, NO_ANCHORS = ("random",), ()


def end_turn(peer, go):
    """The first player moves, and the second resigns."""
    if len(go["legal"]) == 81:
        peer.send("bestmove", id=go["id"], move="e5")
    else:
        peer.send("resign", game_id=go["game_id"])


class Anchor(FakeBot):
    async def on_go(self, message):
        await trio.sleep(TURN_S)
        end_turn(self.peer, message)


class Honest:
    """A ladder client that answers at once, and takes about `turn_s` for a turn."""

    turn_s, jitter = TURN_S, 0.2

    def __init__(self, arena, name, seed):
        self.arena, self.name, self.random = arena, name, Random(seed)
        self.token = register(arena.database, name)
        self.opponents, self.heard, self.move_at = [], Counter(), math.inf

    def connect(self, **identity):
        self.peer = self.arena.open()
        self.peer.send("id", name=self.name, token=self.token, **identity)
        self.peer.send("ladder", game=GAME)

    async def run(self):
        self.connect()
        while True:
            with trio.move_on_at(self.move_at) as thinking:
                line = await anext(self.peer.lines, None)
            if thinking.cancelled_caught:
                self.move_at = math.inf
                end_turn(self.peer, self.go)
            elif line is None:
                self.connect()
            else:
                message = json.loads(line)
                self.heard[message["type"]] += 1
                if handler := getattr(self, f"on_{message['type']}", None):
                    await handler(message)

    async def on_isready(self, message):
        self.peer.send("readyok")

    async def on_newgame(self, message):
        assert len(self.opponents) < 3000, "it plays without end"
        self.opponents.append(message["players"][1 - message["seat"]])

    async def on_go(self, message):
        turn_s = self.turn_s * self.random.uniform(1 - self.jitter, 1 + self.jitter)
        self.go, self.move_at = message, trio.current_time() + turn_s

    async def on_stop(self, message):
        self.move_at = math.inf


class Rejoins(Honest):
    async def on_isready(self, message):
        self.peer.send("leave")
        self.peer.send("ladder", game=GAME)


class RejoinsThenAnswers(Rejoins):
    async def on_isready(self, message):
        await super().on_isready(message)
        self.peer.send("readyok")


class AnswersThenRejoins(Rejoins):
    async def on_isready(self, message):
        self.peer.send("readyok")
        await trio.sleep(0.001)
        await super().on_isready(message)


class RejoinsAfterAWhile(Rejoins):
    async def on_isready(self, message):
        await trio.sleep(0.9)
        await super().on_isready(message)


class SwitchesLadders(Honest):
    async def on_isready(self, message):
        self.peer.send("ladder", game=OTHER_GAME)
        self.peer.send("ladder", game=GAME)


class Reconnects(Honest):
    async def on_isready(self, message):
        self.peer.close()
        self.connect()


class LogsInAsANewVersion(Honest):
    async def on_isready(self, message):
        self.connect(version=str(self.heard["isready"]))


class Mute(Honest):
    on_isready = None


class AnswersLate(Honest):
    async def on_isready(self, message):
        await trio.sleep(29)
        self.peer.send("readyok")


class Slow(Honest):
    turn_s, jitter = CLOCK_S, 0


class RatherSlow(Honest):
    turn_s = 3 * TURN_S


class Hangs(Honest):
    on_go = None


class HangsAsANewVersion(Hangs):
    async def on_result(self, message):
        self.connect(version=message["game_id"])


class HangsNowAndThen(Honest):
    async def on_go(self, message):
        if self.heard["go"] % 3 == 0:
            return
        await super().on_go(message)


class GoesAway(Honest):
    async def on_newgame(self, message):
        await super().on_newgame(message)
        self.peer.close()
        await trio.sleep(CLOCK_S)
        self.connect()


class Resigns(Honest):
    async def on_newgame(self, message):
        await super().on_newgame(message)
        self.peer.send("resign")

    on_go = None


def fixed_ratings(request, database, leaderboards):
    """All are equal, but only the honest bots are well known. So the others choose first."""
    errors = (30 if player.name.startswith("honest") else 400 for player in request.players)
    return Estimates([RatingEstimate(0, error) for error in errors])


async def store_nothing(record):
    pass


@pytest.fixture
def run_field(start, monkeypatch):
    """Runs a ladder of honest bots and others for a period, and returns both lists."""
    monkeypatch.setattr("tests.server.logic.conftest.answer", fixed_ratings)
    names = count()

    async def run(honest, others, anchors, period_s=PERIOD_S):
        ladder = {"anchors": anchors, "tc": str(CLOCK_S), "opening_plies": 0, "wait": 1}
        arena = start(ladder=ladder, grace=CLOCK_S)
        arena.pool.kinds["random"] = Anchor
        arena.storage.store = arena.storage.store_placeholder = store_nothing
        good = [kind(arena, f"honest{next(names)}", n) for n, kind in enumerate(honest)]
        bad = [kind(arena, f"other{next(names)}", ~n) for n, kind in enumerate(others)]
        with trio.move_on_after(period_s):
            async with trio.open_nursery() as nursery:
                for client in [*bad, *good]:
                    nursery.start_soon(client.run)
        await arena.server.shut_down()
        return good, bad

    return run


def games_of(clients, others=()):
    """Return each client's number of games, without those that one of the others resigned."""
    resigners = {other.name for other in others if isinstance(other, Resigns)}
    return [sum(name not in resigners for name in client.opponents) for client in clients]


FICKLE = [Rejoins, RejoinsThenAnswers, SwitchesLadders, Reconnects, LogsInAsANewVersion, Mute]
SLOW = [Slow, RatherSlow, Hangs, HangsAsANewVersion, HangsNowAndThen, GoesAway]
FIELDS = [
    *((4, NO_ANCHORS, [kind]) for kind in [*FICKLE, *SLOW, AnswersThenRejoins, Resigns]),
    *((3, ANCHORS, [kind]) for kind in (Rejoins, AnswersThenRejoins, Mute, Slow, Resigns)),
    (3, NO_ANCHORS, [Hangs]),
    (2, NO_ANCHORS, [Hangs]),
    (1, ANCHORS, [Hangs]),
    (2, NO_ANCHORS, [Hangs] * 2),
    (1, ANCHORS, [Hangs] * 2),
    (4, NO_ANCHORS, FICKLE),
    (4, NO_ANCHORS, [Hangs, GoesAway]),
    (3, ANCHORS, [Hangs] * 3),
]
_games_alone = {}


def describe(value):
    return "+".join(getattr(item, "__name__", item) for item in value) if value != () else "none"


@pytest.mark.parametrize(
    ("honest", "anchors", "others"),
    FIELDS,
    ids=[f"{n}-{describe(anchors)}-{describe(others)}" for n, anchors, others in FIELDS],
)
async def test_the_others_keep_their_share_of_games(run_field, honest, anchors, others):
    if (honest, anchors) not in _games_alone:
        alone, _ = await run_field([Honest] * honest, [], anchors)
        _games_alone[honest, anchors] = sum(games_of(alone))
    good, bad = await run_field([Honest] * honest, others, anchors)
    games = games_of(good, bad)
    # Those that are never ready for a game have no share to take.
    playing = [client for client in bad if type(client) not in FICKLE]
    share = honest / (honest + len(playing))
    assert sum(games) >= (share - WAITING) * _games_alone[honest, anchors]
    assert min(games) >= 0.6 * max(games), "one of them bears the cost"
    assert all(len(c.opponents) >= 2 for c in playing if type(c) is not AnswersThenRejoins)
    assert all(c.heard["isready"] <= PERIOD_S / REJOIN_S + 1 for c in bad if c not in playing)


@pytest.mark.parametrize("anchors", [NO_ANCHORS, ANCHORS])
async def test_one_that_answers_after_29_s_holds_nobody_and_gets_its_game(run_field, anchors):
    good, (late,) = await run_field([Honest] * 2, [AnswersLate], anchors, period_s=31)
    assert min(games_of(good)) >= 0.8 * 31 / (2 * TURN_S)
    assert len(late.opponents) == 1


@pytest.mark.parametrize("kind", [Rejoins, RejoinsAfterAWhile, Reconnects, Mute])
async def test_one_that_is_never_ready_does_not_part_a_quick_bot_from_a_slower(run_field, kind):
    alone, _ = await run_field([Honest, RatherSlow], [], NO_ANCHORS)
    good, _ = await run_field([Honest, RatherSlow], [kind], NO_ANCHORS)
    assert sum(games_of(good)) >= (1 - WAITING) * sum(games_of(alone))


async def test_a_slow_game_does_not_slow_the_rounds_of_four_quick_bots(run_field):
    good, _ = await run_field([Honest] * 4, [Slow] * 2, NO_ANCHORS)
    assert all(len(client.opponents) >= 0.5 * PERIOD_S / (2 * TURN_S) for client in good)
    assert all(client.heard["isready"] - len(client.opponents) in (0, 1) for client in good)


async def test_two_quick_bots_among_slow_ones_meet_those_and_leave_them_their_games(run_field):
    good, slow = await run_field([Honest] * 2, [Slow] * 2, NO_ANCHORS, period_s=40)
    assert all(len(set(client.opponents)) == 3 for client in good)
    assert all(len(client.opponents) >= 0.8 * 40 / (2 * CLOCK_S) for client in slow)
    assert all(len(client.opponents) >= 0.5 * 40 / (2 * TURN_S) for client in good)
