"""`oxo play` without a server: choosing the opponent, and joining the client to a `LocalServer`."""

import dataclasses
import shlex
from contextlib import closing
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_cli.play.flags import DEFAULT_LEVELS, LEVEL_OPTION, LocalFlags, PlayFlags
from oxo_cli.play.hints import STRONGEST, get_hint
from oxo_cli.play.local_server import LocalGameConfig, LocalServer
from oxo_cli.values import read_game
from oxo_clients.terminal.play.run import run_session
from oxo_clients.terminal.play.session import SessionConfig
from oxo_engine import Game, GameRecord, InputError, Limit
from oxo_protocol import Seek
from oxo_protocol.text import name_key, numbered_name
from oxo_server.events.bot_spec import parse_bot, program_of
from oxo_server.events.entrants import EntrantResolver
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.model.event import Entrant
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.seeds import checked_seed
from oxo_server.serve.house_bots import MOVETIME_MS, SEEDED_NODES
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import DEFAULT_PATH, Database


async def play_locally(session_config: SessionConfig, flags: PlayFlags, local: LocalFlags) -> None:
    game = read_game(flags.game, local.boards)
    limit = None if flags.tc is None else Limit.from_tc(flags.tc)
    seed = None if flags.seed is None else checked_seed(flags.seed)
    name, path = session_config.identity.name, local.db or DEFAULT_PATH

    # The pool keeps two bots: the opponent, and the one that gives hints.
    async with open_pool(DEFAULT_TIMEOUT_S, max_idle=2) as pool:
        opponent = await _resolve_opponent(game, flags, local, pool)
        if name_key(opponent.name) == name_key(name):
            opponent = replace(opponent, name=numbered_name(name, 2))
        config = LocalGameConfig(
            game=game,
            opponent=opponent,
            limit=limit,
            seat=flags.seat,
            seed=seed,
            shows_level=flags.level is not None or opponent.program.kind == "house",
        )
        with closing(Database(path, create=True)) as database:
            server = LocalServer(name, config, pool, AsyncDatabase(database))
            session_config = dataclasses.replace(
                session_config, request=Seek(game.name, opponent.name), take_back=server.take_back
            )
            async with trio.open_nursery() as nursery:
                nursery.start_soon(server.run)
                await run_session(
                    session_config, server.receive, server.messages, partial(get_hint, pool)
                )
                nursery.cancel_scope.cancel()
    if server.stored:
        _print_epilogue(server.stored[-1], path)


async def _resolve_opponent(
    game: Game, flags: PlayFlags, local: LocalFlags, pool: BotPool
) -> Entrant:
    spec = parse_bot(flags.opponent or STRONGEST, HOUSE_BOTS)
    if spec.program.kind == "remote":
        raise InputError("to play a remote: bot, put it on a server, and give that HOST:PORT")
    if flags.level is not None:
        identity = await pool.identify(program_of(spec, {}))
        if name_key(LEVEL_OPTION) not in (name_key(o.name) for o in identity.options or ()):
            bot = spec.name or spec.program
            raise InputError(f"--level sets a bot's option {LEVEL_OPTION}, and {bot} has none")
        spec.set(LEVEL_OPTION, str(flags.level))
    elif spec.program.kind == "house" and (level := DEFAULT_LEVELS.get(spec.program.words[0])):
        spec.set(LEVEL_OPTION, str(level))
    settings = (
        {"movetime": str(MOVETIME_MS)} if flags.seed is None else {"nodes": str(SEEDED_NODES)}
    )
    if local.movetime is not None:
        settings = {"movetime": str(local.movetime)}
    settings = settings | {"tc": flags.tc or "none"}
    (entrant,) = await EntrantResolver([spec], settings, [game.name], pool).resolve(local.set or [])
    return entrant


def _print_epilogue(record: GameRecord, path: Path) -> None:
    """Print the stderr of a bot that was at fault, and the command that replays the game."""
    for line in record.stderr or ():
        print(f"  | {line}")
    where = [] if path == DEFAULT_PATH else ["--db", str(path)]
    print(f"To go through it: {shlex.join(['oxo', 'show', record.game_id, *where])}")
