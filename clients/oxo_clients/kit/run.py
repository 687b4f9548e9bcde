"""The entry point of a kit bot: its command line, and playing on standard input and output."""

import argparse
import contextlib
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from oxo_clients.kit.bot import Bot, Turn
from oxo_clients.kit.driver import BotDriver, Connection, declared_options
from oxo_engine import Position
from oxo_protocol import PROTOCOL, Id, Oxi, Quit

Choose = Callable[[Position], str] | Callable[[Position, Turn], str]


def run_bot(
    bot: Choose | Bot,
    *,
    name: str | None = None,
    version: str | None = None,
    author: str | None = None,
    games: Sequence[str] | None = None,
    argv: Sequence[str] | None = None,
) -> None:
    """Run a bot as this program, until the referee or the server ends the session.

    It plays on standard input and output, where the bot's own `print` is sent to standard error.
    With `--connect HOST:PORT` among the arguments it plays on a server instead; `--help` lists the
    flags.

    `bot` is a function of the position, a function of the position and the `Turn`, or a `Bot`.
    `name` defaults to the script's name. `games` lists the games that the bot plays, and defaults
    to all of them. `argv` defaults to the program's arguments, of which any that the kit does not
    know are ignored.
    """
    arguments = _parse_arguments(argv)
    bot = bot if isinstance(bot, Bot) else _FunctionBot(bot)
    identity = Id(
        name=arguments.name or name or Path(sys.argv[0]).stem or "bot",
        version=version,
        author=author,
        protocol=PROTOCOL,
        games=None if games is None else list(games),
        options=declared_options(bot),
    )
    with contextlib.suppress(KeyboardInterrupt):
        if arguments.connect:
            # A launched bot starts sooner without this import.
            from oxo_clients.kit.online import play_on_server

            play_on_server(bot, identity, arguments)
        else:
            _play_on_stdio(bot, identity)


class _FunctionBot(Bot):
    """Adapts a plain function, which may or may not take the `Turn`."""

    def __init__(self, function: Callable[..., str]) -> None:
        self._function = function
        parameters = inspect.signature(function).parameters.values()
        required = [p for p in parameters if p.default is p.empty]
        self._takes_turn = len(required) > 1 or any(p.name == "turn" for p in parameters)

    def choose(self, position: Position, turn: Turn) -> str:
        return self._function(position, turn) if self._takes_turn else self._function(position)


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="An OXI bot. Without --connect it plays on standard input and output.",
        allow_abbrev=False,
    )
    parser.add_argument("--connect", metavar="HOST:PORT", help="play on this server")
    parser.add_argument("--name", help="go by this name")
    parser.add_argument("--seek", metavar="GAME", help="seek games, rather than await challenges")
    parser.add_argument("--opponent", metavar="NAME", help="whom to seek")
    parser.add_argument("--tc", metavar="SECONDS+INCREMENT", help="the clock to seek, or codingame")
    parser.add_argument(
        "--accept-game", action="append", metavar="GAME", help="decline challenges to other games"
    )
    parser.add_argument("--max-tc", metavar="SECONDS+INCREMENT", help="decline longer clocks")
    parser.add_argument("--games", type=int, metavar="N", help="leave after this many games")
    parser.add_argument("--ladder", metavar="GAME", help="play rated games; needs --token-file")
    parser.add_argument("--token-file", metavar="FILE", help="holds the name's token")
    parser.add_argument("--tls", action="store_true", help="the server speaks TLS")
    parser.add_argument("--ca-file", metavar="FILE", help="use TLS, and trust this authority")
    arguments = parser.parse_known_args(argv)[0]
    if (arguments.seek or arguments.ladder) and not arguments.connect:
        parser.error("--seek and --ladder need --connect")
    if arguments.ladder and (arguments.seek or not arguments.token_file):
        parser.error("--ladder needs --token-file, and goes without --seek")
    if arguments.connect and (arguments.opponent or arguments.tc) and not arguments.seek:
        parser.error("--opponent and --tc need --seek")
    if (arguments.accept_game or arguments.max_tc) and (arguments.seek or arguments.ladder):
        parser.error("--accept-game and --max-tc go without --seek and --ladder")
    if arguments.connect and arguments.games is not None and arguments.games < 1:
        parser.error("--games must be at least 1")
    return arguments


def _play_on_stdio(bot: Bot, identity: Id) -> None:
    connection = Connection.over_stdio()
    driver = BotDriver(bot, connection)
    while not isinstance(message := connection.receive(), Quit):
        if isinstance(message, Oxi):
            connection.send(identity)
        driver.handle(message)
