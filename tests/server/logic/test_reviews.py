"""Reviews of stored games, with a stand-in for the bot that searches."""

import pytest
import trio

from oxo_server.serve import reviews
from tests.memory import FakeBot

LINE = "e5 d4 a1 b2 d5 a4"
# Seat 0's expected result after these moves, and the move preferred there. Other scores are 0.5.
OPINIONS = {
    "e5": (0.5, "f6"),
    "e5 d4": (0.8, "b1"),
    "e5 d4 a1": (0.4, "b2"),
    "e5 d4 b1": (0.42, "d1"),
    "e5 f6": (0.55, "g7"),
}


class Analyst(FakeBot):
    async def on_position(self, message):
        self.moves = message["since"]

    async def on_go(self, message):
        await trio.sleep(0.5)
        score, move = OPINIONS.get(" ".join(self.moves), (0.5, message["legal"][0]))
        self.peer.send("info", score=1 - score if len(self.moves) % 2 else score, pv=[move])
        self.peer.send("bestmove", id=message["id"], move=move)


class Crashing(FakeBot):
    async def on_go(self, message):
        self.exit()


async def play(arena, moves, names=("ann", "bob"), game="ultimate", *, ends=True):
    peers = await arena.pair(game, names)
    for ply, move in enumerate(moves.split()):
        await peers[ply % 2].until("go")
        peers[ply % 2].send("bestmove", move=move)
    await peers[len(moves.split()) % 2].until("go")
    if ends:
        peers[0].send("resign")
        await peers[0].until("result")
    return peers[0]


@pytest.fixture
async def reviewing(start):
    """Starts a server on which game 1-1 is stored."""

    async def with_limits(**limits):
        arena = start(limits=limits)
        arena.pool.kinds["analyst"] = Analyst
        return arena, await play(arena, LINE)

    return with_limits


def searches(arena):
    return sum(line["type"] == "go" for bot in arena.pool.started for line in bot.peer.heard)


async def test_a_mistake_is_a_move_that_the_best_one_beats(reviewing, monkeypatch):
    monkeypatch.setattr(reviews, "PAGE", 4)
    arena, ann = await reviewing()
    first = await ann.ask("review", game_id="1-1")
    last = await ann.ask("review", game_id="1-1", offset=first["next"])
    positions = first["positions"] + last["positions"]
    assert [position["score"] for position in positions] == [0.5, 0.5, 0.8, 0.4, 0.5, 0.5, 0.5]
    # The score drops after a1 too, but no less than it does after the move that was preferred.
    assert [position.get("cost") for position in positions] == [None, 0.25, *[None] * 5]
    assert (positions[1]["line"], "next" in last) == (["f6"], False)

    searched = searches(arena)
    assert await ann.ask("review", game_id="1-1") == first
    assert searches(arena) == searched


async def test_tried_moves_are_evaluated_or_refused_with_the_cause(reviewing):
    _, ann = await reviewing()
    assert (await ann.ask("evaluation", game_id="1-1", ply=1, moves=" F6 "))["score"] == 0.55
    for fields, code, words in [
        ({"ply": 1, "moves": "a9"}, "illegal", "you must play in board 5"),
        ({"ply": 7}, "unknown", "has 6 moves"),
        ({"moves": "e5 " * 301}, "malformed", "at most 300"),
        ({"game_id": "9-9"}, "unknown", "no game '9-9' is stored"),
    ]:
        error = await ann.ask("evaluation", **{"game_id": "1-1"} | fields)
        assert (error["code"], error["request"]) == (code, "evaluation")
        assert words in error["message"]


async def test_nobody_is_helped_in_a_game_that_is_in_play(reviewing):
    arena, ann = await reviewing()
    cat = await play(arena, "e4 e2 d4 b2 f4 h2", ("cat", "dan"), "ultimate-count", ends=False)
    assert "still being played" in (await ann.ask("review", game_id=cat.game_id))["message"]
    assert "you are in a game" in (await cat.ask("review", game_id="1-1"))["message"]
    for moves in [
        "e4 e2 d4 b2 f4 h2",
        "e4 e2 d4 b2 f4",
        "e4 e2 d4 b2 f4 h2 a1",
        "d4 b2 e4 e2 f4 h2",
        "e6 e8 d6 b8 f6 h8 a9 a7",
    ]:
        refusal = await ann.ask("evaluation", game_id="1-1", moves=moves)
        assert "a game in play" in refusal["message"]
    assert searches(arena) == 0
    assert (await ann.ask("evaluation", game_id="1-1", ply=6))["type"] == "evaluation"
    cat.send("resign")
    await cat.until("result")
    assert "score" in await ann.ask("evaluation", game_id="1-1", moves="e4 e2 d4 b2 f4 h2")


async def test_a_review_takes_a_searching_bots_place(reviewing):
    arena, ann = await reviewing(searching_processes=1)
    eve = await arena.join("eve")
    ann.send("review", game_id="1-1")
    await trio.sleep(1)
    assert (await eve.ask("seek", game="ultimate", opponent="mcts"))["code"] == "limit"
    await ann.until("review")
    eve.send("seek", game="ultimate", opponent="mcts")
    await eve.until("newgame")
    assert (await ann.ask("evaluation", game_id="1-1"))["code"] == "limit"


async def test_questions_wait_for_one_process_and_an_address_has_a_share(reviewing):
    arena, _ = await reviewing()
    askers = [
        await arena.join(f"guest{n}", "192.0.2.1" if n < 5 else "192.0.2.2") for n in range(6)
    ]
    for ply, asker in enumerate(askers):
        asker.send("evaluation", game_id="1-1", ply=ply)
        await trio.sleep(0.01)
    answers = [(await asker.read())["type"] for asker in askers]
    assert answers == ["evaluation"] * 4 + ["error", "evaluation"]
    assert len(arena.pool.started) == 1


async def test_a_slow_answer_is_kept_for_the_next_try(reviewing, monkeypatch):
    monkeypatch.setattr(reviews, "MAX_WAIT_S", 3)
    arena, ann = await reviewing()
    assert "try again" in (await ann.ask("review", game_id="1-1"))["message"]
    assert len((await ann.ask("review", game_id="1-1"))["positions"]) == 7
    assert searches(arena) == 9


async def test_a_bot_that_fails_is_logged_and_the_next_try_works(reviewing):
    arena, ann = await reviewing(searching_processes=1)
    arena.pool.kinds["analyst"] = Crashing
    assert "best failed" in (await ann.ask("review", game_id="1-1"))["message"]
    assert [entry["bot"] for entry in arena.logged("house_bot_failed")] == ["analyst"]
    arena.pool.kinds["analyst"] = Analyst
    assert "positions" in await ann.ask("review", game_id="1-1")


async def test_a_server_may_offer_none(reviewing):
    _, ann = await reviewing(review_processes=0)
    assert (await ann.ask("review", game_id="1-1"))["message"] == "this server offers no reviews"
