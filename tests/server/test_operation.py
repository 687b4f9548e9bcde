"""Limits, TLS, the config file, logs and metrics."""

import json
import signal
import socket
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from oxo_cli.serve_config import read_settings
from tests.commands import EXAMPLES, oxo, python_bot, refusal, stored, wait_until
from tests.server.support import LIGHT
from tests.wire import serving

pytestmark = pytest.mark.usefixtures("scratch")


def turned_away(peer):
    message = peer.expect("error", code="limit")["message"]
    peer.expect("quit")
    return message


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")
def test_the_limit_for_each_address_spares_the_others_and_the_trusted(tmp_path):
    config = '[limits]\nconnections_per_address = 2\ntrusted = ["127.0.0.1"]'
    with serving(tmp_path, config=config) as server:
        crowd = [server.connect(source="127.0.0.2") for _ in range(3)]
        assert "an address may have at most 2" in turned_away(crowd.pop())
        others = [server.connect(source=source) for source in ["127.0.0.3", *["127.0.0.1"] * 3]]
        assert all(peer.hears_nothing() for peer in crowd + others)
        crowd[0].close()
        assert wait_until(lambda: server.connect(source="127.0.0.2").hears_nothing())


def test_the_limit_on_lines(tmp_path):
    with serving(tmp_path, config="[limits]\nlines_per_second = 50") as server:
        cat = server.join("cat")
        cat.socket.sendall(b"\n" * 250)
        assert "at most 50 lines" in cat.expect("error", code="limit")["message"]


def test_a_client_may_set_only_a_house_bots_level(server):
    ann = server.join("ann")
    seek = {"game": "oxomium", "opponent": "greedy"}
    assert ann.ask("seek", **seek, options={"MemoryMB": 4096})["code"] == "malformed"
    assert ann.ask("seek", **seek, options={"Level": 3})["message"] == "greedy has no level 3"


@pytest.fixture
def authority(scratch):
    made = trustme.CA()
    made.cert_pem.write_to_path("ca.pem")
    made.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("server.pem")
    return made


def trusting(authority):
    context = ssl.create_default_context()
    authority.configure_trust(context)
    return context


def test_every_kind_of_client_plays_over_tls(tmp_path, authority):
    config = LIGHT + 'games = ["oxo-a", "ultimate-count"]'
    with serving(tmp_path, "--tls-cert", "server.pem", config=config) as server:
        with socket.create_connection(("127.0.0.1", server.port)) as plain:
            plain.sendall(b'{"type":"id","name":"plain"}\n')
            assert b"welcome" not in plain.recv(1000)
        ann = server.connect(tls=trusting(authority))
        ann.socket.sendall(b'{"type":"id","name":"ann","x":"%s"}\n' % (b"x" * 60_000))
        ann.send("seek", game="oxo-all", opponent="greedy")
        assert ann.play_out(max)["reason"] == "target"

        Path("token").write_text(server.register("mine"))
        flags = ["--name", "mine", "--token-file", "token", "--ca-file", "ca.pem", "--games", "2"]
        codingame = python_bot(EXAMPLES / "codingame_bot.py", kind="codingame")
        oxo("connect", server.address, codingame, "--ladder", "ultimate-count", *flags)
        kit = [sys.executable, EXAMPLES / "kit_bot.py", "--connect", server.address]
        subprocess.run([*kit, "--ladder", "oxo-a", *flags], check=True, capture_output=True)
        rated = [record for record in stored(server.db) if record.rated]
        assert [record.game for record in rated] == ["ultimate-count"] * 2 + ["oxo-a"] * 2
        assert {record.reason for record in rated} <= {"line", "target", "exhausted"}
        assert "not trusted" in oxo("connect", server.address, "random", "--tls", status=1).stderr


def test_tls_clients_are_told_of_a_limit_and_sighup_renews_the_certificate(tmp_path, authority):
    with serving(tmp_path, "--tls-cert", "server.pem", config="[limits]\nconnections=1") as server:
        first = server.connect(tls=trusting(authority))
        Path("server.pem").write_text("damaged")
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "certificate_kept" in server.log.read_text())
        assert turned_away(server.connect(tls=trusting(authority)))
        new = trustme.CA()
        new.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("server.pem")
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reloaded" in server.log.read_text())
        assert turned_away(server.connect(tls=trusting(new)))
        assert first.hears_nothing()


def test_a_server_without_tls_is_explained(server):
    assert (
        "does not speak TLS" in oxo("connect", server.address, "random", "--tls", status=1).stderr
    )


def test_flags_overrule_the_file_whose_paths_start_from_it(scratch):
    (scratch / "etc").mkdir()
    file = scratch / "etc" / "a.toml"
    file.write_text('\ufeffPort = 1\r\nDB = "a.db"\r\nmargin = 5\r\n[Limits]\r\nbacklog-kb = 200')
    settings = read_settings(file, {"port": 2, "margin": None})
    assert (settings.port, settings.margin, settings.limits.backlog_kb) == (2, 5, 200)
    assert settings.db == scratch / "etc" / "a.db"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 1", "did you mean port"),
        ("[limits]\nwatcher = 1", "did you mean watchers"),
        ("[limits]\nwatchers = 0", "bad limits.watchers: expected `int` >= 1"),
        ('[limits]\ntrusted = ["home"]', "'home' does not appear to be"),
        ("limits = 3", "expected a [table]"),
        ('[ladder]\ntc = "soon"', "a time control is"),
        ('[ladder]\ngames = ["chess"]', "unknown game"),
        ('[ladder]\nanchors = ["mcts"]', "like mcts:1000"),
        ("version = 2", "only version 1"),
        ("timeout = nan", "bad timeout"),
        ('tls_cert = "none.pem"', "No such file"),
        ('tls_cert = "a.toml"', "expected a PEM certificate"),
        ('host = "0.0.0.0"', "add --public"),
        ('metrics = "0.0.0.0:0"', "add --public"),
    ],
)
def test_a_wrong_config_is_refused_before_anything_starts(text, cause):
    # Were it accepted, a database that cannot be opened would still keep it from listening.
    Path("a.toml").write_text(text)
    assert cause in refusal("serve", "--config", "a.toml", "--db", ".")


def test_logs_and_metrics(tmp_path):
    with serving(tmp_path, "--metrics", "127.0.0.1:0") as server:
        url = server.extra_line("metrics on ")
        ann, bob = server.pair()
        bob.ask("watch", game_id="1-1")
        ann.send("resign")
        bob.until("result")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            families = text_string_to_metric_families(page.read().decode())
        values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
        assert values["oxo_connections",] == 2
        assert values["oxo_games_total", "oxomium", "false", "resign"] == 1
        assert values["oxo_refusals_total", "unexpected"] == 1
        wait_until(lambda: "game_over" in server.log.read_text())
    entries = [json.loads(line) for line in server.log.read_text().splitlines()]
    # Whether this warning comes depends on the host's limit.
    entries = [entry for entry in entries if entry["event"] != "few_open_files"]
    assert [entry["event"] for entry in entries][:4] == ["listening", "login", "login", "game_over"]
    assert entries[3].items() >= {"players": ["ann", "bob"], "level": "info"}.items()


def test_a_log_that_nobody_reads_stops_nothing(tmp_path):
    with serving(tmp_path, stderr=subprocess.PIPE) as server:
        for _ in range(250):
            peer = server.join("界" * 40)
            peer.send("quit")
            peer.until("quit")
            peer.close()
        server.process.terminate()
        assert server.process.wait() == 0
