"""What the server and the librarian say to each other, as one JSON line each way."""

import msgspec

from oxo_protocol import Error
from oxo_protocol.fields import Message
from oxo_protocol.queries import Answer, Query
from oxo_server.ladder.pairing import Form
from oxo_server.storage.results import Player


class GetForms(Message, frozen=True):
    game: str
    players: list[Player]


class Forms(Message, frozen=True):
    forms: list[Form]


Request = Query | GetForms
Reply = Answer | Forms | Error

decode_request = msgspec.json.Decoder(Request).decode
decode_reply = msgspec.json.Decoder(Reply).decode
