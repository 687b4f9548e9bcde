import resource
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from oxo_server.storage.database import Database
from oxo_server.storage.results import ladder_games
from tests.commands import OXO, oxo, refusal, running, scripted, stored, wait_until
from tests.server.support import ALONE, LIGHT, join_ladder, rated_pair
from tests.wire import serving


def play_until_cut(peer):
    with suppress(AssertionError, OSError, ValueError):
        while True:
            peer.play_out()


def heard(peers, kind):
    return {m["game_id"]: m for peer in peers for m in peer.heard if m["type"] == kind}


def test_after_a_kill_every_result_is_there_and_cut_games_are_aborted(tmp_path):
    with serving(tmp_path, config=LIGHT + "wait = 0") as server, ThreadPoolExecutor(6) as pool:
        ann, _ = server.pair(names=("slow", "slower"))
        peers = [join_ladder(server.member(f"bot{number}")) for number in range(6)]
        pool.map(play_until_cut, peers)
        wait_until(lambda: len(heard(peers, "result")) > 30)
        backup = tmp_path / "copies" / "my copy.db"
        announced = heard(peers, "result")
        oxo("backup", "--db", server.db, backup)
        server.process.kill()
    assert list(backup.parent.iterdir()) == [backup]
    assert set(announced) <= {record.game_id for record in stored(backup)}
    assert "exists already" in refusal("backup", "--db", server.db, backup, status=1)

    with serving(tmp_path) as server:
        records = {record.game_id: record for record in stored(server.db)}
    for game_id, result in heard(peers, "result").items():
        assert (records[game_id].winner, records[game_id].moves) == (
            result["winner"],
            result["moves"],
        )
    assert set(heard(peers, "newgame")) <= set(records)
    assert records[ann.game_id].reason == "aborted"
    with closing(Database(server.db)) as database:
        counted = ladder_games(database, "oxomium", "10+0.1")
    assert counted == sum(record.reason != "aborted" for record in records.values())

    backup.replace(tmp_path / "copies" / "server.db")
    with serving(tmp_path / "copies") as restored:
        assert (
            restored.member("bot0", peers[0].token).ask("standings", game="oxomium")["games"] > 30
        )


def test_a_second_server_leaves_the_firsts_games_alone(server):
    ann, bob = server.pair()
    with serving(server.db.parent):
        ann.send("resign")
        bob.expect("result", winner=1)
    assert [record.reason for record in stored(server.db)] == ["resign"]


def test_sigterm_lets_games_end_and_starts_no_more(tmp_path):
    with serving(tmp_path, "--drain", 600, config=ALONE + 'tc = "600"') as server:
        (first, second), seeker = rated_pair(server), server.join("cat")
        seeker.send("seek", game="ultimate")
        seeker.expect("queued")
        server.process.terminate()
        seeker.expect("error", code="limit", request="seek")
        assert seeker.ask("seek", game="ultimate")["code"] == "limit"
        first.send("resign")
        second.expect("result", winner=1, reason="resign")
        second.expect("quit", reason="the server is shutting down")
        assert server.process.wait() == 0


@pytest.mark.parametrize("drain", [0.2, 600])
def test_draining_ends_with_its_time_or_a_second_signal(tmp_path, drain):
    with serving(tmp_path, "--drain", drain, config=ALONE + 'tc = "600"') as server:
        _, second = rated_pair(server)
        server.process.terminate()
        if drain > 1:
            wait_until(lambda: "draining" in server.log.read_text())
            server.process.send_signal(signal.SIGTERM)
        second.expect("result", winner=None, reason="aborted")
        assert server.process.wait() == 0
    assert "No rated games" in oxo("ratings", "--db", server.db).stdout


def test_a_locked_database_gives_no_false_result(tmp_path):
    with serving(tmp_path, config=ALONE) as server:
        first, second = rated_pair(server)
        with closing(sqlite3.connect(server.db, isolation_level=None)) as meddler:
            meddler.execute("BEGIN EXCLUSIVE")
            first.send("resign")
            assert server.join("cat").ask("history")["games"] == []
            detail = "it could not be stored: database is locked"
            second.expect("result", winner=None, reason="aborted", detail=detail)
        assert wait_until(lambda: "database is locked" in server.log.read_text())
    with serving(tmp_path) as server:
        assert [record.reason for record in stored(server.db)] == ["aborted"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_gives_no_false_result_and_play_goes_on_when_it_has_room(tmp_path):
    with serving(tmp_path, config=ALONE, stderr=subprocess.PIPE) as server:
        ann, bob = server.pair()
        no_limit = resource.RLIM_INFINITY
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, no_limit))
        ann.send("resign")
        assert "could not be stored" in bob.expect("result", reason="aborted")["detail"]
        assert any("cannot write to" in line for line in server.process.stderr)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (no_limit, no_limit))
        bob.send("seek", game="oxomium", opponent="random")
        assert [bob.play_out()["game_id"]] == [record.game_id for record in stored(server.db)]


def test_oxo_connect_comes_back_after_a_restart_but_not_after_a_takeover(tmp_path, scratch):
    with serving(tmp_path, config=LIGHT) as server:
        token = server.register("ann")
        (scratch / "token").write_text(f"\ufeff{token}\r\n", encoding="utf-16-le")
        flags = ["--ladder", "oxomium", "--token-file", "token"]
        with running(*OXO, "connect", server.address, f"ann={scripted()}", *flags) as bot:
            assert any(line.startswith("game 1-") for line in bot.stdout)
            server.process.kill()
            assert any("trying again" in line for line in bot.stdout)
            with serving(tmp_path, config=LIGHT, port=server.port) as again:
                assert any(line.startswith("game 2-") for line in bot.stdout)
                again.member("ann", token)
                assert "logged in elsewhere" in bot.communicate()[1]
                assert bot.returncode == 1
