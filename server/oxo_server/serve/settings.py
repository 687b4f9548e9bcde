"""A server's settings. The fields are the keys of its TOML file, as in docs/server.md."""

from ipaddress import ip_network
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from oxo_engine import GAMES, Limit, get_game
from oxo_engine.clock import DEFAULT_MARGIN_MS
from oxo_protocol.address import DEFAULT_PORT, parse_address
from oxo_server.model.openings import MAX_PLIES
from oxo_server.monitoring.logs import Format, Level
from oxo_server.storage.database import DEFAULT_PATH

Seconds = Annotated[float, Meta(ge=0.001, le=86_400)]
SecondsOrZero = Annotated[float, Meta(ge=0, le=86_400)]
Amount = Annotated[int, Meta(ge=1, le=10**7)]
Port = Annotated[int, Meta(ge=0, le=65_535)]


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """The `[limits]` table: how much of the server its clients may take."""

    connections: Amount = 20_000
    connections_per_address: Amount = 100
    trusted: tuple[str, ...] = ("127.0.0.0/8", "::1")
    """Networks whose addresses have no limit of their own."""
    lines_per_second: Amount = 1000
    idle: Seconds = 3600
    backlog_kb: Annotated[int, Meta(ge=128, le=10**6)] = 1024
    watchers: Amount = 2000
    house_processes: Amount = 64
    searching_processes: Amount = 8
    """How many of the house bots may be of the kind that takes a core and a few hundred MB."""
    house_processes_per_address: Amount | None = None
    searching_processes_per_address: Amount | None = None
    """Each of these two defaults to a quarter of its total, rounded up."""
    review_processes: Annotated[int, Meta(ge=0, le=10**4)] = 1
    """How many of the searching house bots may review games at once."""
    versions: Amount = 500

    def __post_init__(self) -> None:
        for network in self.trusted:
            ip_network(network, strict=False)


class LadderSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The `[ladder]` table: how rated games are paired and played."""

    games: tuple[str, ...] = GAMES
    tc: str = "10+0.1"
    opening_plies: Annotated[int, Meta(ge=0, le=MAX_PLIES)] | None = None
    anchors: tuple[str, ...] = ("greedy", "random", "mcts:100", "mcts:1000", "mcts:10000")
    anchor_processes: Annotated[int, Meta(ge=2, le=10**4)] = 8
    wait: SecondsOrZero = 2
    heartbeat: Seconds = 15
    answer: Seconds = 30

    def __post_init__(self) -> None:
        Limit.from_tc(self.tc)
        for game in self.games:
            get_game(game)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The whole file. Durations are in seconds, apart from `margin`, which is in ms."""

    host: str = "127.0.0.1"
    port: Port = DEFAULT_PORT
    web: bool = True
    web_port: Port | None = None
    db: Path = DEFAULT_PATH
    boards: Path | None = None
    tc: str = "600+5"  # This is enough for a person who types the moves.
    margin: Annotated[int, Meta(ge=0, le=3_600_000)] = DEFAULT_MARGIN_MS
    timeout: Seconds = 60
    grace: SecondsOrZero = 30
    drain: SecondsOrZero = 30
    tls_cert: Path | None = None
    tls_key: Path | None = None
    metrics: str | None = None
    log_level: Level = "info"
    log_format: Format = "json"
    limits: Limits = Limits()
    ladder: LadderSettings = LadderSettings()

    def __post_init__(self) -> None:
        Limit.from_tc(self.tc)
        if self.metrics is not None:
            parse_address(self.metrics)
        if self.tls_key and not self.tls_cert:
            raise ValueError("a TLS key needs its certificate too")
