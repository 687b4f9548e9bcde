"""What `oxo analyse --bot` and `oxo suite` share: starting a bot, and reporting its answers."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from cyclopts import Group, Parameter
from msgspec.structs import asdict, replace

from oxo_bots import HOUSE_BOTS
from oxo_cli.search import notify
from oxo_cli.signals import until_signal
from oxo_cli.values import MAX_MARGIN_MS, MAX_TIMEOUT_S, within
from oxo_engine import Game, InputError, Position
from oxo_engine.clock import DEFAULT_MARGIN_MS
from oxo_engine.nested.grid import PLACES
from oxo_engine.notations import Notation, write_move
from oxo_protocol import Info
from oxo_protocol.queries import ResultWarning
from oxo_server.errors import JobError
from oxo_server.events.bot_spec import limit_from, parse_bot
from oxo_server.events.entrants import EntrantResolver
from oxo_server.launch.bot import GameContext
from oxo_server.launch.options import exceeds_nodes
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.launch.probe import Answer, Probe
from oxo_server.model.event import Entrant
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.seeds import checked_seed

_LIMITS = ("tc", "movetime", "nodes")
_MAX_NOTICES_REMEMBERED = 1000


@Parameter(name="*", group=Group("The bot", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class BotFlags:
    """How to run a bot that is asked about positions."""

    set: Annotated[list[str] | None, Parameter(json_list=False)] = None
    """KEY=VALUE: one of the bot's options, or its own tc, movetime, nodes, dir or memory."""
    seed: Annotated[str, Parameter(allow_leading_hyphen=True)] = "1"
    """Decides the bot's `Seed` in each position."""
    margin: int = 1000
    """By how many ms a move may overrun, before the bot is taken to hang."""
    timeout: float = DEFAULT_TIMEOUT_S
    """The seconds for `id`, `readyok` and a move with only a node limit."""


NO_BOT_FLAGS = BotFlags()


class ProbedBot(NamedTuple):
    """A bot that has started, and plays the game."""

    entrant: Entrant
    probe: Probe
    pool: BotPool


class BotChoice:
    """A BOT argument with its flags. Whatever is wrong with them is refused before it starts."""

    def __init__(
        self, bot: str, flags: BotFlags, movetime: int | None, nodes: int | None, default_ms: int
    ) -> None:
        self._flags = flags
        self._spec = parse_bot(bot, HOUSE_BOTS)
        if self._spec.program.kind == "remote":
            raise InputError("only a bot that can be launched can be given a position")
        checked_seed(flags.seed)
        within("margin", flags.margin, 0, MAX_MARGIN_MS)
        within("timeout", flags.timeout, 0.001, MAX_TIMEOUT_S)
        given = {"movetime": movetime, "nodes": nodes}
        self._shared = {key: str(value) for key, value in given.items() if value is not None}
        self._labelled = self._spec.set_own(flags.set or ())
        keys = (text.partition("=")[0].rpartition(".")[2] for text in flags.set or ())
        if not (self._shared or any(key.strip().lower() in _LIMITS for key in keys)):
            self._shared["movetime"] = str(default_ms)
        limit_from(self._shared)

    @asynccontextmanager
    async def started(self, game: Game, max_idle: int = 1) -> AsyncIterator[ProbedBot]:
        """Start the bot, or raise if it cannot get ready for this game."""
        flags, notify_once = self._flags, lru_cache(_MAX_NOTICES_REMEMBERED)(notify)
        async with until_signal(), open_pool(flags.timeout, max_idle) as pool:
            resolver = EntrantResolver([self._spec], self._shared, [game.name], pool, notify=notify)
            (entrant,) = await resolver.resolve(self._labelled)
            name, program = entrant.name, entrant.program

            def tell(text: str) -> None:
                notify_once(f"{name}: {text}")

            # A bot that never gets ready would otherwise take the whole timeout in each position.
            pool.release(await pool.acquire_ready(program, name, GameContext(tell)))
            probe = Probe(
                *(pool, program, name, entrant.limit),
                margin_ms=flags.margin,
                seed=flags.seed,
                notify=tell,
            )
            yield ProbedBot(entrant, probe, pool)
            return
        raise JobError("interrupted")


def describe_failure(name: str, answer: Answer) -> str:
    """Say why the bot gave no move, and show the end of its stderr."""
    assert answer.fault
    refusal = "cannot be given this position: it " if answer.fault.reason == "aborted" else ""
    return "\n  | ".join([f"{name} {refusal}{answer.fault.detail}", *answer.output])


def in_notation(info: Info, notation: Notation) -> Info:
    """Return the `info` with its line as a list. Words in it that are no moves stay as they are."""
    if info.pv is None:
        return info
    words = info.pv.split() if isinstance(info.pv, str) else info.pv
    return replace(info, pv=[write_move(w, notation) if w in PLACES else w for w in words])


def info_fields(info: Info) -> dict[str, Any]:
    """Return an `info` for JSON as a record has it, with unknown fields beside the known ones."""
    fields = {key: said for key, said in asdict(info).items() if said is not None}
    fields.pop("extra", None)
    return fields | (info.extra or {})


def limit_warnings(entrant: Entrant, answers: Sequence[Answer]) -> list[ResultWarning]:
    """Warn of answers for which the bot used more than its limit gave it."""
    name, limit, warnings = entrant.name, entrant.limit, []
    if entrant.program.kind == "codingame":
        message = f"{name} is a codingame: program, which is told no limit and keeps to its own"
        return [ResultWarning("limits", message)]
    if limit.movetime_ms:
        allowed_ms = limit.movetime_ms + limit.grace_ms + DEFAULT_MARGIN_MS
        if late := [each.time_ms for each in answers if each.time_ms and each.time_ms > allowed_ms]:
            message = (
                f"{name} took up to {max(late):.0f} ms of its {limit.movetime_ms}. In a match it"
                f" would have lost on time with {len(late):,} of its {len(answers):,} answers"
            )
            warnings.append(ResultWarning("limits", message))
    most = max((each.info.nodes or 0 for each in answers), default=0)
    if limit.nodes and exceeds_nodes(most, limit.nodes):
        message = f"{name} reported up to {most:,} nodes, and its limit was {limit.nodes:,}"
        warnings.append(ResultWarning("nodes", message))
    return warnings


def history_warnings(asked: Sequence[tuple[Position, Sequence[str]]]) -> list[ResultWarning]:
    """Warn if a position was sent without the moves that lead to it."""
    if all(moves or position == position.game.start() for position, moves in asked):
        return []
    message = (
        "a dice game's position string has no moves, so the bot got it only as `fen` and `state`."
        " If the bot keeps its own board from `since`, give it a move list instead"
    )
    return [ResultWarning("history", message)]
