"""`oxo play HOST:PORT`."""

import math
from dataclasses import replace
from functools import partial

import trio

from oxo_clients.terminal.play.run import run_session
from oxo_clients.terminal.play.session import Wishes
from oxo_engine import InputError, Limit, get_game
from oxo_protocol import ProtocolError, Seek, ServerMessage, Watch, decode_server_message, encode
from oxo_server.cli.connect import _dial
from oxo_server.cli.play.adviser import advise
from oxo_server.cli.play.flags import DEFAULT_GAME, PlayFlags, ServerFlags, given
from oxo_server.cli.values import read_address
from oxo_server.errors import JobError
from oxo_server.launch.pool import open_pool
from oxo_server.referee.plan import DEFAULT_TIMEOUT_S
from oxo_server.seeds import checked_seed
from oxo_server.transport.link import Link


async def play_on_server(
    address: str, wishes: Wishes, flags: PlayFlags, server: ServerFlags
) -> None:
    host, port = read_address(address)
    wishes = replace(wishes, request=_request(flags, server))
    post, messages = trio.open_memory_channel[ServerMessage](math.inf)

    def pass_on(line: bytes | None) -> None:
        try:
            if message := decode_server_message(line):
                post.send_nowait(message)
        except ProtocolError as error:
            raise JobError(f"{address} does not speak OXI: {error}") from None

    async def listen() -> None:
        with post:
            await link.run(pass_on)

    async with (
        await _dial(host, port) as stream,
        open_pool(DEFAULT_TIMEOUT_S, most_idle=1) as pool,
        trio.open_nursery() as nursery,
    ):
        link = Link(stream.socket.fileno(), stream.socket.fileno())
        nursery.start_soon(listen)
        await run_session(wishes, lambda m: link.send(encode(m)), messages, partial(advise, pool))
        link.close()


def _request(flags: PlayFlags, server: ServerFlags) -> Seek | Watch | None:
    for_a_seek = given(replace(flags, name=None, auto_strike=None))
    if server.watch is not None:
        if for_a_seek:
            raise InputError(f"{for_a_seek[0]} is for playing, so it does not go with --watch")
        return Watch(server.watch)
    if not for_a_seek:
        return None
    if flags.level is not None:
        raise InputError("--level is for play without a server")
    return Seek(
        get_game(flags.game or DEFAULT_GAME).name,
        flags.opponent,
        flags.seat,
        None if flags.tc is None else Limit.from_tc(flags.tc).tc,
        None if flags.seed is None else checked_seed(flags.seed),
    )
