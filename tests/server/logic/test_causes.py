"""On a server, the host's faults are nobody's loss, and every fault is shown with its cause."""

import re

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_clients.bot_session import BotSession
from oxo_engine.record import HOST_CAUSES, PLAYER_CAUSES
from oxo_protocol import Id, NewGame, Result, Seek, readable
from oxo_protocol.queries import History, PastGame
from oxo_server.transport import stalls
from tests.commands import ROOT
from tests.memory import FakeBot, Hung


async def stall(seconds, then_s=0):
    stalls.watch()
    await wait_all_tasks_blocked()
    trio.lowlevel.current_clock().jump(seconds)
    await trio.sleep(then_s)


class Dying(FakeBot):
    async def on_go(self, message):
        self.exit()


class Cheating(FakeBot):
    async def on_go(self, message):
        self.peer.send("bestmove", move="z9")


@pytest.mark.parametrize("kind", [Dying, Hung, Cheating])
async def test_an_anchors_fault_gives_no_rated_win_and_the_ladder_pairs_again(start, kind):
    arena = start(ladder={"anchors": ["greedy"]})
    arena.pool.kinds["greedy"] = kind
    ann = await arena.on_ladder("ann")
    await ann.ready_until("newgame")
    del arena.pool.kinds["greedy"]
    result = await ann.play_out()
    assert (result["winner"], result["reason"], result["cause"]) == (None, "aborted", "house_bot")
    assert result["detail"].startswith("greedy ")
    assert (await ann.play_out())["reason"] in ("line", "exhausted")
    assert arena.leaderboards.get("oxomium", "10+0.1").games == 1
    assert len(arena.logged("house_bot_failed")) == 1


async def test_a_rated_game_that_a_stall_leaves_in_doubt_is_aborted(start):
    arena = start(ladder={"anchors": []})
    first, second = await arena.rated_pair()
    go = await first.until("go")
    await stall(600)
    first.send("bestmove", move=go["legal"][0])
    result = await second.until("result")
    assert (result["winner"], result["reason"], result["cause"]) == (None, "aborted", "stall")
    assert arena.leaderboards.get("oxomium", "10+0.1").games == 0
    await second.expect("isready")


async def test_a_stall_uses_up_no_deadline_of_a_connection(start):
    ladder = {"anchors": [], "heartbeat": 2, "answer": 2}
    arena = start(timeout=4, grace=4, limits={"idle": 4}, ladder=ladder)
    away, opponent = await arena.pair(identity={"resume": "secret"}, tc="3600")
    silent, waiting = await arena.join("cat"), await arena.on_ladder("dan")
    anonymous = await arena.connect()
    away.close()
    await stall(600, then_s=3)
    assert arena.logged("game_over") == []
    assert len(arena.server.connections.clients) == 4
    await trio.sleep(4)
    for peer in (anonymous, silent, waiting):
        assert (await peer.until("error"))["code"] == "limit"
    assert (await opponent.until("result"))["cause"] == "connection"


@pytest.mark.parametrize(
    ("leave", "reason", "cause"),
    [
        (lambda ann: ann.close(), "disconnect", "connection"),
        (lambda ann: ann.send("quit"), "disconnect", "quit"),
        (lambda ann: ann.send("resign", detail="exited"), "resign", "crash"),
    ],
)
async def test_a_clients_fault_is_shown_with_its_cause(arena, leave, reason, cause):
    ann, bob = await arena.pair()
    typist = await arena.connect()
    typist.type("id cat")
    typist.type(f"watch {ann.game_id}")
    await typist.until_text("against")
    leave(ann)
    await bob.expect("result", winner=1, reason=reason, cause=cause)
    words = {"connection": "a lost connection", "quit": "a player quit", "crash": "a crash"}
    assert f"Game over: bob wins ({words[cause]})." in await typist.until_text("Game over")
    typist.type(f"record {ann.game_id}")
    assert f"ann 0-1 bob ({reason}: {cause})" in await typist.until_text("0-1")
    assert [entry["cause"] for entry in arena.logged("game_over")] == [cause]


async def test_a_shutdown_is_a_cause(arena):
    _, bob = await arena.pair()
    await arena.server.shut_down()
    await bob.expect("result", reason="aborted", cause="shutdown")


async def test_a_client_that_is_dropped_by_the_servers_own_error_loses_nothing(arena, monkeypatch):
    ann, bob = await arena.pair()
    monkeypatch.setattr("oxo_server.serve.lobby.Lobby._listing", lambda *_: 1 / 0)
    ann.send("list")
    await bob.expect("result", winner=None, reason="aborted", cause="server")
    (error,) = arena.logged("client_dropped_by_our_fault")
    arena.logs.remove(error)


def test_a_history_shows_the_cause():
    game = PastGame(
        "1-1", "oxomium", ("a", "b"), (None, None), False, 0, "resign", None, None, "crash"
    )
    assert readable.describe(History([game])) == ["Game 1-1: oxomium, a 1-0 b (resign: crash)"]


@pytest.mark.parametrize(("seek", "finished"), [(None, False), (Seek("oxomium"), True)])
def test_a_bots_session_shows_the_cause_and_stays_for_an_events_replay(seek, finished):
    lines = []
    session = BotSession(Id("ann"), seek=seek, games=1, notify=lines.append)
    session.replies_to(NewGame("1-1", "oxomium", 0, ("ann", "bob"), False))
    session.replies_to(Result("1-1", None, "aborted", [], cause="stall"))
    assert lines == ["game 1-1: no result against bob (aborted: stall)"]
    assert session.finished == finished


def test_every_cause_has_the_same_words_in_text_and_on_the_page_and_is_documented():
    script = (ROOT / "clients/oxo_clients/web/static/js/words.js").read_text()
    on_the_page = re.findall(r'(\w+): "(.*)"', script.partition("CAUSES = {")[2].partition("}")[0])
    assert dict(on_the_page) == readable._CAUSES
    assert set(readable._CAUSES) == PLAYER_CAUSES | HOST_CAUSES
    table = (ROOT / "docs/faults.md").read_text().partition("## Causes")[2].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", table)) == PLAYER_CAUSES | HOST_CAUSES
