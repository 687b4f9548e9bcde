"""Naming an event's players, so that no name depends on the order in which they were given.

Ratings know a bot by its name and version. Two versions of one bot therefore keep its name. Two
programs with the same name and version are told apart by what differs in their commands. Only exact
copies are numbered, since it does not matter which of them is which.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from oxo_protocol.text import (
    MAX_NAME_CHARS,
    closest_name,
    name_key,
    name_with_version,
    numbered_name,
)
from oxo_server.events.bot_spec import BotSpec

_MAX_TAG_CHARS = 20

Description = tuple[str, ...]


def describe(spec: BotSpec) -> Description:
    """Return everything that the user said about a bot, apart from its name."""
    settings = sorted((spec.settings | spec.options).items())
    return (*spec.program.words, *(v if key == "dir" else f"{key} {v}" for key, v in settings))


def numbered_names(specs: Sequence[BotSpec]) -> list[str]:
    """Return a unique name for each bot by its place: `ab`, `ab-2`. `--set` accepts these too."""
    # Labelled bots go first, so that a suffix falls on a name that the user did not choose.
    order = sorted(range(len(specs)), key=lambda index: not _chose_name(specs[index]))
    return _made_unique([spec.name or "bot" for spec in specs], [None] * len(specs), order)


def player_names(
    specs: Sequence[BotSpec], descriptions: Sequence[Description], versions: Sequence[str | None]
) -> list[str]:
    """Return the name under which each bot's games are stored. With its version, it is unique."""
    own = [spec.name or "bot" for spec in specs]
    namesakes = defaultdict(list)
    for index, name in enumerate(own):
        namesakes[name_key(name), versions[index]].append(index)
    names = own.copy()
    for group in namesakes.values():
        labelled = [index for index in group if _chose_name(specs[index])]
        others = [index for index in group if [index] != labelled]
        tags = _tags({descriptions[index] for index in others})
        for index in others:
            if tag := tags[descriptions[index]]:
                names[index] = f"{own[index][: MAX_NAME_CHARS - len(tag) - 3].strip()} ({tag})"
    order = sorted(
        range(len(specs)),
        key=lambda i: (names[i] != own[i], not _chose_name(specs[i]), descriptions[i]),
    )
    return _made_unique(names, versions, order)


def event_names(players: Sequence[str], versions: Sequence[str | None]) -> list[str]:
    """Return the names to show, with the version added to any that several players share."""
    uses = Counter(map(name_key, players))
    return [
        player if uses[name_key(player)] == 1 else name_with_version(player, version)
        for player, version in zip(players, versions, strict=True)
    ]


def _chose_name(spec: BotSpec) -> bool:
    return spec.labelled or spec.program.kind == "remote"


def _tags(descriptions: set[Description]) -> dict[Description, str]:
    """Tag each description with the words that set it apart, or with a hash if none do."""
    words = {d: [word for text in d for word in re.split("/+", text) if word] for d in descriptions}
    tags = {}
    for description, own in words.items():
        rare = " ".join(word for word in own if not all(word in other for other in words.values()))
        tags[description] = closest_name(rare)[:_MAX_TAG_CHARS].strip() if rare else ""
    uses = Counter(map(name_key, tags.values()))
    return {
        description: tag if uses[name_key(tag)] == 1 else _checksum(description)
        for description, tag in tags.items()
    }


def _checksum(description: Description) -> str:
    return f"#{zlib.crc32(repr(description).encode()):08x}"


def _made_unique(
    names: Sequence[str], versions: Sequence[str | None], order: Sequence[int]
) -> list[str]:
    taken: set[tuple[str, str | None]] = set()
    unique = list(names)
    for index in order:
        number = 1
        while (name_key(name := numbered_name(names[index], number)), versions[index]) in taken:
            number += 1
        taken.add((name_key(name), versions[index]))
        unique[index] = name
    return unique
