"""`oxo connect`."""

from pathlib import Path
from typing import Annotated

import trio
from cyclopts import Parameter
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_cli.relay import Relay
from oxo_cli.signals import until_signal
from oxo_cli.values import MAX_COUNT, MAX_TIMEOUT_S, within
from oxo_clients.dialling import Line, read_token
from oxo_clients.visit import LostError, Visit, VisitError
from oxo_engine import InputError, get_game
from oxo_protocol import ProtocolError
from oxo_protocol import messages as oxi
from oxo_server.errors import JobError
from oxo_server.events.bot_spec import BotSpec, checked_label, parse_bot
from oxo_server.events.entrants import resolve_entrants
from oxo_server.launch.pool import open_pool
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S


def connect(
    address: str,
    bot: str,
    /,
    *,
    name: str | None = None,
    ladder: str | None = None,
    token_file: Path | None = None,
    tls: bool = False,
    ca_file: Path | None = None,
    seek: str | None = None,
    opponent: str | None = None,
    tc: str | None = None,
    games: int | None = None,
    set: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    timeout: float = DEFAULT_TIMEOUT_S,
) -> None:
    """Put a bot on a server. Without --seek or --ladder it waits, and accepts every challenge.

    Parameters
    ----------
    address
        The server, as HOST:PORT.
    bot
        A house bot, cmd:COMMAND or codingame:COMMAND. LABEL=BOT names it.
    name
        The name to go by.
    ladder
        Play rated games of this kind, and reconnect whenever the connection is lost.
    token_file
        A file with the token of the bot's name.
    tls
        The server speaks TLS.
    ca_file
        Use TLS, and trust this PEM certificate in place of the system's authorities.
    seek
        Keep seeking games of this kind.
    opponent
        Whom to seek.
    tc
        The clock to seek, as SECONDS+INCREMENT.
    games
        Leave after this many games.
    set
        LABEL.KEY=VALUE: an option of the bot's, or its dir or memory.
    timeout
        The seconds that the bot has for `id` and `readyok`.
    """
    line = Line(address, tls=tls, ca_file=ca_file)
    spec = parse_bot(bot, HOUSE_BOTS)
    if spec.program.kind == "remote":
        raise InputError("a remote: bot connects by itself; give a house bot, cmd: or codingame:")
    if name is not None:
        spec.name, spec.labelled = checked_label(name), True
    if seek is None and (opponent or tc):
        raise InputError("--opponent and --tc need --seek GAME")
    if games is not None:
        within("games", games, 1, MAX_COUNT)
    if ladder is not None and (seek is not None or token_file is None):
        raise InputError("--ladder needs --token-file, and goes without --seek")
    wish: oxi.Seek | oxi.Ladder | None = None
    if seek is not None:
        wish = oxi.Seek(get_game(seek).name, opponent, tc=tc)
    elif ladder is not None:
        wish = oxi.Ladder(get_game(ladder).name)
    token = None if token_file is None else read_token(token_file)
    timeout_s = within("timeout", timeout, 0.001, MAX_TIMEOUT_S)
    trio.run(_connect, line, spec, set or [], token, wish, games, timeout_s)


async def _connect(
    line: Line,
    spec: BotSpec,
    assignments: list[str],
    token: str | None,
    wish: oxi.Seek | oxi.Ladder | None,
    games: int | None,
    timeout_s: float,
) -> None:
    async with until_signal(), open_pool(timeout_s, max_idle=1) as pool:
        (entrant,) = await resolve_entrants(
            [spec], assignments, {}, [wish.game] if wish else [], pool
        )
        relay = Relay(pool, entrant.program, entrant.name)
        visit = Visit(
            replace(await pool.identify(entrant.program), name=entrant.name, token=token),
            seek=wish,
            games=games,
            report=lambda text: print(text, flush=True),
            keep_name=spec.labelled,
        )
        try:
            while not visit.finished:
                # A game from a seek starts without `isready`, so get ready before anyone waits.
                await relay.get_ready()
                try:
                    await relay.visit(line, visit)
                except LostError as error:
                    await trio.sleep(visit.pause_after(error))
        except (VisitError, ProtocolError) as error:
            raise JobError(str(error)) from None
