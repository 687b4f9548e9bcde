"""Who a batch's entrants are on the ladder, so that each goes on with the rating that it has."""

import re
from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from oxo_protocol.text import name_key
from oxo_server.events.bot_spec import BotSpec
from oxo_server.events.naming import event_names
from oxo_server.model.event import Entrant, Event
from oxo_server.storage.conditions import describe_conditions, rated_version
from oxo_server.storage.database import Database
from oxo_server.storage.players import LADDER, Player
from oxo_server.storage.results import stored_versions

MAX_BATCHES_SEARCHED = 1000


def rated_as(event: Event) -> tuple[str, list[Player]]:
    """Return the conditions of the event's games, and each entrant's player under them."""
    rules, limits = event.rules[0], event.shared_limits
    players = [
        Player(e.stored_name, rated_version(e.version, e.variant(limits))) for e in event.entrants
    ]
    return describe_conditions(limits, rules.name, rules.layout), players


def continuing(event: Event, specs: Sequence[BotSpec], database: Database) -> Event:
    """Return the event with the names and labels that its entrants already have on the ladder."""

    def known_players(candidate: Event) -> int:
        game, (conditions, players) = event.rules[0].name, rated_as(candidate)
        return sum(
            p.version in stored_versions(database, game, p.name, conditions) for p in players
        )

    event = replace(event, entrants=_with_earlier_names(event.entrants, specs, database))
    # Release 0.1.0 stored neither the shared limits nor the options' defaults, so its games are
    # labelled by what was typed. The same command must find those players again.
    as_typed = tuple(replace(entrant, changed_options=None) for entrant in event.entrants)
    return max(event, replace(event, limits=None, entrants=as_typed), key=known_players)


def _with_earlier_names(
    entrants: tuple[Entrant, ...], specs: Sequence[BotSpec], database: Database
) -> tuple[Entrant, ...]:
    """Give each program its last name. Otherwise that would depend on who else plays."""
    earlier = [
        entrant
        for (json,) in database.select(
            "SELECT json_extract(settings, '$.entrants') FROM events WHERE kind = ?"
            " ORDER BY id DESC LIMIT ?",
            *(LADDER, MAX_BATCHES_SEARCHED),
        )
        for entrant in msgspec.json.decode(json or "[]", type=list[Entrant])
    ]
    versions = [entrant.version for entrant in entrants]
    own = [entrant.stored_name for entrant in entrants]
    names = [_last_name(*pair, earlier) for pair in zip(entrants, specs, strict=True)]
    while names != own:
        keys = list(zip(map(name_key, names), versions, strict=True))
        uses = Counter(keys)
        if len(uses) == len(keys):
            break
        # Programs that have had one name between them are told apart as in any event.
        names = [own[i] if uses[key] > 1 else names[i] for i, key in enumerate(keys)]
    return tuple(
        replace(entrant, name=name, player=player)
        for entrant, name, player in zip(entrants, event_names(names, versions), names, strict=True)
    )


def _last_name(entrant: Entrant, spec: BotSpec, earlier: Sequence[Entrant]) -> str:
    program = entrant.program
    if not spec.labelled and program.kind != "house":
        form = re.compile(re.escape(spec.name or "") + r"( \(.*\))?(-[0-9]+)?")
        for other in earlier:
            is_same = (other.program.words, other.program.directory) == (
                program.words,
                program.directory,
            )
            if is_same and form.fullmatch(name := other.stored_name):
                return name
    return entrant.stored_name
