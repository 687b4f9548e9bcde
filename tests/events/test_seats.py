"""Fixed seats, and how many games are played from each opening."""

from pathlib import Path

import pytest

from tests.commands import oxo_json, refusal, stored
from tests.events.support import codes, quick

pytestmark = pytest.mark.usefixtures("scratch", "memory_bots")
BOTS = [quick(name, 0.2) for name in "abc"]


@pytest.mark.parametrize(
    ("flags", "first_seats", "openings", "warnings"),
    [
        ([], "abababab", "00112233", []),
        (["--repeat", 1], "abababab", "01234567", []),
        (["--repeat", 4], "abababab", "00001111", ["openings"]),
        (["--seats", "First"], "aaaaaaaa", "01234567", ["seats"]),
        (["--seats", "second", "--repeat", 2], "bbbbbbbb", "00112233", ["seats"]),
        (["--seats", "second", "--repeat", 3], "bbbbbbbb", "00011122", ["seats", "openings"]),
    ],
)
def test_a_matchs_seats_and_openings(flags, first_seats, openings, warnings):
    lines = [f"{column}1" for column in "abcdefgh"]
    Path("lines").write_text("\n".join(lines))
    settings = ["--game", "ultimate", "--openings", "lines", "--games", 8, "--seed", 1]
    result = oxo_json("match", *BOTS[:2], *settings, *flags, "--workers", 1)
    games = stored()
    assert "".join(game.players[0] for game in games) == first_seats
    assert "".join(str(lines.index(game.moves[0])) for game in games) == openings
    assert result["wins"] == sum(game.players[game.winner] == "a" for game in games)
    assert codes(result) == warnings


def test_a_gauntlet_fixes_the_first_bots_seat():
    Path("event.toml").write_text('format = "gauntlet"\nseats = "Second"\n')
    oxo_json("tournament", *BOTS, "--config", "event.toml", "--workers", 1)
    assert ["".join(game.players) for game in stored()] == ["ba", "ba", "ca", "ca"]


@pytest.mark.parametrize(
    ("command", "flags", "cause"),
    [
        ("tournament", "--seats first", "a match or a gauntlet"),
        ("ladder", "--seats first", "a match or a gauntlet"),
        ("ladder", "--repeat 4", "leave out --repeat"),
        ("match", "--seats first --game oxo-a --paired-dice", "each game twice"),
        ("match", "--repeat 3", "1 or even"),
        ("match", "--repeat 0", "from 1"),
        ("match", "--repeat 4 --game oxo-a --openings random:4", "cannot be repeated"),
        ("tournament", "--repeat 4 --format tour", "leave out --repeat"),
    ],
)
def test_what_would_make_no_sense_is_refused(command, flags, cause):
    assert cause in refusal(command, *BOTS[:2], *flags.split())
