"""`oxo play HOST:PORT`: connecting the terminal client to a server."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

import msgspec
import trio

from oxo_cli.play.flags import DEFAULT_LEVELS, LEVEL_OPTION, PlayFlags, ServerFlags, given
from oxo_cli.play.hints import get_hint
from oxo_cli.values import DEFAULT_GAME
from oxo_clients.bot_session import SessionError, connection_lost
from oxo_clients.connecting import CONNECT_TIMEOUT_S, Connector, read_token
from oxo_clients.terminal.play.run import run_session
from oxo_clients.terminal.play.session import SessionConfig
from oxo_engine import InputError, Limit, get_game
from oxo_protocol import ProtocolError, Seek, ServerMessage, Watch, decode_server_message, encode
from oxo_server.launch.pool import open_pool
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.seeds import checked_seed
from oxo_server.transport.connecting import open_link
from oxo_server.transport.link import Link


async def play_on_server(
    address: str, session_config: SessionConfig, flags: PlayFlags, server: ServerFlags
) -> None:
    connector = Connector(address, tls=bool(server.tls), ca_file=server.ca_file)
    token = None if server.token_file is None else read_token(server.token_file)
    identity = msgspec.structs.replace(session_config.identity, token=token)
    session_config = replace(
        session_config,
        identity=identity,
        request=_request(flags, server),
        default_levels=DEFAULT_LEVELS,
    )
    connection = await trio.to_thread.run_sync(connector.connect_tcp, abandon_on_cancel=True)
    async with (
        open_link(connection, connector.tls, connector.host) as (link, lines),
        open_pool(DEFAULT_TIMEOUT_S, max_idle=1) as pool,
        aclosing(_messages(await _greeting(connector, link, lines), lines)) as messages,
    ):
        await run_session(
            session_config,
            lambda message: link.send(encode(message)),
            messages,
            partial(get_hint, pool),
            lambda: link.failure,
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
    connector: Connector, link: Link, lines: trio.MemoryReceiveChannel[bytes | None]
) -> bytes | None:
    with trio.move_on_after(CONNECT_TIMEOUT_S):
        try:
            return await lines.receive()
        except trio.EndOfChannel:
            lost = connection_lost()
            raise connector.connect_error(link.failure) if link.failure else lost from None
    raise connector.no_greeting_error()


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
        raise SessionError(f"the server does not speak OXI: {error}") from None
