"""`oxo play` without a server."""

import shlex
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import trio

from oxo_bots import HOUSE_BOTS
from oxo_cli.play.adviser import STRONGEST, advise
from oxo_cli.play.flags import DEFAULT_GAME, LEVEL_OPTION, LocalFlags, PlayFlags
from oxo_cli.play.host import Host, Terms
from oxo_clients.terminal.play.run import run_session
from oxo_clients.terminal.play.session import Wishes
from oxo_engine import Game, GameRecord, InputError, Limit, get_game, read_boards
from oxo_protocol import Seek
from oxo_protocol.text import name_key, numbered_name
from oxo_server.events.bot_spec import parse_bot, program_of
from oxo_server.events.entrants import resolve_entrants
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.model.event import Entrant
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.seeds import checked_seed
from oxo_server.serve.house_bots import MOVETIME_MS, SEEDED_NODES
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import DEFAULT_PATH, Database


async def play_locally(wishes: Wishes, flags: PlayFlags, local: LocalFlags) -> None:
    boards = read_boards(local.boards) if local.boards else None
    game = get_game(flags.game or DEFAULT_GAME, boards=boards)
    if boards and game.layout is None:
        raise InputError("--boards is for OXO; add, say, --game oxo-a")
    limit = None if flags.tc is None else Limit.from_tc(flags.tc)
    seed = None if flags.seed is None else checked_seed(flags.seed)
    name, path = wishes.identity.name, local.db or DEFAULT_PATH

    # One bot to play, and one to advise.
    async with open_pool(DEFAULT_TIMEOUT_S, max_idle=2) as pool:
        opponent = await _enrol_opponent(game, flags, local, pool)
        if name_key(opponent.name) == name_key(name):
            opponent = msgspec.structs.replace(opponent, name=numbered_name(name, 2))
        terms = Terms(
            game=game, opponent=opponent, limit=limit, seat=flags.seat, seed=seed, level=flags.level
        )
        wishes = replace(wishes, request=Seek(game.name, opponent.name))
        with closing(Database(path, create=True)) as database:
            async with trio.open_nursery() as nursery:
                host = Host(name, terms, nursery, pool, AsyncDatabase(database))
                await run_session(wishes, host.receive, host.messages, partial(advise, pool))
                nursery.cancel_scope.cancel()
    if host.stored:
        _point_to(host.stored[-1], path)


async def _enrol_opponent(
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
    settings = (
        {"movetime": str(MOVETIME_MS)} if flags.seed is None else {"nodes": str(SEEDED_NODES)}
    )
    if local.movetime is not None:
        settings = {"movetime": str(local.movetime)}
    settings = settings | {"tc": flags.tc or "none"}
    (entrant,) = await resolve_entrants([spec], local.set or [], settings, [game.name], pool)
    return entrant


def _point_to(record: GameRecord, path: Path) -> None:
    for line in record.stderr or ():
        print(f"  | {line}")
    where = [] if path == DEFAULT_PATH else ["--db", str(path)]
    print(f"To go through it: {shlex.join(['oxo', 'show', record.game_id, *where])}")
