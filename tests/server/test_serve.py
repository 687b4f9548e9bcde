"""`oxo serve` as a process, with real house bots and helpers. Its logic is tested in logic/."""

import signal

import psutil
import pytest

from tests.commands import oxo, oxo_process, refusal, stored, wait_until
from tests.engine.test_boards import BOARD_B
from tests.server.support import ALONE, LIGHT, join_ladder, rated_pair
from tests.wire import serving


def test_a_game_is_stored_before_it_is_announced(server):
    ann = server.join("ann")
    ann.send("seek", game="ultimate", opponent="greedy")
    result = ann.play_out()
    server.process.kill()
    (record,) = stored(server.db)
    assert (record.game_id, record.moves) == (result["game_id"], result["moves"])


def test_the_flags_for_deadlines_take_effect(tmp_path):
    with serving(tmp_path, "--timeout", 1, "--grace", 0.2, config=ALONE + 'tc = "600"') as server:
        first, second = rated_pair(server)
        first.close()
        assert second.expect("result")["detail"].endswith("did not reconnect within 0.2 s")
        assert "within 1 s" in server.connect().expect("error")["message"]


def test_own_boards(tmp_path):
    (tmp_path / "boards.toml").write_text(BOARD_B)
    with serving(tmp_path, "--boards", tmp_path / "boards.toml") as server:
        ann = server.join("ann")
        ann.send("seek", game="oxo-b", opponent="greedy")
        assert ann.until("newgame")["layout"][0][:3] == ["O", "X", "3"]
        assert ann.play_out()["reason"] == stored(server.db)[0].reason == "target"


def test_ctrl_c_aborts_the_games_and_says_so(server):
    ann, _ = server.pair()
    server.process.send_signal(signal.SIGINT)
    assert ann.until("result").items() >= {"winner": None, "reason": "aborted"}.items()
    ann.expect("quit", reason="the server is shutting down")
    assert server.process.wait() == 0
    assert [record.reason for record in stored(server.db)] == ["aborted"]


def test_a_port_in_use_is_explained(server, scratch):
    done = oxo_process("serve", "--port", server.address.split(":")[1], status=1)
    assert "Address already in use" in done.stderr


def test_a_name_is_registered_and_revoked_while_the_server_runs(server):
    squatter = server.join("ann lee")
    (token,) = oxo("token", "Ann Lee", "--db", server.db).stdout.splitlines()
    assert len(token) > 40
    assert server.connect().ask("id", name="Ann Lee")["code"] == "unauthorized"

    owner = server.connect()
    owner.send("id", name="ann  lee", token=token)
    owner.expect("welcome", name="Ann Lee")
    squatter.expect("error", code="name_taken")
    assert "registered already" in refusal("token", "ann lee", "--db", server.db, status=1)
    assert oxo("token", "--list", "--db", server.db).stdout == "Ann Lee\n"

    new_token = oxo("token", "ann lee", "--db", server.db, "--replace").stdout.strip()
    owner.expect("error", code="unauthorized")
    assert server.connect().ask("id", name="Ann Lee", token=token)["code"] == "unauthorized"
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
def test_a_wrong_call_of_oxo_token(scratch, arguments, status, cause):
    assert cause in refusal("token", *arguments, status=status)


def test_a_searching_anchor_is_rated_by_its_nodes_and_anchors_meet_each_other(tmp_path):
    with serving(tmp_path, config='[ladder]\nanchors = ["random", "mcts:50"]') as server:
        ann = join_ladder(server.member("ann"))
        for _ in range(11):
            ann.play_out()
        between = wait_until(lambda: [r for r in stored(server.db) if "ann" not in r.players])[0]
        assert dict(zip(between.players, between.versions, strict=True)) == {
            "random": None,
            "mcts": "50 nodes",
        }
        assert max(info["nodes"] for info in between.info if info) == 50


def test_the_ladder_outlives_its_helper_processes(tmp_path):
    with serving(tmp_path, config=LIGHT) as server:
        ann = join_ladder(server.member("ann"))
        ann.play_out()
        for child in psutil.Process(server.process.pid).children():
            if "reaper" not in child.cmdline()[-1]:
                child.kill()
        for _ in range(3):
            ann.play_out()
        guest = server.join("guest")
        assert wait_until(lambda: guest.ask("standings", game="oxomium").get("games", 0) >= 4)
        assert wait_until(lambda: "exited with status -9" in server.log.read_text())
