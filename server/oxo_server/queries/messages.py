"""The messages between the server and the query process.

The server sends one `Question` at a time, and gets a `Reply` or a `Deferred`. The other messages
from the query process may come at any time.
"""

import msgspec

from oxo_protocol import Error
from oxo_protocol.fields import Message
from oxo_protocol.queries import Answer, GetProfile, GetStandings, Query
from oxo_server.ratings.pairing import RatingEstimate
from oxo_server.storage.players import Player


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

Table = tuple[str, str]
"""A game, and the conditions that it was played under."""


class Question(Message, frozen=True):
    """A request, and whether it has already waited for a fit, so that older ratings will do."""

    request: Request
    has_waited: bool


class Deferred(Message, frozen=True):
    """The question needs a fit of this table. The server asks again after its `TableReady`."""

    table: Table


class TableReady(Message, frozen=True):
    """The questions that were deferred for this table need wait no longer."""

    table: Table


class FitFailed(Message, frozen=True):
    """A failure for the server to log."""

    table: Table
    cause: str


class Heartbeat(Message, frozen=True):
    """The query process sends this when it is ready, and then every second."""


WorkerMessage = Reply | Deferred | TableReady | FitFailed | Heartbeat

decode_question = msgspec.json.Decoder(Question).decode
decode_worker_message = msgspec.json.Decoder(WorkerMessage).decode


def kind_of(request: Request) -> str:
    """Return the `type` that a question has on the wire."""
    query = request.query if isinstance(request, LadderQuery) else request
    return str(query.__struct_config__.tag)
