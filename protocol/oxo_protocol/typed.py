"""The commands that a person types, and the messages that they stand for."""

import msgspec

from oxo_protocol.codec import line_too_long
from oxo_protocol.errors import ProtocolError
from oxo_protocol.messages import (
    BestMove,
    ClientMessage,
    Id,
    Leave,
    List,
    Quit,
    Resign,
    Seek,
    Watch,
)
from oxo_protocol.text import printable

HINT = "Typing by hand? Enter: id YOURNAME, then: seek oxomium greedy. Or enter: help"

HELP = """\
Commands:
  id NAME               say who you are; do this first
  seek GAME [OPPONENT]  play a house bot, someone by name, or whoever comes next
                        (you may add seat=0, seat=1, tc=SECONDS+INCREMENT, seed=TEXT)
  list                  who and what is here
  watch ID              follow a game
  leave                 stop seeking and watching
  resign, help, quit
A move goes on a line of its own: e5 in the nested games; in OXO, roll, o@c3,
a1-c1 (a strike), pick:x@f7, change:4, reroll or end."""

_BARE: dict[str, ClientMessage] = {
    "list": List(),
    "leave": Leave(),
    "resign": Resign(),
    "quit": Quit(),
    "exit": Quit(),
}
_SEEK_SETTINGS = ("seat", "tc", "seed")


def is_typed(first_line: bytes | None) -> bool:
    """Whether the client that opened with this line types commands, rather than JSON."""
    return first_line is not None and not first_line.startswith(b"{")


def parse_command(line: bytes | None) -> ClientMessage | None:
    """The message that a typed line stands for; None asks for `HELP`."""
    if line is None:
        raise line_too_long()
    command, *words = line.decode(errors="replace").split() or ["help"]
    keyword = command.lower()
    if keyword in ("help", "?"):
        return None
    if keyword in _BARE and not words:
        return _BARE[keyword]
    if keyword == "id" and words:
        return Id(" ".join(words), live=True)
    if keyword == "watch" and len(words) == 1:
        return Watch(words[0])
    if keyword == "seek" and words:
        return _parse_seek(words)
    usage = {"id": "id NAME", "watch": "watch ID", "seek": "seek GAME [OPPONENT]"}
    if keyword in usage or keyword in _BARE:
        raise ProtocolError("malformed", f"type: {usage.get(keyword, keyword)}", keyword)
    if words:
        raise ProtocolError(
            "malformed", f"'{printable(command, 32)}' is not a command, and a move has no spaces"
        )
    return BestMove(command)


def _parse_seek(words: list[str]) -> Seek:
    settings, name = {"game": words[0]}, []
    for word in words[1:]:
        key, equals, value = word.partition("=")
        if not equals:
            name.append(word)
        elif key.lower() in _SEEK_SETTINGS:
            settings[key.lower()] = value
        else:
            raise ProtocolError("malformed", "seek takes only seat=, tc= and seed=", "seek")
    if name:
        settings["opponent"] = " ".join(name)
    try:
        return msgspec.convert(settings, Seek, strict=False)
    except msgspec.ValidationError as error:
        raise ProtocolError("malformed", f"bad seek: {printable(str(error))}", "seek") from None
