async def test_a_bug_in_serving_spectators_spares_the_game_and_the_server(arena, monkeypatch):
    ann, bob = await arena.pair()
    watcher = await arena.join("cat")
    watcher.send("watch", game_id=ann.game_id)
    await watcher.until("position")
    monkeypatch.setattr("oxo_server.serve.live_games.encode_all", lambda messages: 1 / 0)
    ann.send("bestmove", move="e5")
    assert (await watcher.until("quit"))["reason"] == "an error in the server"
    await bob.until("go")
    bob.send("resign")
    assert (await ann.until("result"))["winner"] == 0
    (entry,) = arena.logged("spectators_dropped_by_our_fault")
    arena.logs.remove(entry)
