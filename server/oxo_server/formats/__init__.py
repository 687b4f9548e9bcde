"""Who plays whom in an event, and how the players are ranked."""

from oxo_server.formats.base import Format
from oxo_server.formats.knockout import Knockout
from oxo_server.formats.round_robin import Gauntlet, RoundRobin, Tour
from oxo_server.formats.swiss import Swiss
from oxo_server.model.event import Event, FormatName
from oxo_server.model.tally import Tally

_FORMATS: dict[FormatName, type[Format]] = {
    "match": Gauntlet,
    "tune": Gauntlet,
    "round-robin": RoundRobin,
    "gauntlet": Gauntlet,
    "swiss": Swiss,
    "knockout": Knockout,
    "tour": Tour,
}


def format_for(event: Event, tally: Tally) -> Format:
    return _FORMATS[event.format](event, tally)
