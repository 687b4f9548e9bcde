"""Tokens, and coming and going."""

import pytest

from oxo_protocol.text import name_key, tidy_version
from tests.commands import oxo, refusal, stored
from tests.server.ladder.support import ALONE, climb, rated_pair
from tests.wire import serving


def refused(server, **identity):
    return server.connect().ask("id", **identity)["code"]


def test_a_name_is_registered_and_revoked_while_the_server_runs(server):
    squatter = server.join("ann lee")
    (token,) = oxo("token", "Ann Lee", "--db", server.db).stdout.splitlines()
    assert len(token) > 40
    for name in ("Ann Lee", "ANN\u00a0 LEE ", "\u0410nn L\u0435e"):
        assert refused(server, name=name) == "unauthorized"
        assert refused(server, name=name, token=token[:-1]) == "unauthorized"
    assert refused(server, name="bob", token=token) == "unauthorized"

    owner = server.connect()
    owner.send("id", name="ann  lee", token=token)
    owner.expect("welcome", name="Ann Lee")
    squatter.expect("error", code="name_taken")
    assert "registered already" in refusal("token", "ann lee", "--db", server.db, status=1)
    assert oxo("token", "--list", "--db", server.db).stdout == "Ann Lee\n"

    new_token = oxo("token", "ann lee", "--db", server.db, "--replace").stdout.strip()
    owner.expect("error", code="unauthorized")
    assert refused(server, name="Ann Lee", token=token) == "unauthorized"
    typist = server.connect()
    typist.type(f"id ann lee token={new_token}")
    typist.until_text("Welcome, Ann Lee")
    oxo("token", "ann lee", "--db", server.db, "--revoke")
    typist.until_text("Goodbye: your token was revoked")

    server.process.terminate()
    server.process.wait()
    kept = b"".join(file.read_bytes() for file in server.db.parent.iterdir())
    assert b"Ann Lee" in server.log.read_bytes()
    assert not any(secret[4:20].encode() in kept for secret in (token, new_token))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["Greedy"], 2, "house bot"),
        (["a\x1b"], 2, "cannot name"),
        ([], 2, "give a NAME"),
        (["ann", "--revoke"], 1, "no such file"),
    ],
)
def test_a_wrong_call(scratch, arguments, status, cause):
    assert cause in refusal("token", *arguments, status=status)


def test_versions_stay_short_distinct_text():
    versions = [tidy_version(text) for text in ("1\x1b[2J", "x" * 200 + "1", "x" * 200 + "2")]
    assert len({*versions}) == 3
    assert all(version.isprintable() and len(version) <= 64 for version in versions)
    assert tidy_version("  ") is None
    assert name_key("\u041c\u0421\u0422\u0405") == "mcts"


def test_a_client_that_reconnects_resumes_with_its_clock_running(tmp_path):
    with serving(tmp_path, config=ALONE + 'tc = "600"') as server:
        first, second = rated_pair(server, "oxo-b")
        first.send("bestmove", id=first.until("go")["id"], move="roll")
        before = first.until("go")
        for peer in (first, second):
            peer.close()
        peers = [server.member(p.game["players"][p.game["seat"]], p.token) for p in (first, second)]
        assert [peer.read() for peer in peers] == [first.game, second.game]
        assert peers[0].expect("position", ply=2)["since"][0] == "roll"
        go = peers[0].expect("go", id=1, legal=before["legal"])
        assert go["time_ms"][0] < before["time_ms"][0]

        peers[0].send("bestmove", move=go["legal"][0])
        peers[0].until("go")
        peers[0].send("bestmove", move="end")
        assert peers[1].expect("position")["since"][0] == "roll"
        peers[1].send("resign")
        assert peers[0].until("result")["winner"] == 0
        assert stored(server.db)[0].times_ms[2] >= before["time_ms"][0] - go["time_ms"][0] - 1


@pytest.mark.parametrize(
    ("grace", "tc", "reason"), [(0.2, "600", "disconnect"), (600, "0.3", "time")]
)
def test_one_that_stays_away_loses(tmp_path, grace, tc, reason):
    with serving(tmp_path, "--grace", grace, config=ALONE + f"tc = {tc}") as server:
        first, second = rated_pair(server)
        first.close()
        second.expect("result", winner=1, reason=reason)


def test_a_second_login_takes_over_and_quitting_has_no_grace(tmp_path):
    with serving(tmp_path, "--grace", 600, config=ALONE + 'tc = "600"') as server:
        first, second = rated_pair(server)
        usurper = server.member(first.game["players"][0], first.token)
        assert first.until("error")["code"] == "name_taken"
        first.expect("quit")
        assert usurper.read() == first.game
        usurper.send("quit")
        second.expect("result", winner=1, reason="disconnect")


def test_a_token_does_not_inherit_a_guests_game(server):
    _, bob = server.pair()
    owner = server.member("ann")
    bob.expect("result", winner=1, reason="disconnect")
    assert owner.hears_nothing()


def test_the_heartbeat_finds_a_dead_peer_and_spares_a_thinking_one(tmp_path):
    config = ALONE + 'tc = "600"\nheartbeat = 0.1\nanswer = 1.5'
    with serving(tmp_path, "--grace", 0, config=config) as server:
        lively = climb(server.member("cat"), "ultimate")
        for _ in range(3):
            lively.expect("isready")
            lively.send("readyok")
        thinker, dead = rated_pair(server)
        assert "nothing came from you" in dead.until("error")["message"]
        assert thinker.until("result", "error")["winner"] == 0
        assert not [message for message in thinker.heard[-3:] if message["type"] == "isready"]
