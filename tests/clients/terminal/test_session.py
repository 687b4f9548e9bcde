"""The terminal client's session, fed a server's messages and a person's lines without any I/O."""

import pytest

from oxo_clients.bot_session import SessionError
from oxo_clients.terminal.drawing.layout import as_text
from oxo_clients.terminal.play import game_state
from oxo_clients.terminal.play.commands import handle_line
from oxo_clients.terminal.play.displays import TextDisplay
from oxo_clients.terminal.play.session import Session, SessionConfig
from oxo_protocol import messages as oxi

TIME_OUT = "ann did not move within 180000 ms and a margin of 100 ms"


class Person:
    """Ann's session on a server, with what it has sent and shown."""

    def __init__(self, *, logged_in=True, **config):
        self.sent, self.shown = [], []
        self.display = TextDisplay()
        self.display.notify = lambda text, style="": self.shown.append(text)
        config = SessionConfig(identity=oxi.Id("ann"), on_server=True, **config)
        self.session = Session(config, self.sent.append, self.display)
        if logged_in:
            self.hears(oxi.Welcome("ann"))

    def hears(self, *messages):
        for message in messages:
            self.session.handle(message)

    def types(self, *lines):
        for line in lines:
            handle_line(self.session, self.display, line)

    def starts(self, game="oxomium", seat=0, moves="", **facts):
        moves, players = moves.split(), ("bob", "ann") if seat else ("ann", "bob")
        self.hears(oxi.NewGame("1-1", game, seat, players, False, **facts))
        self.hears(oxi.Position("1-1", "", len(moves), moves))

    def is_asked(self):
        self.hears(oxi.Go(1, "1-1", (), (180_000, 180_000)))


def test_a_loss_on_time_is_told_in_words_and_empties_the_clock():
    ann = Person()
    ann.starts()
    ann.is_asked()
    ann.hears(oxi.Result("1-1", 1, "time", [], detail=TIME_OUT))
    assert ann.session.results == ["ann ran out of time.", "Game over: bob wins (time ran out)."]
    assert ann.session.view().clocks_ms == (0, 180_000)


def test_the_prompt_says_why_a_move_is_free():
    ann = Person()
    ann.starts("ultimate", 1, "e5 d5 b5 d4 b2 d6 b8")
    ann.is_asked()
    assert ann.session.prompt().startswith("b8 points to board 5, which is won and closed")


def test_a_player_who_is_away_is_not_to_move(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(game_state.time, "monotonic", lambda: now[0])
    ann = Person()
    ann.starts(seat=1)
    ann.hears(oxi.Presence("1-1", 0, 30_000))
    assert "30 seconds" in ann.shown[-1]
    now[0] = 10
    assert ann.session.prompt() == "bob has lost the connection, and has 20 seconds to come back."
    assert "\n  X bob (away)" in as_text(ann.session.view())
    ann.hears(oxi.Presence("1-1", 0))
    assert (ann.shown[-1], ann.session.prompt()) == ("bob is back.", "bob is to move.")


@pytest.mark.parametrize(
    ("code", "said", "shown"),
    [
        ("unknown", "no game; `list` shows those", "no game; the list command shows those"),
        ("unexpected", "you are not in a game; send `seek`", "you are not in a game; type seek"),
        ("declined", 'bob declined, saying "`no`"', 'bob declined, saying "`no`"'),
    ],
)
def test_an_error_names_commands_and_not_messages(code, said, shown):
    ann = Person()
    ann.hears(oxi.Error(code, said))
    assert ann.shown == [shown]


def test_a_refused_login_names_no_message():
    with pytest.raises(SessionError, match=r"^cannot log in: ann needs its token$"):
        Person(logged_in=False).hears(oxi.Error("unauthorized", "ann needs its token", "id"))


def test_again_keeps_the_clock_for_the_player_who_accepted():
    ann = Person()
    ann.hears(oxi.Challenge("bob", "ultimate", "30+10", "1"))
    ann.types("accept")
    ann.starts("ultimate", 1, tc="30+10")
    ann.hears(oxi.Result("1-1", 1, "resign", []))
    ann.types("again")
    assert ann.sent[-1] == oxi.Seek("ultimate", "bob", 0, "30+10")


def test_a_house_bot_has_a_gentle_level_that_is_shown_and_kept():
    ann = Person(default_levels={"bob": 3})
    ann.types("seek oxomium Bob", "seek oxomium cat", "seek oxomium bob level=7 seed=1")
    assert [seek.options for seek in ann.sent[-3:]] == [{"Level": 3}, None, {"Level": "7"}]
    ann.starts(tc="600+5", level=7)
    assert "level 7; for another, add level=N" in ann.shown[-1]
    assert "bob (level 7)" in as_text(ann.session.view())
    ann.hears(oxi.Result("1-1", 1, "resign", []))
    ann.types("again")
    assert ann.sent[-1] == oxi.Seek("oxomium", "bob", 1, "600+5", "1", {"Level": 7})


@pytest.mark.parametrize(
    ("game", "lines", "move"),
    [("oxomium", ["d4", "E 5", "", "hlep"], "e5"), ("oxo-a", [""], "roll")],
)
@pytest.mark.parametrize("logged_in", [False, True])
def test_a_move_typed_before_the_game_is_ready_is_played(game, lines, move, logged_in):
    ann = Person(request=oxi.Seek(game, "bob"), logged_in=logged_in)
    ann.types(*lines)
    ann.hears(oxi.Welcome("ann"), oxi.Queued(game))
    assert "will be played" in ann.session.prompt()
    ann.starts(game)
    ann.is_asked()
    assert ann.sent[-1] == oxi.BestMove(move, 1)


@pytest.mark.parametrize("lines", [["a1"], ["e5", "leave", "seek oxomium"]])
def test_an_early_move_is_not_played_if_it_is_illegal_or_was_for_another_seek(lines):
    ann = Person(request=oxi.Seek("oxomium", "bob"))
    ann.types(*lines)
    ann.starts()
    ann.is_asked()
    assert isinstance(ann.sent[-1], oxi.Seek)
    assert ("a1 was not played: you must play in board 5" in ann.shown) == ("a1" in lines)


def test_there_is_no_undo_on_a_server():
    ann = Person()
    ann.starts(moves="e5 d4")
    ann.types("undo")
    assert ann.shown[-1] == "undo is for games against a bot, without a server"


@pytest.mark.parametrize(("auto_strike", "plies"), [(False, [15, 14, 12]), (True, [14, 12, 7])])
def test_a_step_of_undo_in_oxo_is_a_move_that_was_typed(auto_strike, plies):
    asked = []
    ann = Person(take_back=asked.append, auto_strike=auto_strike)
    moves = "roll =X5 X@c2 end roll =O7 O@f3 end roll =X8 X@c3 end roll =O1 O@d2 b2-d2"
    ann.starts("oxo-b", 1, moves)
    for _ in plies:
        ann.types("undo")
        ann.starts("oxo-b", 1)
    assert asked == plies
