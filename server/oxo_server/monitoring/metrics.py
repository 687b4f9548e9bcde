"""Prometheus metrics. No label holds a client's text, so the number of series is bounded."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram, start_http_server

from oxo_protocol.address import format_address
from oxo_server.transport.listening import cannot_listen

CONNECTIONS = Gauge("oxo_connections", "Open connections")
GAMES_IN_PLAY = Gauge("oxo_games_in_play", "Games being played")
LADDER_CLIENTS = Gauge("oxo_ladder_clients", "Clients on a ladder", ["game"])
GAMES = Counter("oxo_games", "Stored games", ["game", "rated", "reason"])
REFUSALS = Counter("oxo_refusals", "Errors sent to clients, but for illegal moves", ["code"])
STORAGE_FAILURES = Counter("oxo_storage_failures", "Games that could not be stored")
STORE_SECONDS = Histogram("oxo_store_seconds", "From a game's end until it is on the disk")


@contextmanager
def serving_metrics(host: str, port: int) -> Iterator[str]:
    """Serve the metrics over HTTP during the block, and yield their URL."""
    try:
        server, _ = start_http_server(port, host)
    except (OSError, UnicodeError) as error:
        raise cannot_listen(host, port, error) from None
    try:
        yield f"http://{format_address(host, server.server_port)}/metrics"
    finally:
        server.shutdown()
        server.server_close()
