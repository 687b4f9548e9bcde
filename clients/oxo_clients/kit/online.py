"""Running a kit bot on a server."""

import argparse
import select
import sys
import time

from msgspec.structs import replace

from oxo_clients.dialling import CONNECT_TIMEOUT_S, Line, read_token
from oxo_clients.kit.bot import Bot
from oxo_clients.kit.player import Player
from oxo_clients.kit.wire import Wire
from oxo_clients.visit import LostError, Visit, VisitError
from oxo_engine import InputError
from oxo_protocol import Id, Ladder, Seek


def play_on_server(bot: Bot, identity: Id, arguments: argparse.Namespace) -> None:
    try:
        line = Line(arguments.connect, tls=arguments.tls, ca_file=arguments.ca_file)
        seek = arguments.seek and Seek(arguments.seek, arguments.opponent, tc=arguments.tc)
        visit = Visit(
            replace(identity, token=arguments.token_file and read_token(arguments.token_file)),
            seek=Ladder(arguments.ladder) if arguments.ladder else seek,
            games=arguments.games,
            report=lambda text: print(text, flush=True),
            keep_name=arguments.name is not None,
        )
        # A game from a seek starts without `isready`, so get ready before anyone is waiting.
        bot.prepare(lambda text: print(text, file=sys.stderr, flush=True))
        while not visit.finished:
            try:
                _stay(bot, line, visit)
            except LostError as error:
                time.sleep(visit.pause_after(error))
    except (InputError, VisitError) as error:
        sys.exit(str(error))


def _stay(bot: Bot, line: Line, visit: Visit) -> None:
    with line.connect() as connection:
        if not select.select([connection], [], [], CONNECT_TIMEOUT_S)[0]:
            raise line.silence()
        wire = Wire.over_tcp(connection)
        player = Player(bot, wire, prepared=True)
        while not visit.finished:
            message = wire.receive()
            for reply in visit.replies_to(message):
                wire.send(reply)
            player.handle(message)
