"""`oxo play HOST:PORT`."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

import msgspec
import trio

from oxo_cli.play.adviser import advise
from oxo_cli.play.flags import DEFAULT_GAME, LEVEL_OPTION, PlayFlags, ServerFlags, given
from oxo_clients.dialling import CONNECT_TIMEOUT_S, Line, read_token
from oxo_clients.terminal.play.run import run_session
from oxo_clients.terminal.play.session import Wishes
from oxo_clients.visit import LostError, VisitError
from oxo_engine import InputError, Limit, get_game
from oxo_protocol import ProtocolError, Seek, ServerMessage, Watch, decode_server_message, encode
from oxo_server.launch.pool import open_pool
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.seeds import checked_seed
from oxo_server.transport.connecting import open_link
from oxo_server.transport.link import Link


async def play_on_server(
    address: str, wishes: Wishes, flags: PlayFlags, server: ServerFlags
) -> None:
    line = Line(address, tls=bool(server.tls), ca_file=server.ca_file)
    token = None if server.token_file is None else read_token(server.token_file)
    identity = msgspec.structs.replace(wishes.identity, token=token)
    wishes = replace(wishes, identity=identity, request=_request(flags, server))
    connection = await trio.to_thread.run_sync(line.connect_bare, abandon_on_cancel=True)
    async with (
        open_link(connection, line.tls, line.host) as (link, lines),
        open_pool(DEFAULT_TIMEOUT_S, max_idle=1) as pool,
        aclosing(_messages(await _greeting(line, link, lines), lines)) as messages,
    ):
        await run_session(
            wishes, lambda message: link.send(encode(message)), messages, partial(advise, pool)
        )


def _request(flags: PlayFlags, server: ServerFlags) -> Seek | Watch | None:
    for_a_seek = given(replace(flags, name=None, auto_strike=None))
    if server.watch is not None:
        if for_a_seek:
            raise InputError(f"{for_a_seek[0]} is for playing, so it does not go with --watch")
        return Watch(server.watch)
    if not for_a_seek:
        return None
    if flags.opponent is None and (flags.level is not None or flags.seed is not None):
        raise InputError("on a server, --level and --seed need a house bot as --opponent")
    return Seek(
        get_game(flags.game or DEFAULT_GAME).name,
        flags.opponent,
        flags.seat,
        None if flags.tc is None else Limit.from_tc(flags.tc).tc,
        None if flags.seed is None else checked_seed(flags.seed),
        None if flags.level is None else {LEVEL_OPTION: flags.level},
    )


async def _greeting(
    line: Line, link: Link, lines: trio.MemoryReceiveChannel[bytes | None]
) -> bytes | None:
    with trio.move_on_after(CONNECT_TIMEOUT_S):
        try:
            return await lines.receive()
        except trio.EndOfChannel:
            lost = LostError("the connection was lost")
            raise line.explain(link.failure) if link.failure else lost from None
    raise line.silence()


async def _messages(
    greeting: bytes | None, lines: AsyncIterable[bytes | None]
) -> AsyncGenerator[ServerMessage, None]:
    try:
        if message := decode_server_message(greeting):
            yield message
        async for text in lines:
            if message := decode_server_message(text):
                yield message
    except ProtocolError as error:
        raise VisitError(f"the server does not speak OXI: {error}") from None
