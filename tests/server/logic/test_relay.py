"""`oxo connect` with a CodinGame program that keeps its own board, and a server, all in memory."""

from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import pytest
import trio

from oxo_cli import connect
from oxo_clients.bot_session import BotSession
from oxo_clients.challenge_policy import ChallengePolicy
from oxo_engine import Limit, get_game
from oxo_protocol import Challenge, Id, Ladder, Seek, SetOption
from oxo_server.events.bot_spec import parse_bot
from oxo_server.storage.names import register
from tests.memory import FakeBot, MemoryPool

GAME = "ultimate-count"
LADDER = {"anchors": ["random"], "tc": "600"}


class OwnBoard(FakeBot):
    """Ignores the offered moves, and thinks for a second. No two processes play alike."""

    think_s, crash_at = 1, None

    async def run(self):
        self.random.seed(trio.current_time())
        position, lines, self.turns = get_game(GAME).start(), self.peer.lines, 0
        async for last in lines:
            for _ in range(int(await anext(lines))):
                await anext(lines)
            self.turns += 1
            await trio.sleep(self.think_s)
            if self.turns == self.crash_at:
                break
            row, column = map(int, last.split())
            if row >= 0:
                position = position.play("abcdefghi"[column] + str(row + 1))
            position = position.play(move := self.random.choice(position.legal_moves()))
            self.peer.type(f"{int(move[1]) - 1} {'abcdefghi'.index(move[0])}")
        self.exit()


class Connect:
    """Runs the body of `oxo connect`. `cut` breaks its connection, and `sent` is what it said."""

    def __init__(self, nursery, monkeypatch):
        self.pool = MemoryPool(nursery, max_idle=1, own=OwnBoard)
        self.sent, self._outage_s = [], 0
        monkeypatch.setattr(connect, "open_pool", self._open_pool)
        monkeypatch.setattr(connect, "open_link", self._open_link)
        # A thread would let the mock clock jump.
        monkeypatch.setattr(trio.to_thread, "run_sync", lambda *_, **__: trio.sleep(self._outage_s))

    async def run(
        self, arena, request, games, bot="codingame:own", token=None, settings=(), **policy
    ):
        self._arena = arena
        if isinstance(request, Ladder):
            token = token or register(arena.database, "own")
        connector = SimpleNamespace(connect_tcp=None, tls=None, host="")
        spec, wanted = parse_bot(bot, ()), ChallengePolicy(policy.get("only", ()), policy.get("tc"))
        await connect._connect(connector, spec, settings, token, request, games, 30, wanted)

    def cut(self, outage_s):
        self._outage_s = outage_s
        self._peer.close()
        self._cut = True

    @asynccontextmanager
    async def _open_pool(self, *_, **__):
        yield self.pool

    @asynccontextmanager
    async def _open_link(self, *_):
        self._peer = peer = self._arena.open()
        self._cut = False

        def send(data):
            if data and not self._cut:
                self.sent.append(data.decode())
                peer.type(data.decode())

        class Lines:
            def __aiter__(self):
                return self

            async def __anext__(self):
                return (await anext(peer.lines)).encode()

        yield SimpleNamespace(send=send, failure=None), Lines()
        peer.close()


@pytest.fixture
async def relay(nursery, monkeypatch):
    return Connect(nursery, monkeypatch)


def by_the_rules(records):
    return {record.reason for record in records} <= {"line", "exhausted"}


@pytest.mark.parametrize("seat", [0, 1])
async def test_it_plays_its_seeks_in_either_seat(arena, relay, seat):
    await relay.run(arena, Seek(GAME, "random", seat), 2)
    assert [record.players[seat] for record in arena.stored()] == ["own"] * 2
    assert by_the_rules(arena.stored())


async def test_it_plays_challenges_in_either_seat(arena, relay, nursery):
    nursery.start_soon(relay.run, arena, None, 2)
    await trio.sleep(1)
    ann = await arena.join("ann")
    for seat in (0, 1):
        ann.send("seek", game=GAME, opponent="own", seat=seat)
        assert (await ann.play_out())["reason"] in ("line", "exhausted")


async def test_it_declines_what_its_owner_does_not_want(arena, relay, nursery, capsys):
    nursery.start_soon(partial(relay.run, arena, None, 1, "cmd:bot", only=[GAME], tc="60+1"))
    await trio.sleep(1)
    ann = await arena.join("ann")
    for game, tc, reason in [
        (GAME, "61", "my longest clock is 60+1"),
        (GAME, "1+86400", "my longest clock is 60+1"),
        ("oxo-a", "60", f"I play only {GAME}"),
    ]:
        refusal = await ann.ask("seek", game=game, opponent="bot", tc=tc)
        assert refusal["message"] == f'bot declined, saying "{reason}"'
    assert "declined ann's challenge to oxo-a (60+0): I play only" in capsys.readouterr().out
    ann.send("seek", game=GAME, opponent="bot", tc="60+1")
    assert (await ann.play_out())["reason"] in ("line", "exhausted")


async def test_one_that_seeks_accepts_no_challenge_between_its_games(arena, relay, nursery):
    ann = await arena.join("ann")

    async def challenge():
        await wait_for_turn(relay, 1)
        ann.send("seek", game=GAME, opponent="own")

    nursery.start_soon(challenge)
    await relay.run(arena, Seek(GAME, "random", 0), 2)
    assert [record.players for record in arena.stored()] == [("own", "random")] * 2
    assert (await ann.until("error"))["message"] == "own has left"


@pytest.mark.parametrize(("tc", "answers"), [("60", [True, True]), ("61", [False, True])])
def test_on_a_server_of_the_first_release_it_accepts_by_readyok(tc, answers):
    policy = ChallengePolicy(max_tc="60")
    session = BotSession(Id("bot"), seek=None, games=None, notify=print, policy=policy)
    assert session.replies_to(Challenge("ann", GAME, tc)) == []
    assert [session.should_answer_ping() for _ in answers] == answers


async def test_it_plays_a_ladder_from_the_empty_board_in_each_seat_in_turn(start, relay):
    arena = start(ladder=LADDER)
    await relay.run(arena, Ladder(GAME), 4)
    assert [(r.opening, r.players.index("own")) for r in arena.stored()] == [(0, 0), (0, 1)] * 2
    assert by_the_rules(arena.stored())


@pytest.mark.parametrize(("tc", "think_s", "grace_ms"), [("0.5", 1.5, 1000), ("codingame", 1, 900)])
async def test_its_first_turn_may_be_long(arena, relay, monkeypatch, tc, think_s, grace_ms):
    monkeypatch.setattr(OwnBoard, "think_s", think_s)
    await relay.run(arena, Seek(GAME, "random", 0, tc), 1)
    (record,) = arena.stored()
    assert (record.reason, len(record.moves), record.clock[0].grace_ms) == ("time", 2, grace_ms)


async def wait_for_turn(relay, turn):
    while not any(getattr(bot, "turns", 0) == turn for bot in relay.pool.started):
        await trio.sleep(0.01)


# It comes back before the program has moved, or after its move was lost.
@pytest.mark.parametrize("outage_s", [0, 5])
@pytest.mark.parametrize("turn", [1, 4])
async def test_its_process_outlives_a_lost_connection(start, relay, outage_s, turn):
    arena = start(ladder=LADDER)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(relay.run, arena, Ladder(GAME), 1)
        await wait_for_turn(relay, turn)
        relay.cut(outage_s)
    assert len(arena.logged("rejoined")) == len(arena.stored()) == 1
    assert by_the_rules(arena.stored())


async def test_a_game_that_ended_meanwhile_is_followed_by_a_new_process(start, relay):
    arena = start(ladder=LADDER, grace=3)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(relay.run, arena, Ladder(GAME), 1)
        await wait_for_turn(relay, 4)
        relay.cut(10)
    lost, played = arena.stored()
    assert lost.reason == "disconnect"
    assert by_the_rules([played])


async def test_a_crash_while_it_is_away_is_reported_on_its_return(start, relay, monkeypatch):
    monkeypatch.setattr(OwnBoard, "crash_at", 4)
    arena = start(ladder=LADDER)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(relay.run, arena, Ladder(GAME), 1)
        await wait_for_turn(relay, 4)
        relay.cut(5)
    assert ['"detail":"disconnected"' in line for line in relay.sent if "resign" in line] == [True]


async def test_a_new_process_that_cannot_rejoin_says_why(start, relay):
    arena = start(ladder=LADDER)
    earlier = await arena.on_ladder("own", GAME)
    for _ in range(3):
        earlier.send("bestmove", move=(await earlier.ready_until("go"))["legal"][0])
    await earlier.until("go")
    await relay.run(arena, Ladder(GAME), 1, token=earlier.token)
    (resignation,) = (line for line in relay.sent if "resign" in line)
    assert "ignores the legal list" in resignation
    assert '"cause":"connection"' in resignation


async def test_a_rebuilt_bot_logs_in_again_with_its_new_build(start, relay, scratch):
    arena = start(ladder=LADDER)
    (scratch / "net").write_text("old")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(relay.run, arena, Ladder(GAME), 2, "codingame:own net")
        await wait_for_turn(relay, 2)
        (scratch / "net").write_text("rebuilt")
    builds = [record.builds[record.players.index("own")] for record in arena.stored()]
    assert len(builds) == len({*builds} - {None}) == 2


class Talker(FakeBot):
    def identity(self):
        depth = {"name": "Depth", "kind": "spin", "default": 1}
        return {"name": "talker", "version": "1.2", "options": [depth]}

    async def on_go(self, message):
        self.peer.send("info", depth=2, score={"cp": 35}, nps=9)
        await super().on_go(message)


async def test_options_join_the_version_and_all_of_an_info_arrives(arena, relay, capsys):
    relay.pool.kinds["talker"] = Talker
    await relay.run(arena, Seek(GAME, "random", 0), 2, "cmd:talker", settings=["talker.depth=3"])
    record = arena.stored()[0]
    assert record.versions[0] == "1.2, Depth=3"
    info = dict(record.info[0])
    info |= info.pop("extra", {})
    assert info == {"depth": 2, "invalid_score": {"cp": 35}, "nps": 9}
    assert capsys.readouterr().err.count("`score` must be") == 1


async def test_a_restarted_bot_keeps_what_the_other_end_has_set(relay, autojump_clock):
    passing = connect.Relay(relay.pool, parse_bot("cmd:talker", ()).program, "talker", False)
    first = await passing.get_ready()
    await passing._pass_on(SetOption("C", 0.25))
    first.dismiss()
    await passing.get_ready()
    await trio.sleep(1)
    assert {"type": "setoption", "name": "C", "value": 0.25} in relay.pool.started[1].peer.heard


async def test_a_seek_takes_minutes_and_names_the_one_option_that_it_may_set(arena):
    ann = await arena.join("ann")
    ann.send("seek", game=GAME, opponent="best", options={"C": 0.25})
    assert "the only option is Level" in (await ann.until("error"))["message"]
    ann.send("seek", game=GAME, tc="1:30+1")
    ann.send("list")
    assert (await ann.until("lobby"))["seeks"][0]["tc"] == "90+1"


async def test_codingames_clock_can_be_sought_and_binds_a_house_bot(arena):
    ann = await arena.join("ann")
    ann.send("seek", game=GAME, tc="CodinGame")
    ann.send("list")
    assert (await ann.until("lobby"))["seeks"][0]["tc"] == "codingame"
    ann.send("seek", game=GAME, tc="codingame", opponent="mcts", seat=1)
    assert (await ann.until("go"))["movetime_ms"] == 100
    (go,) = (message for message in arena.pool.started[0].peer.heard if message["type"] == "go")
    assert go["movetime_ms"] == 100
    await trio.sleep(1)
    ann.send("bestmove", move=ann.heard[-1]["legal"][0])
    await ann.until("go")
    asked_at = trio.current_time()
    assert (await ann.until("result"))["reason"] == "time"
    assert trio.current_time() - asked_at == pytest.approx(0.2)
    assert arena.stored()[0].clock == (Limit(movetime_ms=100, grace_ms=900),) * 2
