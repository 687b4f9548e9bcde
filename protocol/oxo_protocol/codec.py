"""Messages as JSON lines. Whatever bytes go in, a message or a ProtocolError comes out."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar, get_args

import msgspec

from oxo_protocol.errors import ProtocolError
from oxo_protocol.framing import MAX_LINE_BYTES
from oxo_protocol.messages import ClientMessage, ServerMessage, type_of
from oxo_protocol.text import printable

MAX_DEPTH = 32  # Real messages nest four deep; msgspec recurses, and overflows near 1,000.

CLIENT_TYPES = tuple(type_of(kind) for kind in get_args(ClientMessage))
SERVER_TYPES = tuple(type_of(kind) for kind in get_args(ServerMessage))

_Decoded = TypeVar("_Decoded")
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")


class _Tagged(msgspec.Struct):
    type: str


_encode = msgspec.json.Encoder().encode
encode_all: Callable[[Iterable[ClientMessage | ServerMessage]], bytes]
encode_all = msgspec.json.Encoder().encode_lines
_from_client: msgspec.json.Decoder[ClientMessage] = msgspec.json.Decoder(ClientMessage)
_from_server: msgspec.json.Decoder[ServerMessage] = msgspec.json.Decoder(ServerMessage)


def encode(message: ClientMessage | ServerMessage) -> bytes:
    """The message's line, with its newline."""
    return _encode(message) + b"\n"


def decode_client_message(line: bytes | None) -> ClientMessage:
    """Read a line from `LineSplitter`, where None stands for one that was too long."""
    return _decode(line, _from_client, CLIENT_TYPES)


def decode_server_message(line: bytes | None) -> ServerMessage | None:
    """As `decode_client_message`, but None for a type that a later server added."""
    try:
        return _decode(line, _from_server, SERVER_TYPES)
    except ProtocolError as error:
        if error.request is None or error.request in SERVER_TYPES:
            raise
        return None


def line_too_long() -> ProtocolError:
    return ProtocolError("limit", f"a line may hold at most {MAX_LINE_BYTES} bytes")


def _decode(
    line: bytes | None, decoder: msgspec.json.Decoder[_Decoded], types: tuple[str, ...]
) -> _Decoded:
    if line is None:
        raise line_too_long()
    if len(line) > 2 * MAX_DEPTH and _nests_too_deep(line):
        raise ProtocolError("malformed", f"brackets may nest at most {MAX_DEPTH} deep")
    try:
        return decoder.decode(line)
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = printable(str(error))
    try:
        kind = msgspec.json.decode(line, type=_Tagged).type
    except (msgspec.DecodeError, UnicodeError):
        expected = 'expected one JSON object in UTF-8 with a "type"'
        raise ProtocolError("malformed", f"{expected}: {cause}") from None
    if kind in types:
        raise ProtocolError("malformed", f"bad {kind}: {cause}", kind)
    kind = printable(kind, 32)
    raise ProtocolError("malformed", f"unknown type '{kind}'; send: {', '.join(types)}", kind)


def _nests_too_deep(line: bytes) -> bool:
    if line.count(b"[") + line.count(b"{") <= MAX_DEPTH:
        return False
    outside_strings = b"".join(_ESCAPE.sub(b"", line).split(b'"')[::2])
    depth = 0
    for bracket in outside_strings.translate(None, _NOT_BRACKETS):
        depth += 1 if bracket in b"[{" else -1
        if depth > MAX_DEPTH:
            return True
        if depth <= 0:
            break  # The decoder stops at the end of the first value too.
    return False
