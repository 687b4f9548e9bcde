"""Parsing the commands of a person who is connected by hand, such as `seek oxomium greedy`."""

import re

import msgspec

from oxo_protocol import messages as oxi
from oxo_protocol import queries
from oxo_protocol.codec import line_too_long
from oxo_protocol.errors import ProtocolError
from oxo_protocol.fields import Message, OptionValue, Word
from oxo_protocol.text import printable

HINT = "Typing by hand? Enter: id YOURNAME, then: seek oxomium greedy. Or enter: help"

HELP = """\
Commands:
  id NAME               say who you are; do this first (you may add token=TOKEN)
  seek GAME [OPPONENT]  play a house bot, someone by name, or whoever comes next
                        (you may add seat=0, seat=1, tc=SECONDS+INCREMENT, seed=TEXT, level=N)
  again                 seek your last game again, with the seats swapped
  board                 draw the game that you play or watch
  rules [GAME]          a game's rules in brief, and how to type its moves
  accept [ID]           take a challenge that you were sent
  decline [ID] [REASON] turn it down
  withdraw              take back your own challenge
  ladder GAME           keep getting rated games; needs a token
  list                  who and what is here
  watch ID              follow a game
  leave                 stop seeking and watching, and leave the ladder
  standings GAME        the ladder's ratings
  profile GAME NAME     a bot's rating, and its results against each opponent
  history [NAME]        the latest stored games
                        (you may add game=, version=, opponent=, result=, cause=)
  record ID             a stored game
  events, event NUMBER  the matches and tournaments; one's standings
  resign, help, quit
A move goes on a line of its own: e5 in the nested games; in OXO, roll, o@c3,
a1-c1 (a strike), pick:x@f7, change:4, reroll or end."""

NESTED_MOVES_HELP = """\
Moving
  Type a cell, such as e5. Those that you may play show as *. The boards are
  numbered 1 to 9, as on the map beside them."""

OXO_MOVES_HELP = """\
Moving
  Type roll, a mark such as o@c3, a strike by its ends such as a1-c1, or end.
  The cards are pick:x@f7, change:4 (or change:o) and reroll.
  [O] and [X] are marks. Lines join those of an OXO that a player has struck."""


class ShowBoard(Message, frozen=True):
    """The command `board`."""


class ShowRules(Message, frozen=True):
    """The command `rules`."""

    game: Word | None = None


class PlayAgain(Message, frozen=True):
    """The command `again`."""


TextCommand = ShowBoard | ShowRules | PlayAgain
"""The commands that can only be typed. OXI has no messages for them."""


class _Command(msgspec.Struct, frozen=True):
    """How one command's words and `KEY=VALUE` settings fill the fields of its message."""

    kind: type[oxi.ClientMessage | TextCommand]
    usage: str = ""
    word: str | None = None
    """The field that the first word fills."""
    rest: str | None = None
    """The field that the other words fill, together."""
    settings: tuple[str, ...] = ()


_COMMANDS = {
    "id": _Command(oxi.Id, "NAME", None, "name", ("token", "version")),
    "seek": _Command(
        oxi.Seek, "GAME [OPPONENT]", "game", "opponent", ("seat", "tc", "seed", "level")
    ),
    "again": _Command(PlayAgain),
    "board": _Command(ShowBoard),
    "rules": _Command(ShowRules, "[GAME]", "game"),
    "accept": _Command(oxi.Accept, "[ID]", "challenge_id"),
    "decline": _Command(oxi.Decline, "[ID] [REASON]"),
    "withdraw": _Command(oxi.Withdraw, "[ID]", "challenge_id"),
    "ladder": _Command(oxi.Ladder, "GAME", "game"),
    "watch": _Command(oxi.Watch, "ID", "game_id"),
    "list": _Command(oxi.List, settings=("offset",)),
    "leave": _Command(oxi.Leave),
    "resign": _Command(oxi.Resign),
    "quit": _Command(oxi.Quit),
    "exit": _Command(oxi.Quit),
    "standings": _Command(queries.GetStandings, "GAME", "game", None, ("offset", "table")),
    "profile": _Command(
        queries.GetProfile, "GAME NAME", "game", "name", ("version", "offset", "table")
    ),
    "history": _Command(
        queries.GetHistory,
        "[NAME]",
        None,
        "name",
        ("game", "version", "event", "opponent", "result", "cause", "rated", "offset"),
    ),
    "record": _Command(queries.GetRecord, "ID", "game_id", None, ("offset",)),
    "events": _Command(queries.GetEvents, settings=("ladders", "offset")),
    "event": _Command(queries.GetEvent, "NUMBER", "event", None, ("offset",)),
}
_TYPED_NAMES = {"options": "level", "conditions": "table"}


def is_typed(first_line: bytes | None) -> bool:
    """Return whether the client that opened with this line types commands, and not JSON."""
    return first_line is not None and not first_line.startswith(b"{")


def parse_command(line: bytes | None) -> oxi.ClientMessage | TextCommand | None:
    """Return the message for a typed line, or raise a ProtocolError. None asks for `HELP`."""
    if line is None:
        raise line_too_long()
    first, *words = line.decode(errors="replace").split() or ["help"]
    keyword = first.lower()
    if keyword in ("help", "?"):
        return None
    if command := _COMMANDS.get(keyword):
        try:
            return msgspec.convert(_fields(command, words), command.kind, strict=False)
        except (ValueError, msgspec.ValidationError) as error:
            usage = " ".join([keyword, command.usage, *(f"[{key}=]" for key in command.settings)])
            advice = f"type: {' '.join(usage.split())}{_cause(error)}"
            raise ProtocolError("malformed", advice, keyword) from None
    if words:
        raise ProtocolError(
            "malformed", f"'{printable(first, 32)}' is not a command, and a move has no spaces"
        )
    return oxi.BestMove(first)


def rematch_of(game: oxi.NewGame) -> oxi.Seek:
    """Return a player's seek for the same game with the seats swapped, or raise a ProtocolError."""
    assert game.seat is not None
    if game.rated:
        advice = f"a ladder chooses its own pairings, so for a rematch type seek {game.game} NAME"
        raise ProtocolError("unexpected", f"your last game was rated; {advice}")
    options: dict[str, OptionValue] | None = None if game.level is None else {"Level": game.level}
    opponent = game.players[1 - game.seat]
    return oxi.Seek(game.game, opponent, 0 if game.seat else 1, game.tc, options=options)


def _cause(error: Exception) -> str:
    """Say what was wrong with a command, without msgspec's words for types and paths."""
    if not isinstance(error, msgspec.ValidationError):
        return f" ({printable(str(error))})"
    field = re.search(r" - at `\$\.([a-z]+)[^`]*`$", str(error))
    return f" (that {_TYPED_NAMES.get(field[1], field[1])} is not valid)" if field else ""


def _fields(command: _Command, words: list[str]) -> dict[str, object]:
    if command.kind is oxi.Decline:
        # A reason is free text, in which `=` marks no setting.
        has_id = bool(words) and words[0].isdecimal()
        reason = " ".join(words[has_id:])
        return {"challenge_id": words[0] if has_id else None, "reason": reason or None}
    fields: dict[str, object] = {"live": True} if command.kind is oxi.Id else {}
    plain = [word for word in words if "=" not in word]
    for key, _, value in (word.partition("=") for word in words if "=" in word):
        if key.lower() not in command.settings:
            raise ValueError("it has no such setting")
        fields[key.lower()] = value
    if "table" in fields:
        fields["conditions"] = fields.pop("table")
    if level := fields.pop("level", None):
        fields["options"] = {"Level": level}
    if command.word and plain:
        fields[command.word] = plain.pop(0)
    if plain and not command.rest:
        raise ValueError("too many words")
    if plain and command.rest:
        fields[command.rest] = " ".join(plain)
    return fields
