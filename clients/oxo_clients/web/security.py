"""Protecting browsers that use the page: from other people's text, and from other sites."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from oxo_protocol.address import is_loopback

_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = [
    ("Content-Security-Policy", _POLICY),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-cache"),
]


def require_loopback_host(app: ASGIApp) -> ASGIApp:
    """Refuse any request whose `Host` is not a loopback name.

    This stops DNS rebinding, in which another site points its own name at 127.0.0.1 and so gets to
    act as this page.
    """

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            host = urlsplit(f"//{Headers(scope=scope).get('host', '')}").hostname or ""
        except ValueError:
            host = ""  # It is malformed, so it is refused below.
        if is_loopback(host):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = "Use localhost in the address, or start the server with --public."
            await PlainTextResponse(refusal, 400)(scope, receive, send)

    return checked
