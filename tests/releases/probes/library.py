"""The exports of the five packages, the schema of the messages, and what the functions return."""

import inspect
import json
import zlib
from importlib import import_module
from types import UnionType
from typing import get_args

import msgspec
from msgspec import inspect as types

import oxo_clients
import oxo_engine
import oxo_protocol
from tests.releases.support import as_set

PACKAGES = ("oxo_engine", "oxo_protocol", "oxo_clients", "oxo_bots", "oxo_server")
SECRET = bytes(range(32))


def exports():
    """Describe each export under `package.name`, and each member under `package.name.member`."""
    exported = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in map(import_module, PACKAGES)
        for name in module.__all__
    }
    samples, found = _sample_instances(), {}
    for name, value in exported.items():
        if inspect.isclass(value):
            found[name] = _describe_class(value, exported)
            for member, description in _members(value, samples.get(value)):
                found[f"{name}.{member}"] = description
        elif isinstance(value, UnionType):
            found[name] = {"union": _exported_names(get_args(value), exported)}
        elif callable(value):
            found[name] = {"parameters": _parameters(value)}
        elif isinstance(value, tuple):
            found[name] = {"tuple": as_set(value)}
        else:
            found[name] = {"value": value}
    return found


def _sample_instances():
    """Only an instance shows the attributes that `__init__` sets."""
    turn = oxo_clients.Turn(
        oxo_protocol.Go(1, "1-1", ("e5",)),
        seat=0,
        moves=[],
        options={},
        random=None,
        send=print,
        interrupted=bool,
    )
    playthrough = oxo_engine.Playthrough(oxo_engine.get_game("oxomium"))
    error = oxo_protocol.ProtocolError("illegal", "no")
    return {type(sample): sample for sample in (turn, playthrough, error)}


def _exported_names(classes, exported):
    return as_set(name for name, value in exported.items() if value in classes)


def _describe_class(cls, exported):
    ancestors = cls.__mro__[1:-1]
    builtin = as_set(base.__name__ for base in ancestors if base.__module__ == "builtins")
    description = {"bases": _exported_names(ancestors, exported) | builtin}
    if cls.__hash__ is not None:
        description["hashable"] = True
    if inspect.isabstract(cls):
        description["abstract"] = sorted(cls.__abstractmethods__)
    if not issubclass(cls, Exception) or inspect.isfunction(cls.__init__):
        description["parameters"] = _parameters(cls)
    return description


def _members(cls, sample):
    names = {*dir(cls), *getattr(sample, "__dict__", ())}
    names.update(*map(inspect.get_annotations, cls.__mro__))
    for name in sorted(names - {*dir(Exception)}):
        if not name.startswith("_"):
            member = getattr(cls, name, None)
            if inspect.isfunction(member) or inspect.ismethod(member):
                yield name, {"parameters": _parameters(member)}
            else:
                # A caller cannot tell a field from a property, so neither does the recording.
                yield name, {"attribute": True}


def _parameters(function):
    found = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self":
            continue
        facts = found[parameter.name] = {}
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            facts["default"] = parameter.kind.description
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            facts["position"] = position
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            facts["keyword"] = True
        if parameter.default is not parameter.empty:
            facts["default"] = repr(parameter.default)
    return found


def messages():
    """Describe each message's fields by their names on the wire, such as `lobby.seeks[].tc`."""
    found = {}
    for sender in ("client", "server"):
        fields = found[sender] = {}
        for message in types.type_info(getattr(oxo_protocol, f"{sender.title()}Message")).types:
            fields[message.tag] = {"type": _wire_type(message, message.tag, fields)}
    return {sender: dict(sorted(fields.items())) for sender, fields in found.items()}


def _wire_type(kind, path, fields):
    """Spell a type, and add the fields of any object in it to `fields`."""
    match kind:
        case types.StructType():
            for field in kind.fields:
                inner = f"{path}.{field.encode_name}"
                spelling = _wire_type(field.type, inner, fields)
                fields[inner] = {"type": spelling, "required": field.required}
            return "object"
        case types.UnionType():
            return " | ".join(sorted({_wire_type(each, path, fields) for each in kind.types}))
        case types.LiteralType():
            return " | ".join(sorted({type(value).__name__ for value in kind.values}))
        case types.ListType() | types.VarTupleType():
            return f"[{_wire_type(kind.item_type, f'{path}[]', fields)}, ...]"
        case types.TupleType():
            return f"[{', '.join(_wire_type(each, path, fields) for each in kind.item_types)}]"
        case types.DictType():
            return f"{{{_wire_type(kind.value_type, f'{path}[]', fields)}}}"
    return type(kind).__name__.removesuffix("Type").lower()


def arbitrary_move(position):
    """A choice that depends on neither Python's generator nor the order of the legal moves."""
    moves = sorted(position.legal_moves())
    return moves[zlib.crc32(position.fen().encode()) % len(moves)]


def results(release):
    """Call the exported functions as docs/library.md and docs/protocol.md describe."""
    boards = oxo_engine.read_boards(release / "boards.toml")
    games = {name: oxo_engine.get_game(name) for name in oxo_engine.GAMES}
    games["own boards"] = oxo_engine.get_game("oxo-b", boards=boards)
    line = (release / "games.jsonl").read_text().splitlines()[2]
    record = oxo_engine.GameRecord.from_json(line)
    limit = oxo_engine.Limit.from_tc("10+0.1")
    splitter = oxo_protocol.LineSplitter()
    lines = splitter.feed(b'\xef\xbb\xbf{"type":"stop"}\r\n\n{"type":"novel"}') + splitter.finish()
    found = {
        "games": {name: _play_through(game) for name, game in games.items()},
        "record": [record.summary(), record.margin, json.loads(record.to_json())["players"]],
        "limit": [limit.time_ms, limit.inc_ms, limit.tc],
        "lines": [oxo_protocol.decode_server_message(line) for line in lines],
        "encode": oxo_protocol.encode(oxo_protocol.BestMove("e5", 7)).decode(),
        "errors": {
            "game": _raised(oxo_engine.get_game, "chess"),
            "fen": _raised(games["oxomium"].read_fen, "nonsense"),
            "unreadable": _raised(games["oxomium"].start().play, "z0"),
            "illegal": _raised(games["oxomium"].start().play, "a1"),
            "record": _raised(oxo_engine.GameRecord.from_json, "{}"),
            "verify": _raised(oxo_engine.verify, msgspec.structs.replace(record, winner=1)),
            "message": _raised(oxo_protocol.decode_client_message, b"{}"),
        },
    }
    return json.loads(msgspec.json.encode(found))


def _play_through(game):
    played = oxo_engine.Playthrough(game, secret=SECRET)
    for _ in range(12):
        played.play(move=arbitrary_move(played.position))
    middle = game.read_fen(fen=played.position.fen())
    while not played.position.outcome:
        played.play(arbitrary_move(played.position))
    move, end = arbitrary_move(middle), played.position
    return {
        "game": [game.name, game.has_dice, game.layout and " ".join(map(" ".join, game.layout))],
        "start": game.start().fen(),
        "middle": [middle.fen(), middle.seat, middle.rows, middle.awaits_roll, middle.state()],
        "legal": " ".join(middle.legal_moves()),
        "next": [game.spell(move=move.swapcase()), middle.play(move=move).fen()],
        "perft": oxo_engine.perft(middle, 1),
        "end": [end.fen(), end.outcome, end.score, played.commitment],
    }


def _raised(function, argument):
    try:
        function(argument)
    except Exception as error:
        return as_set(cls.__name__ for cls in type(error).__mro__[:-3])
    return None
