"""`oxo serve`: reading its flags, running the server, and acting on signals."""

import signal
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import trio
from cyclopts import Parameter

from oxo_bots import HOUSE_BOTS
from oxo_cli.process import allow_open_files
from oxo_cli.serve_config import read_settings
from oxo_engine import InputError
from oxo_protocol.address import is_loopback, parse_address
from oxo_protocol.text import printable
from oxo_server.monitoring.logs import log, logging_to_stderr
from oxo_server.monitoring.metrics import serving_metrics
from oxo_server.serve.garbage_collection import collect_garbage
from oxo_server.serve.server import Server, ServerConfig, load_config, open_server
from oxo_server.serve.settings import Settings
from oxo_server.serve.web_process import WebProcess
from oxo_server.transport.listening import listening

_FILES_PER_BOT = 5  # A bot has three pipes, a copy of one, and a handle on its process.
_OWN_FILES = 100  # These cover the database, the helper processes and the idle bots.


def serve(
    *,
    config: Path | None = None,
    host: str | None = None,
    port: int | None = None,
    web_port: int | None = None,
    web: Annotated[bool | None, Parameter(negative="--no-web")] = None,
    public: bool = False,
    db: Path | None = None,
    tc: str | None = None,
    margin: int | None = None,
    timeout: float | None = None,
    grace: float | None = None,
    drain: float | None = None,
    boards: Path | None = None,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    metrics: str | None = None,
) -> None:
    """Run the server. SIGTERM lets the games in play end first; Ctrl-C aborts them.

    Parameters
    ----------
    config
        A TOML file of settings, with the ladder's and the limits. Flags overrule it.
    host
        The address to listen on. Default: 127.0.0.1.
    port
        The port, or 0 for any free one. Default: 7878.
    web_port
        The web page's port. Default: 8078, or any free one if that is taken or --port is 0.
    web
        Whether to serve the web page. It is served by default.
    public
        Allow addresses other than loopback, and any host name for the web page.
    db
        The database. Default: oxo.db.
    tc
        The clock, as SECONDS+INCREMENT, for a seek that names none. Default: 600+5.
    margin
        By how many ms a move may overrun. Default: 100.
    timeout
        The seconds that a client has to say `id`, and to accept a challenge. Default: 60.
    grace
        The seconds in which a registered client may come back to its game. Default: 30.
    drain
        The seconds that games have to end after SIGTERM. Default: 30.
    boards
        A file of your own OXO boards.
    tls_cert
        Speak only TLS, with this PEM certificate chain. SIGHUP reads it again.
    tls_key
        Its key, if that is in another file.
    metrics
        Serve Prometheus metrics at this HOST:PORT.
    """
    flags = {key: value for key, value in locals().items() if key not in ("config", "public")}
    settings = read_settings(config, flags)
    hosts = [settings.host, *(parse_address(settings.metrics)[:1] if settings.metrics else ())]
    for exposed in (host for host in hosts if not is_loopback(host)):
        if not public:
            raise InputError(
                f"'{printable(exposed)}' is open to a network; add --public to allow it"
            )
    server_config = load_config(settings, HOUSE_BOTS)
    with logging_to_stderr(settings.log_level, settings.log_format):
        if not is_loopback(settings.host) and not settings.tls_cert:
            log.warning("no_tls", advice="tokens cross the network in the clear; set tls_cert")
        _check_open_files(settings)
        trio.run(_serve, server_config, public)


def _check_open_files(settings: Settings) -> None:
    bots = settings.limits.house_processes + settings.ladder.anchor_processes
    needed = settings.limits.connections + _FILES_PER_BOT * bots + _OWN_FILES
    if (allowed := allow_open_files(needed)) < needed:
        advice = "raise the system's limit on open files, or lower limits.connections"
        log.warning("few_open_files", allowed=allowed, needed=needed, advice=advice)


async def _serve(config: ServerConfig, public: bool) -> None:
    settings = config.settings
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    with trio.open_signal_receiver(*signals) as received, ExitStack() as extras:
        async with (
            open_server(config) as server,
            listening(settings.host, settings.port, server.connections.admit) as address,
            trio.open_nursery() as nursery,
        ):
            nursery.start_soon(collect_garbage, server.connections.clients)
            lines = [f"listening on {address}"]
            web_process = WebProcess(settings, public=public) if settings.web else None
            if web_process:
                extras.enter_context(web_process.listener)
                nursery.start_soon(
                    web_process.run, server.connections, int(address.rpartition(":")[2])
                )
                lines.append(f"web on {web_process.url}")
            if settings.metrics:
                url = extras.enter_context(serving_metrics(*parse_address(settings.metrics)))
                lines.append(f"metrics on {url}")
            print(*lines, sep="\n", flush=True)
            log.info("listening", address=address, tls=bool(settings.tls_cert))
            await _wait_for_stop(received, server, web_process)
            await server.shut_down()
            nursery.cancel_scope.cancel()


async def _wait_for_stop(
    signals: AsyncIterator[int], server: Server, web_process: WebProcess | None
) -> None:
    async def drain() -> None:
        await server.drain()
        nursery.cancel_scope.cancel()

    async def stop_on_failure() -> None:
        await server.failed.wait()
        nursery.cancel_scope.cancel()

    is_draining = False
    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop_on_failure)
        async for number in signals:
            if number == signal.SIGHUP:
                await _reload_certificate(server, web_process)
            elif number == signal.SIGTERM and not is_draining:
                is_draining = True
                nursery.start_soon(drain)
            else:
                nursery.cancel_scope.cancel()


async def _reload_certificate(server: Server, web_process: WebProcess | None) -> None:
    try:
        server.reload_certificate()
    except InputError as error:
        log.error("certificate_kept", cause=str(error))
        return
    if web_process:
        await web_process.reload_certificate()
    log.info("reloaded")
