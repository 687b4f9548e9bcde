"""What a person on netcat is told, and the commands that only they have."""

import pytest
import trio

from oxo_protocol import NewGame, Position, Presence, Result
from oxo_server.serve.text_view import TextView
from oxo_server.storage.names import register
from tests.memory import FakeBot


async def typist(arena, name):
    peer = await arena.connect()
    await says(peer, f"id {name}", "Welcome")
    return peer


async def says(peer, line, *until):
    peer.type(line)
    return await peer.until_text(*until)


async def two_typists(arena, seek="oxomium tc=180"):
    ann, bob = await typist(arena, "ann"), await typist(arena, "bob")
    await says(ann, f"seek {seek}", "Seeking")
    await says(bob, f"seek {seek}", "Game 1-1")
    await ann.until_text("Your move")
    return ann, bob


async def test_the_winners_points_come_first():
    view = TextView()
    view.lines_for(NewGame("1-1", "oxo-a", 0, ("ann", "bob"), False))
    lines = view.lines_for(Result("1-1", 1, "resign", [], (2, 0)))
    assert lines[-1] == "Game over: bob wins, 0 to 2 (resignation)."


async def test_a_loss_on_time_is_explained_and_nobody_is_left_to_move(arena):
    ann, _ = await two_typists(arena)
    ending = "ann ran out of time.\nGame over: bob wins (time ran out).\n"
    assert await ann.until_text("Game over") == ending
    for command in ("board", "record 1-1"):
        text = await says(ann, command, "ran out of time")
        assert "X is ann, and O is bob." in text
        assert "to move" not in text


async def test_a_move_to_a_won_board_is_explained(arena):
    players = await two_typists(arena)
    moves = ["e5", "d5", "b5", "d4", "b2", "d6", "b8"]
    for ply, move in enumerate(moves):
        players[ply % 2].type(move)
        text = await players[1 - ply % 2].until_text("Your move")
    assert "b8 points to board 5, which is won" in text


async def test_rules(arena):
    ann = await arena.connect()
    assert "rules GAME, with one of oxomium" in await says(ann, "rules", "Error")
    assert "unknown game 'chess'" in await says(ann, "rules chess", "Error")
    assert "The first to 20 wins" in await says(ann, "RULES oxo-all", "Moving")
    assert "A won board is closed" in await says(ann, "id ann\nseek ultimate\nrules", "Whoever")
    await says(ann, "seek oxo-c random", "Your move")
    assert "several digits" in await says(ann, "rules", "Moving")


async def test_board_shows_the_present_clock_even_behind_a_question(arena):
    ann, bob = await two_typists(arena)
    arena.query_delay_s = 50
    await trio.sleep(60)
    text = await says(ann, "history\nboard", "Your move")
    assert "X to move, in board 5" in text
    assert "(2:00 left)" in text
    await says(ann, "e5", "ann plays e5")
    assert "Your move" not in await says(ann, "board", "No games")
    assert "O to move" in await says(bob, "board", "(2:10 left)")


async def test_a_watcher_has_a_board_until_it_leaves_and_no_rematch(arena):
    await two_typists(arena)
    cat = await typist(arena, "cat")
    assert "no game to show" in await says(cat, "board", "Error")
    await says(cat, "watch 1-1", "X to move")
    await says(cat, "board", "X to move")
    assert "you have not played yet" in await says(cat, "again", "Error")
    assert "no game to show" in await says(cat, "leave\nboard", "Error")


async def test_both_players_type_again_and_one_waits_behind_a_question(arena):
    ann, bob = await two_typists(arena, "ultimate tc=90+2")
    assert "you are in a game" in await says(ann, "again", "Error")
    await says(ann, "resign", "Game over")
    arena.query_delay_s = 5
    assert "ann 0-1 bob" in await says(bob, "history\nagain", "Seeking")
    await ann.until_text("bob challenges you to ultimate (90+2)")
    await says(ann, "again", "Game 1-2: ultimate, bob (seat 0) against ann (seat 1).")


async def test_again_keeps_a_house_bots_level(arena):
    class Levelled(FakeBot):
        def identity(self):
            return {"name": "best", "options": [{"name": "Level", "kind": "spin", "default": 10}]}

    arena.pool.kinds["best"] = Levelled
    ann = await typist(arena, "ann")
    await says(ann, "seek oxo-a best level=2 tc=30+10", "Your move")
    await says(ann, "resign", "Game over")
    text = await says(ann, "again", "Your move (0:30 left)")
    assert "best (seat 0) against ann (seat 1).\nThe house bot is at level 2." in text


async def test_a_ladders_game_has_no_rematch(start):
    arena = start(ladder={"anchors": ["random"], "wait": 0})
    ann = await typist(arena, f"ann token={register(arena.database, 'ann')}")
    await says(ann, "ladder oxomium", "Your move")
    await says(ann, "leave\nresign", "Game over")
    assert "your last game was rated" in await says(ann, "again", "Error")


async def test_a_ladders_opening_is_not_drawn_as_an_empty_board():
    view = TextView()
    view.lines_for(NewGame("1-1", "oxomium", 1, ("ann", "bob"), True))
    assert view.board() == ["The board is shown once your opponent has moved."]


@pytest.mark.parametrize("seat", [1, None])
async def test_a_player_who_is_away_is_not_to_move(seat):
    view = TextView()
    view.lines_for(NewGame("1-1", "oxomium", seat, ("ann", "bob"), False))
    view.lines_for(Position("1-1", "/".join(["." * 9] * 9) + " ......... x 5", 0, []))
    away = "ann has lost the connection, and has {} seconds to come back."
    assert view.lines_for(Presence("1-1", 0, 30_000)) == [away.format(30)]
    await trio.sleep(10)
    assert view.board()[-1] == away.format(20)
    assert "to move" not in "".join(view.board())
    assert view.lines_for(Presence("1-1", 0)) == ["ann is back."]
    assert "X to move" in "".join(view.board())


async def test_a_wrong_setting_is_named_in_words(arena):
    ann = await typist(arena, "ann")
    assert "(that seat is not valid)" in await says(ann, "seek oxomium seat=3", "Error")
