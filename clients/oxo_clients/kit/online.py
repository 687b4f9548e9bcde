"""Running a kit bot on a server. Only `--connect` imports this, since `ssl` is slow to load."""

import argparse
import select
import sys
import time
from socket import socket

from msgspec.structs import replace

from oxo_clients.bot_session import BotSession, ConnectionLostError, SessionError
from oxo_clients.challenge_policy import ChallengePolicy
from oxo_clients.connecting import CONNECT_TIMEOUT_S, Connector, read_token
from oxo_clients.kit.bot import Bot, say_on_stderr
from oxo_clients.kit.driver import BotDriver, Connection
from oxo_engine import InputError
from oxo_protocol import Id, IsReady, Ladder, Quit, Resign, Seek

_FAREWELL_S = 2.0  # After a crash, we wait this long for the server to close the connection.


def play_on_server(bot: Bot, identity: Id, arguments: argparse.Namespace) -> None:
    """Play until the session is over. If it fails, exit with the reason."""
    try:
        connector = Connector(arguments.connect, tls=arguments.tls, ca_file=arguments.ca_file)
        seek = arguments.seek and Seek(arguments.seek, arguments.opponent, tc=arguments.tc)
        session = BotSession(
            replace(identity, token=arguments.token_file and read_token(arguments.token_file)),
            seek=Ladder(arguments.ladder) if arguments.ladder else seek,
            games=arguments.games,
            notify=lambda text: print(text, flush=True),
            keep_name=arguments.name is not None,
            policy=ChallengePolicy(arguments.accept_game or (), arguments.max_tc),
        )
        # A game from a seek starts without `isready`, so get ready before anyone is waiting.
        bot.prepare(say_on_stderr)
    except InputError as error:
        sys.exit(str(error))
    # From here on an InputError is a bug in the bot, such as an illegal `play`, with a traceback.
    try:
        while not session.finished:
            try:
                _play_one_connection(bot, connector, session)
            except ConnectionLostError as error:
                time.sleep(session.retry_delay(error))
    except SessionError as error:
        sys.exit(str(error))


def _play_one_connection(bot: Bot, connector: Connector, session: BotSession) -> None:
    with connector.connect() as stream:
        if not select.select([stream], [], [], CONNECT_TIMEOUT_S)[0]:
            raise connector.no_greeting_error()
        connection = Connection.over_tcp(stream)
        driver = BotDriver(bot, connection, prepared=True)
        while not session.finished:
            message = connection.receive()
            for reply in session.replies_to(message):
                connection.send(reply)
            if isinstance(message, IsReady) and not session.should_answer_ping():
                continue
            try:
                driver.handle(message)
            except (Exception, SystemExit) as error:
                _report_crash(stream, connection, error)
                raise


def _report_crash(stream: socket, connection: Connection, error: BaseException) -> None:
    """Resign and leave. Otherwise the server would keep the clock running for our return."""
    # The error's text may hold paths or keys, so only its kind is sent.
    detail = "exited" if isinstance(error, SystemExit) else f"raised {type(error).__name__}"
    cause = "memory" if isinstance(error, MemoryError) else "crash"
    connection.send(Resign(detail=detail, cause=cause))
    connection.send(Quit())
    # Closing with input unread resets the connection, which can discard what we have just sent.
    stream.settimeout(_FAREWELL_S)
    deadline = time.monotonic() + _FAREWELL_S
    while time.monotonic() < deadline and not isinstance(connection.receive(), Quit):
        pass
