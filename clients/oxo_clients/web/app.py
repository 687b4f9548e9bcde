"""The web page's routes: the page itself, the JSON API, downloads and the WebSocket."""

from pathlib import Path
from typing import TypeVar, get_args

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from oxo_clients.web.replays import fetch_record, replay_of, variation_of
from oxo_clients.web.upstream import RefusedError, Upstream, relay
from oxo_protocol import Error, List
from oxo_protocol.handover import WebSettings
from oxo_protocol.messages import type_of
from oxo_protocol.queries import Query
from oxo_protocol.reviews import GetEvaluation, ReviewQuery

_STATIC = Path(__file__).with_name("static")
_QUERIES = {type_of(kind): kind for kind in (*get_args(Query | ReviewQuery), List)}
_PAGES = "play live watch ladder bot events event games game rules connect".split()  # noqa: SIM905
_STATUS = {"unknown": 404, "malformed": 400, "illegal": 400, "unexpected": 409, "limit": 429}

_Question = TypeVar("_Question")


def make_app(upstream: Upstream, settings: WebSettings) -> Starlette:
    async def page(request: Request) -> Response:
        known = request.path_params["path"].partition("/")[0] in ("", *_PAGES)
        return FileResponse(_STATIC / "index.html", 200 if known else 404)

    async def server_info(_: Request) -> Response:
        return _json({"port": settings.oxi_port, "tls": bool(settings.tls_cert)})

    async def query(request: Request) -> Response:
        if (kind := _QUERIES.get(request.path_params["type"])) is None:
            raise RefusedError(Error("unknown", f"ask one of: {', '.join(_QUERIES)}"))
        return _json(await upstream.ask(_address(request), _question(request, kind)))

    async def replay(request: Request) -> Response:
        record = await fetch_record(upstream, _address(request), request.path_params["id"])
        own_seat = {"0": 0, "1": 1}.get(request.query_params.get("seat", ""))
        return _json(await run_in_threadpool(replay_of, record, own_seat))

    async def variation(request: Request) -> Response:
        question = _question(request, GetEvaluation)
        record = await fetch_record(upstream, _address(request), question.game_id)
        return _json(await run_in_threadpool(variation_of, record, question))

    async def download(request: Request) -> Response:
        record = await fetch_record(upstream, _address(request), request.path_params["id"])
        headers = {"Content-Disposition": f'attachment; filename="game-{record.game_id}.jsonl"'}
        return Response(record.to_json() + b"\n", headers=headers, media_type="application/jsonl")

    async def socket(browser: WebSocket) -> None:
        await relay(browser, upstream, _address(browser))

    return Starlette(
        routes=[
            Route("/api/server", server_info),
            Route("/api/replay/{id}", replay),
            Route("/api/variation", variation),
            Route("/api/{type}", query),
            Route("/download/{id}", download),
            WebSocketRoute("/ws", socket),
            Mount("/static", StaticFiles(directory=_STATIC)),
            Route("/{path:path}", page),
        ],
        exception_handlers={RefusedError: _error_response},
    )


def _question(request: Request, kind: type[_Question]) -> _Question:
    try:
        return msgspec.convert(dict(request.query_params), kind, strict=False)
    except msgspec.ValidationError as error:
        raise RefusedError(Error("malformed", f"bad question: {str(error)[:200]}")) from None


def _address(connection: HTTPConnection) -> str:
    return connection.client.host if connection.client else ""


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


async def _error_response(_: Request, refused: Exception) -> Response:
    assert isinstance(refused, RefusedError)
    return _json(refused.error, _STATUS.get(refused.error.code, 503))
