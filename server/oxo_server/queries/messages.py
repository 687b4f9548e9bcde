"""The messages between the server and the query process. Each request gets one reply."""

import msgspec

from oxo_protocol import Error
from oxo_protocol.fields import Message
from oxo_protocol.queries import Answer, GetProfile, GetStandings, Query
from oxo_server.ratings.pairing import RatingEstimate
from oxo_server.storage.results import Player


class GetEstimates(Message, frozen=True):
    """A live ladder's request for its players' ratings, by which it pairs them."""

    game: str
    players: list[Player]
    conditions: str


class LadderQuery(Message, frozen=True):
    """A client's question about a ladder, and the conditions of the server's own rated games."""

    query: GetStandings | GetProfile
    conditions: str


class Estimates(Message, frozen=True):
    """The reply to `GetEstimates`, in the order of its players."""

    estimates: list[RatingEstimate]


Request = Query | GetEstimates | LadderQuery
Reply = Answer | Estimates | Error

decode_request = msgspec.json.Decoder(Request).decode
decode_reply = msgspec.json.Decoder(Reply).decode
