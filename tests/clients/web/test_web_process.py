"""The web process: nothing that a browser sends can harm a game. These tests need no browser."""

import json
import signal
import socket
import ssl
import sys
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPSConnection

import psutil
import pytest
import trustme
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.commands import PATIENCE_S, is_alive, wait_until
from tests.server.test_isolation import play_together
from tests.wire import serving


def get(server, path, source=None, **headers):
    options = {"timeout": PATIENCE_S, "source_address": source and (source, 0)}
    with closing(HTTPConnection("127.0.0.1", server.web_port, **options)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def open_socket(server, **options):
    options.setdefault("origin", server.url.rstrip("/"))
    return connect(
        f"ws://127.0.0.1:{server.web_port}/ws", proxy=None, open_timeout=PATIENCE_S, **options
    )


def until(browser, kind):
    while (message := json.loads(browser.recv(PATIENCE_S)))["type"] != kind:
        pass
    return message


def web_process(server):
    children = psutil.Process(server.process.pid).children()
    return next((child for child in children if "oxo_clients.web" in child.cmdline()), None)


def test_the_policy_the_origin_and_the_host(shared_server):
    server = shared_server
    assert "default-src 'self'" in get(server, "/").headers["Content-Security-Policy"]
    assert get(server, "/", Host="example.test").status == 400
    assert get(server, "/static/../app.py").status == 404
    assert get(server, "/api/standings?game=oxomium&offset=-1").status == 400
    assert get(server, "/api/resign").status == 404
    for origin in ("http://example.test", "null", None):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(server, origin=origin)
    with open_socket(server) as browser:
        browser.send('{"type":"seek","game":"oxomium"}')
        assert until(browser, "error")["code"] == "unexpected"


def test_bad_requests_leave_the_page_and_the_games_alone(shared_server):
    server = shared_server
    peers = server.pair()
    upgrade = (
        b"GET /ws HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\nUpgrade: websocket\r\n"
        b"Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
    )
    get(server, "/")
    process = web_process(server)
    for request in (
        upgrade + b"\r\nx",
        upgrade + b"Sec-WebSocket-Protocol: \xff\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: h2c\r\nHTTP2-Settings: !\r\n\r\n",
        b"GET /api/record?game_id=%00%ff HTTP/1.1\r\nHost: [\r\n\r\n",
        b"\0" * 200_000,
    ):
        with socket.create_connection(("127.0.0.1", server.web_port)) as raw, suppress(OSError):
            raw.sendall(request)
            raw.shutdown(socket.SHUT_WR)
            raw.recv(1000)
    with open_socket(server) as browser:
        for line in ('{"type":"list","x":' + "[" * 30_000, b"\xff"):
            browser.send(line)
            assert until(browser, "error")["code"] == "malformed"
        browser.send("x" * 70_000)
        with pytest.raises(ConnectionClosed):
            browser.recv(PATIENCE_S)
    assert json.loads(get(server, "/api/list").body)["clients"] == ["ann", "bob"]
    assert web_process(server) == process
    assert play_together(*peers)["reason"] in ("line", "exhausted")


def test_the_web_process_may_die_and_does_not_outlive_the_server(server):
    identity = json.dumps({"type": "id", "name": "ann", "resume": "my secret"})
    with open_socket(server) as browser:
        browser.send(identity)
        browser.send('{"type":"seek","game":"oxomium","opponent":"random"}')
        game = until(browser, "newgame")
        web_process(server).kill()
    for secret in (None, "another"):
        assert server.connect().ask("id", name="ann", resume=secret)["code"] == "name_taken"
    with open_socket(server) as browser:
        browser.send(identity)
        assert until(browser, "newgame") == game
        process = web_process(server)
        server.process.kill()
        assert wait_until(lambda: not is_alive(process.pid))


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")
def test_the_servers_limits_hold_for_each_browser(tmp_path):
    config = '[limits]\nconnections_per_address = 2\ntrusted = ["127.0.0.1"]\nlines_per_second = 50'
    with serving(tmp_path, config=config) as server, ExitStack() as held:
        # Its connections by TCP and by the page count together.
        assert all(server.connect(source="127.0.0.2").hears_nothing() for _ in range(2))
        assert b"at most 2" in get(server, "/api/list", "127.0.0.2").body
        assert get(server, "/api/list", "127.0.0.3").status == 200
        assert get(server, "/api/list", **{"X-Forwarded-For": "127.0.0.2"}).status == 429

        address = ("127.0.0.1", server.web_port)
        silent = [
            held.enter_context(socket.create_connection(address, PATIENCE_S, ("127.0.0.4", 0)))
            for _ in range(3)
        ]
        assert b"429" in silent[-1].recv(100)
        with open_socket(server) as browser:
            browser.send("\n" * 300)
            assert "at most 50 lines" in until(browser, "error")["message"]


def test_the_page_shares_the_servers_certificate(tmp_path):
    def renew():
        authority, context = trustme.CA(), ssl.create_default_context()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(file)
        authority.configure_trust(context)
        return context

    def is_trusted_by(context):
        connection = HTTPSConnection("127.0.0.1", server.web_port, context=context)
        with closing(connection), suppress(ssl.SSLCertVerificationError):
            connection.request("GET", "/api/server")
            return json.load(connection.getresponse())["tls"]
        return False

    file = tmp_path / "server.pem"
    old = renew()
    with serving(tmp_path, "--tls-cert", file) as server:
        assert server.url.startswith("https://")
        assert is_trusted_by(old)
        old.maximum_version = ssl.TLSVersion.TLSv1_2
        assert is_trusted_by(old)
        new = renew()
        server.process.send_signal(signal.SIGHUP)
        assert wait_until(lambda: is_trusted_by(new))


def test_a_server_may_go_without(tmp_path):
    with serving(tmp_path, "--no-web") as server:
        server.process.terminate()
        assert server.process.stdout.read() == ""
