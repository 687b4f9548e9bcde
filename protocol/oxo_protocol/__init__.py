"""OXI, the wire protocol: its messages and their spelling. There is no I/O here.

>>> decode_client_message(b'{"type": "bestmove", "move": "e5"}')
BestMove(move='e5', id=None)
>>> encode(Stop())
b'{"type":"stop"}\\n'
"""

from oxo_protocol.codec import decode_client_message, decode_server_message, encode
from oxo_protocol.errors import ProtocolError
from oxo_protocol.framing import MAX_LINE_BYTES, LineSplitter
from oxo_protocol.messages import (
    PROTOCOL,
    BestMove,
    Challenge,
    ClientMessage,
    Error,
    Go,
    Id,
    Info,
    IsReady,
    Leave,
    List,
    Lobby,
    Moved,
    NewGame,
    Notice,
    OpenSeek,
    Option,
    Oxi,
    Playing,
    Position,
    Queued,
    Quit,
    ReadyOk,
    Resign,
    Result,
    Seek,
    ServerMessage,
    SetOption,
    Stop,
    Watch,
    Welcome,
)

__all__ = [
    "MAX_LINE_BYTES",
    "PROTOCOL",
    "BestMove",
    "Challenge",
    "ClientMessage",
    "Error",
    "Go",
    "Id",
    "Info",
    "IsReady",
    "Leave",
    "LineSplitter",
    "List",
    "Lobby",
    "Moved",
    "NewGame",
    "Notice",
    "OpenSeek",
    "Option",
    "Oxi",
    "Playing",
    "Position",
    "ProtocolError",
    "Queued",
    "Quit",
    "ReadyOk",
    "Resign",
    "Result",
    "Seek",
    "ServerMessage",
    "SetOption",
    "Stop",
    "Watch",
    "Welcome",
    "decode_client_message",
    "decode_server_message",
    "encode",
]
