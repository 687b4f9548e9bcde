"""Random openings, files of openings and the built-in books."""

from contextlib import closing
from functools import reduce
from itertools import islice
from pathlib import Path
from random import Random

import pytest

from oxo_engine import InputError, get_game
from oxo_server.model import opening_file
from oxo_server.model.event import Event, Openings
from oxo_server.model.opening_file import builtin_book, read_openings
from oxo_server.model.openings import OpeningStream
from oxo_server.storage.database import Database
from tests.commands import oxo, refusal, stored

pytestmark = pytest.mark.usefixtures("scratch", "memory_bots")
OXOMIUM = get_game("oxomium")


def after(game, moves):
    return reduce(lambda position, move: position.play(move), moves, game.start())


def images(moves):
    """The eight mirror images of a line, worked out apart from the engine."""
    cells = [(ord(move[0]) - ord("e"), int(move[1]) - 5) for move in moves]
    for _ in range(4):
        cells = [(-y, x) for x, y in cells]
        for flip in (1, -1):
            yield [f"{chr(ord('e') + flip * x)}{y + 5}" for x, y in cells]


def up_to_symmetry(game, moves):
    return min(after(game, image).fen() for image in images(moves))


def test_random_openings_use_every_distinct_position_before_any_repeats():
    lines = [()]
    for _ in range(3):
        lines = [(*line, move) for line in lines for move in after(OXOMIUM, line).legal_moves()]
    distinct = {up_to_symmetry(OXOMIUM, line) for line in lines}
    stream = OpeningStream(Openings(3), OXOMIUM, "1")
    for ran_out_after in (None, len(distinct)):
        assert {up_to_symmetry(OXOMIUM, m) for m in islice(stream, len(distinct))} == distinct
        assert stream.ran_out_after == ran_out_after


def test_the_seed_decides_the_openings():
    first, again, other = (
        list(islice(OpeningStream(Openings(30), get_game("ultimate"), seed), 20)) for seed in "112"
    )
    assert first == again != other
    assert all(after(get_game("ultimate"), moves).outcome is None for moves in first)


def read(text, game=OXOMIUM, encoding="utf-8", **options):
    Path("book").write_bytes(text.encode(encoding))
    return read_openings(Path("book"), game, **options)


@pytest.mark.parametrize(
    "text",
    [
        "e5 d4\nf6 g7",
        "\ufeffformat 1\r\n# mine\r\n\r\n  E5\tD4  # the centre\r\nF6, G7,\r\n",
        '["e5", "d4"]\n1. f6 g7',
        '[\n["e5", "d4"],\n[],\n,,\n1.\n["f6", "g7"]\n]',
        f"{after(OXOMIUM, ['e5', 'd4']).fen().upper()}\n1.f6;g7",
    ],
    ids=range(5),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_as_people_write_it(text, encoding):
    assert read(text, encoding=encoding) == (("e5", "d4"), ("f6", "g7"))


@pytest.mark.parametrize("game", [OXOMIUM, get_game("ultimate")], ids=str)
@pytest.mark.parametrize("plies", [1, 12, 30])
def test_moves_are_found_for_a_position(game, plies):
    targets = [after(game, m) for m in islice(OpeningStream(Openings(plies), game, "1"), 5)]
    found = read("\n".join(target.fen() for target in targets), game)
    assert [after(game, moves) for moves in found] == targets


@pytest.mark.parametrize(
    ("game", "text", "cause"),
    [
        ("oxomium", "# nothing", "no openings"),
        ("oxomium", "e5\n\ne5 a1", "line 3: move 2, 'a1': you must play in board 5"),
        ("oxomium", "x/o", "line 1: a position has 4 fields"),
        (
            "oxomium",
            after(get_game("ultimate"), ["a1"]).fen(),
            "no line can start .* line 1: no legal moves lead",
        ),
        ("oxomium", "e5\n4 4, 3 3", "line 2: .* legal with --notation codingame"),
        ("oxomium", "format 2", "only format 1"),
        ("oxo-a", "roll =X1", "cannot hold a roll"),
    ],
    ids=range(7),
)
def test_a_wrong_file_names_the_line(game, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, get_game(game))


def test_lines_that_cannot_start_a_game_are_skipped_with_their_numbers():
    finished = ()
    while legal := after(OXOMIUM, finished).legal_moves():
        finished += legal[:1]
    unreachable = after(OXOMIUM, ["e5"]).fen().replace(" o 5", " o 1")
    lines = ["# mine", unreachable, "e5", after(OXOMIUM, finished).fen(), " ".join(finished)]
    skipped = {}
    assert read("\n".join(lines), on_skip=skipped.__setitem__) == (("e5",),)
    assert skipped == {
        2: "no legal moves lead to this position",
        4: "the game is already over",
        5: "the game is already over",
    }


@pytest.mark.parametrize("game", [OXOMIUM, get_game("ultimate"), get_game("oxo-a")], ids=str)
def test_the_empty_board_is_an_opening(game):
    assert read(f"{game.start().fen()}\nstartpos", game) == ((), ())


def test_the_empty_board_takes_its_turn_in_a_match():
    Path("book").write_text(f"{OXOMIUM.start().fen()}\nf6\n")
    oxo("match", "random", "random", "--openings", "./book", "--games", 4)
    assert [record.opening for record in stored()] == [0, 0, 1, 1]


def test_a_match_names_a_skipped_line_now_and_when_it_is_shown_again():
    unreachable = after(OXOMIUM, ["e5"]).fen().replace(" o 5", " o 1")
    Path("mine").write_text(f"4 4, 3 3\n{unreachable}\n")
    match = ["match", "random", "random", "--openings", "mine", "--games", 2]
    assert "--notation codingame" in refusal(*match)
    done = oxo(*match, "--notation", "CodinGame")
    assert "Line 2 of the openings file is skipped: no legal moves lead" in done.stderr
    assert [record.moves[: record.opening] for record in stored()] == [["e5", "d4"]] * 2
    assert "Line 2 of the openings file" in oxo("resume").stdout


def test_a_file_in_another_notation():
    assert read("4 4, 3 3 # mine\n-1 -1\n", notation="codingame") == (("e5", "d4"), ())


def test_a_long_file_reports_its_progress_and_has_a_limit(monkeypatch):
    monkeypatch.setattr(opening_file, "PROGRESS_INTERVAL_S", 0)
    monkeypatch.setattr(opening_file, "MAX_OPENINGS", 2)
    numbers = []
    assert len(read("e5\nd4\n#", on_progress=numbers.append)) == 2
    assert numbers == [1, 2, 3]
    with pytest.raises(InputError, match="line 3: a file may hold at most 2 openings"):
        read("e5\nd4\nf6")


def test_each_line_of_a_file_is_played_from_both_seats_and_the_file_comes_round_again():
    Path("my book").write_text("e5 d4\nf6\n")
    done = oxo("match", "random", "random", "--openings", "my book", "--games", 6)
    assert "The 2 openings were used more than once" in done.stdout
    played = [" ".join(record.moves[: record.opening]) for record in stored()]
    assert played == ["e5 d4", "e5 d4", "f6", "f6", "e5 d4", "e5 d4"]


def test_shuffling_keeps_every_line():
    lines = tuple((str(Random(number).random()),) for number in range(20))
    shuffled = tuple(islice(OpeningStream(Openings(0, lines, True), OXOMIUM, "1"), 20))
    assert shuffled != lines
    assert sorted(shuffled) == sorted(lines)


def test_paired_dice_give_a_pair_one_secret_and_one_opening():
    flags = ["--game", "oxo-d", "--games", 4, "--paired-dice", "--openings", "random:6"]
    oxo("match", "random", "random", *flags)
    starts = [(record.secret, record.moves[: record.opening]) for record in stored()]
    assert starts[0] == starts[1] != starts[2] == starts[3]
    assert sum(move[0] != "=" for move in starts[0][1]) == 6


@pytest.mark.parametrize("name", ["oxomium", "ultimate", "ultimate-count"])
def test_each_book_holds_distinct_legal_openings(name):
    game = get_game(name)
    lines = builtin_book(game)
    assert len({after(game, line).symmetry_key() for line in lines}) == len(lines) == 2000


def test_the_book_is_the_default_and_is_stored_with_the_event():
    for seed, flags in (1, []), (2, []), (2, ["--openings", "Book"]):
        oxo("match", "random", "random", "--games", 1, "--seed", seed, *flags)
    book = builtin_book(OXOMIUM)
    first, second, asked_for = (tuple(record.moves[: record.opening]) for record in stored())
    assert first != second == asked_for in book
    with closing(Database(Path("oxo.db"))) as database:
        assert Event.from_json(database.settings_of(1)).openings.lines == book
    assert "oxo-a has no book" in refusal(
        "match", "random", "random", "--game", "oxo-a", "--openings", "book"
    )
