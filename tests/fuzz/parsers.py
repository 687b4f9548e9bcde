"""Every parser of ours, as a function of bytes. Each may raise only our own clear errors."""

import tempfile
from functools import cache
from pathlib import Path

from oxo_bots import HOUSE_BOTS
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.config import ConfigFile
from oxo_cli.events.flags import FormatFlags, GameFlags
from oxo_cli.serve_config import read_settings
from oxo_clients.connecting import read_token
from oxo_clients.terminal.play.entry import read_move
from oxo_engine import GAMES, GameRecord, InputError, get_game, read_boards, verify
from oxo_engine.notations import NOTATIONS, position_after, read_line, write_moves, write_position
from oxo_engine.textfile import read_lines
from oxo_protocol import (
    LineSplitter,
    ProtocolError,
    decode_client_message,
    decode_server_message,
    encode,
)
from oxo_protocol.text import checked_name, closest_name, normalise_version
from oxo_protocol.typed import parse_command
from oxo_server.events.bot_spec import limit_from, parse_bot, program_of
from oxo_server.model.opening_file import read_openings

MAX_MESSAGE_CHARS = 2000
_scratch = cache(tempfile.TemporaryDirectory)


def check(parser, data):
    """Return whether the parser accepted the input. If not, its message must be fit to print."""
    try:
        PARSERS[parser](data)
    except (InputError, ProtocolError) as error:
        message = str(error)
        assert 0 < len(message) < MAX_MESSAGE_CHARS, message[:200]
        assert message.isprintable(), repr(message)
        return False
    return True


def _file(data):
    path = Path(_scratch().name, "input")
    path.write_bytes(data)
    return path


def _game_and_text(data):
    """Let the first byte choose the game, and decode the rest."""
    return get_game(GAMES[data[0] % len(GAMES) if data else 0]), data[1:].decode(errors="replace")


def _lines(data, parse):
    splitter = LineSplitter()
    for line in splitter.feed(data) + splitter.finish():
        if message := parse(line):
            encode(message)
            if name := getattr(message, "name", None):
                checked_name(closest_name(name))
                normalise_version(getattr(message, "version", None))


def _moves(data, read=lambda _, text: text):
    game, text = _game_and_text(data)
    position = game.start()
    for word in text.split(","):
        position = position.play(word if position.awaits_roll else read(position, word))


def _position(data):
    game, text = _game_and_text(data)
    position = game.read_fen(text)
    assert game.read_fen(position.fen()) == position
    assert position.draw()
    assert bool(position.legal_moves()) == (position.outcome is None)
    for move in position.legal_moves()[:20]:
        after = position.play(move)
        assert game.read_fen(after.fen()) == after


def _notation(data):
    notation = NOTATIONS[data[0] % len(NOTATIONS) if data else 0]
    game, text = _game_and_text(data[1:])
    moves = read_line(text, game, notation)
    assert read_line(write_moves(moves, notation), game, notation) == moves
    if not game.has_dice:
        position = position_after(moves, game.start())
        found = read_line(write_position(position, notation), game, notation)
        assert position_after(found, game.start()) == position


def _boards(data):
    boards = read_boards(_file(data))
    assert get_game("oxo-all", boards=boards).start().legal_moves()


def _tournament(data):
    config = ConfigFile(_file(data))
    format_flags = config.fill(FormatFlags())
    EventBuilder(
        format_flags.format or "round-robin", config.specs, config.fill(GameFlags()), format_flags
    )
    for spec in config.specs:
        limit_from(spec.settings)
        program_of(spec, {})


def _export(data):
    for _, line in read_lines(_file(data), max_line=1 << 20):
        verify(GameRecord.from_json(line))


PARSERS = {
    "client": lambda data: _lines(data, decode_client_message),
    "server": lambda data: _lines(data, decode_server_message),
    "typed": lambda data: _lines(data, parse_command),
    "moves": _moves,
    "terminal": lambda data: _moves(data, read_move),
    "position": _position,
    "notation": _notation,
    "boards": _boards,
    "openings": lambda data: read_openings(_file(data[1:]), _game_and_text(data)[0]),
    "tournament": _tournament,
    "settings": lambda data: read_settings(_file(data), {}),
    "export": _export,
    "bot": lambda data: parse_bot(data.decode(errors="replace"), HOUSE_BOTS),
    "token": lambda data: read_token(_file(data)),
}
