"""Converting between a byte stream and messages: splitting lines, and encoding each as JSON.

Whatever bytes a peer sends, memory stays bounded, and the result is a message or a ProtocolError.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, Union, get_args

import msgspec
from msgspec.structs import astuple

from oxo_protocol.errors import ProtocolError
from oxo_protocol.info import PlainInfo, salvage_info
from oxo_protocol.messages import ClientMessage, Info, ServerMessage, type_of
from oxo_protocol.text import printable

MAX_LINE_BYTES = 64 * 1024
"""The most that a line may hold, without its ending. The longest real message is under 16 KiB."""
BOM = b"\xef\xbb\xbf"
_OPENING_BRACE = ord("{")


class LineSplitter:
    """Splits a byte stream into lines. Use one for each connection, and `feed` it what arrives.

    Lines come without a BOM or surrounding white space, and blank ones are dropped. A line longer
    than `MAX_LINE_BYTES` is reported once, as None, as soon as it passes the limit, and the rest of
    it is skipped.
    """

    # Slots make a busy server faster. The first two keep what callers may do with any object.
    __slots__ = ("__dict__", "__weakref__", "_is_mid_line", "_partial", "_skipping")

    def __init__(self) -> None:
        self._partial = bytearray()
        self._skipping = self._is_mid_line = False

    def feed(self, data: bytes) -> list[bytes | None]:
        """Take the next bytes of the stream, and return the lines that they complete."""
        # The usual read is one whole message, which needs none of the checks below.
        is_one_line = 0 < data.find(b"\n") == len(data) - 1 <= MAX_LINE_BYTES
        if is_one_line and data[0] == _OPENING_BRACE and not self._is_mid_line:
            return [data.rstrip()]
        *complete, rest = data.split(b"\n")
        lines: list[bytes | None] = []
        for line in complete:
            if self._skipping:
                self._skipping = False
                continue
            if self._partial:
                line = bytes(self._partial) + line
                self._partial = bytearray()
            if len(line) - line.endswith(b"\r") > MAX_LINE_BYTES:
                lines.append(None)
            elif line := line.removeprefix(BOM).strip():
                lines.append(line)
        if rest and not self._skipping:
            self._partial += rest
            if len(self._partial) - self._partial.endswith(b"\r") > MAX_LINE_BYTES:
                self._partial = bytearray()
                self._skipping = True
                lines.append(None)
        self._is_mid_line = bool(self._partial) or self._skipping
        return lines

    def finish(self) -> list[bytes | None]:
        """Call this at the end of the stream. It returns the last line, if that had no newline."""
        return self.feed(b"\n")


MAX_DEPTH = 32  # Real messages nest four deep. msgspec's stack overflows at about 1,000.

CLIENT_TYPES = tuple(type_of(kind) for kind in get_args(ClientMessage))
SERVER_TYPES = tuple(type_of(kind) for kind in get_args(ServerMessage))

_HUGE_INTEGER = re.compile(r"(?<![0-9])[0-9]{4000,}")  # Python refuses to read much longer ones.
_INFO_STARTS = (b'{"type":"info",', b'{"type": "info",')
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")


class _Tagged(msgspec.Struct):
    type: str


_encode = msgspec.json.Encoder().encode
encode_all: Callable[[Iterable[ClientMessage | ServerMessage]], bytes]
encode_all = msgspec.json.Encoder().encode_lines
_client_kinds = tuple(PlainInfo if kind is Info else kind for kind in get_args(ClientMessage))
_from_client: msgspec.json.Decoder[ClientMessage | PlainInfo]
_from_client = msgspec.json.Decoder(Union[_client_kinds])  # noqa: UP007
_from_server: msgspec.json.Decoder[ServerMessage] = msgspec.json.Decoder(ServerMessage)


def encode(message: ClientMessage | ServerMessage) -> bytes:
    """Return the message as one line of JSON, with its newline."""
    return _encode(message) + b"\n"


def decode_client_message(line: bytes | None) -> ClientMessage:
    """Decode a line that a client sent, or raise a ProtocolError.

    The line may come straight from `LineSplitter`: None, which stands for one too long, is refused.
    """
    # A `PlainInfo` holds nothing nested, so an `info` is checked for depth only if it is not one.
    if line is None or (
        len(line) > 2 * MAX_DEPTH and not line.startswith(_INFO_STARTS) and _nests_too_deep(line)
    ):
        raise _beyond_limits(line)
    try:
        message = _from_client.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if line.startswith(_INFO_STARTS) and _nests_too_deep(line):
            raise _beyond_limits(line) from None
        if fields := _fields_of_info(line):
            return salvage_info(fields)
        raise _malformed(line, error, CLIENT_TYPES) from None
    if type(message) is PlainInfo:
        return Info(*astuple(message))
    return message  # type: ignore[return-value]  # `isinstance` would narrow it, but is slower.


def decode_server_message(line: bytes | None) -> ServerMessage | None:
    """Decode a line that a server sent, or raise a ProtocolError.

    Return None for a message of an unknown type, which a later server may have added and a client
    should ignore. As in `decode_client_message`, a line that is None is refused.
    """
    if line is None or (len(line) > 2 * MAX_DEPTH and _nests_too_deep(line)):
        raise _beyond_limits(line)
    try:
        return _from_server.decode(line)
    except (msgspec.DecodeError, UnicodeError) as error:
        refusal = _malformed(line, error, SERVER_TYPES)
    if refusal.request is None or refusal.request in SERVER_TYPES:
        raise refusal
    return None


def line_too_long() -> ProtocolError:
    return ProtocolError("limit", f"a line may hold at most {MAX_LINE_BYTES} bytes")


def _beyond_limits(line: bytes | None) -> ProtocolError:
    if line is None:
        return line_too_long()
    return ProtocolError("malformed", f"brackets may nest at most {MAX_DEPTH} deep")


def _malformed(line: bytes, error: Exception, types: tuple[str, ...]) -> ProtocolError:
    cause = printable(str(error))
    # The line's type, if it has one, makes for a better error.
    try:
        kind = msgspec.json.decode(line, type=_Tagged).type
    except (msgspec.DecodeError, UnicodeError):
        expected = 'expected one JSON object in UTF-8 with a "type"'
        return ProtocolError("malformed", f"{expected}: {cause}")
    if kind in types:
        return ProtocolError("malformed", f"bad {kind}: {cause}", kind)
    kind = printable(kind, 32)
    return ProtocolError("malformed", f"unknown type '{kind}'; send: {', '.join(types)}", kind)


def _fields_of_info(line: bytes) -> dict[str, Any] | None:
    """Return the line's fields, whatever they hold, if it is an `info`."""
    if not line.startswith(b"{") or b'"info"' not in line:
        return None
    try:
        fields: dict[str, Any] = msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeError):
        import json  # A bot on the kit never needs this, and starts sooner without it.

        # This parser also reads NaN, which Python bots print, huge numbers and broken text.
        try:
            fields = json.loads(_HUGE_INTEGER.sub("1e999", line.decode(errors="surrogateescape")))
        except ValueError:
            return None
    return fields if fields.get("type") == "info" else None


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
