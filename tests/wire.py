"""A real server, and plain blocking clients of it."""

import json
import socket
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from urllib.parse import urlsplit

from oxo_server.storage.database import Database
from oxo_server.storage.names import register
from tests.commands import OXO, PATIENCE_S, running
from tests.forked import forked_oxo
from tests.tracebacks.plugin import check_stderr


class Peer:
    def __init__(self, address, tls=None, source=None):
        self.socket = socket.create_connection(address, PATIENCE_S, source and (source, 0))
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=address[0])
        self.lines = self.socket.makefile("rb")
        self.heard = []

    def close(self):
        self.lines.close()
        self.socket.close()

    def send(self, type, **fields):
        self.socket.sendall(json.dumps({"type": type, **fields}).encode() + b"\n")

    def type(self, text):
        self.socket.sendall(text.encode() + b"\r\n")

    def read(self):
        line = self.lines.readline()
        assert line, f"the connection closed after {self.heard[-3:]}"
        self.last_line = line.decode()
        self.heard.append(json.loads(line))
        return self.heard[-1]

    def expect(self, type, **fields):
        message = self.read()
        assert {"type": type, **fields}.items() <= message.items(), message
        return message

    def until(self, *types):
        while (message := self.read())["type"] not in types:
            pass
        return message

    def until_text(self, *texts):
        """For a peer that types: everything up to the line with one of these."""
        seen = ""
        while not any(text in seen for text in texts):
            line = self.lines.readline()
            assert line, f"the connection closed after {seen!r}"
            seen += line.decode()
        return seen

    def hears_nothing(self):
        self.send("isready")
        return self.read() == {"type": "readyok"}

    def ask(self, type, **fields):
        self.send(type, **fields)
        return self.until(type, "error")

    def ready_until(self, *types):
        """As `until`, answering pings on the way."""
        while (message := self.until("isready", *types))["type"] == "isready":
            self.send("readyok")
        return message

    def play_out(self, choose=min):
        while (message := self.ready_until("go", "result"))["type"] == "go":
            self.send("bestmove", id=message["id"], move=choose(message["legal"]))
        return message


class Server:
    def __init__(self, process, db, stack):
        self.process, self.db, self._stack = process, db, stack
        line = process.stdout.readline()
        assert line.startswith("listening on 127.0.0.1:"), line
        self.address = line.split()[-1]
        self.port = int(self.address.split(":")[1])
        self.log = db.with_suffix(".log")

    @cached_property
    def url(self):
        return self.extra_line("web on ")

    @property
    def web_port(self):
        return urlsplit(self.url).port

    def extra_line(self, start):
        """The rest of the line of its standard output that starts so."""
        line = next(line for line in self.process.stdout if line.startswith(start))
        return line.removeprefix(start).strip()

    def register(self, name):
        with closing(Database(self.db)) as database:
            return register(database, name)

    def connect(self, **options):
        peer = Peer(("127.0.0.1", self.port), **options)
        self._stack.callback(peer.close)
        peer.expect("oxi", protocol=1)
        return peer

    def join(self, name, **fields):
        peer = self.connect()
        peer.send("id", name=name, **fields)
        peer.expect("welcome", name=name)
        return peer

    def member(self, name, token=None, **fields):
        """A registered client."""
        token = token or self.register(name)
        peer = self.join(name, token=token, **fields)
        peer.token = token
        return peer

    def pair(self, game="oxomium", names=("ann", "bob"), **seek):
        """Two peers in a game, by seat. Each has read its `newgame`."""
        peers = [self.join(name) for name in names]
        for peer, opponent in zip(peers, (None, names[0]), strict=True):
            peer.send("seek", game=game, opponent=opponent, **seek)
            peer.expect("queued", game=game)
        for seat, peer in enumerate(peers):
            peer.game_id = peer.expect("newgame", seat=seat)["game_id"]
        return peers


@contextmanager
def serving(directory, *flags, config=None, port=0, **options):
    """Run a server during the block. `config` is the text of a TOML file.

    With `options` for `Popen`, it is started as a user would start it. Otherwise it is forked.
    """
    if config:
        (directory / "server.toml").write_text(config)
        flags = ("--config", directory / "server.toml", *flags)
    db, log = directory / "server.db", directory / "server.log"
    with ExitStack() as stack:
        log.touch()
        words = ["serve", "--port", port, "--db", db, *flags]
        process = stack.enter_context(
            running(*OXO, *words, **options) if options else forked_oxo(*words, log_path=log)
        )
        yield Server(process, db, stack)
    check_stderr(log.read_text())
