from collections import Counter
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from oxo_server.ladder.board import Board
from oxo_server.ladder.pairing import Contender, Form, Rota, pair_everyone
from oxo_server.storage.results import Player


def contender(name, elo=0.0, doubt=30.0, *, is_anchor=False):
    made = Contender(Player(name), is_anchor)
    made.take_on(Form(elo, doubt))
    return made


def names(pairs):
    return {frozenset(c.player.name for c in pair) for pair in pairs}


def test_neighbours_meet():
    field = [contender(n, elo) for n, elo in zip("abcd", (0, 900, 40, 850), strict=True)]
    assert names(pair_everyone(field, [])) == {frozenset("ac"), frozenset("bd")}


def test_the_most_doubtful_chooses_first_and_an_anchor_fills_in():
    field = [contender("a", 0), contender("b", 100), contender("n", 190, doubt=300)]
    anchors = [contender("w", -900, is_anchor=True), contender("s", 50, is_anchor=True)]
    assert names(pair_everyone(field, anchors)) == {frozenset("nb"), frozenset("as")}


def test_nobody_meets_one_opponent_twice_running_while_there_is_another():
    field = [contender(n, elo) for n, elo in zip("abcd", (0, 900, 40, 850), strict=True)]
    rounds = [names(pair_everyone(field, [])) for _ in range(20)]
    assert not any(before & after for before, after in pairwise(rounds))


@given(st.lists(st.tuples(st.floats(-9000, 9000), st.floats(1, 2000)), min_size=2, max_size=12))
def test_nobody_is_starved_and_seats_are_shared_out(forms):
    field = [contender(str(number), *form) for number, form in enumerate(forms)]
    anchor = contender("anchor", is_anchor=True)
    paired = [c for pair in pair_everyone(field, [anchor]) for c in pair if c is not anchor]
    assert Counter(paired) == Counter(field)

    rota = Rota(field)
    games = [rota.next_pair() for _ in range(20 * len(field))]
    for start in range(0, len(games), 4 * len(field)):
        assert {c for pair in games[start : start + 4 * len(field)] for c in pair} == {*field}
    assert max(abs(c.first_seats) for c in field) <= 4


def test_a_newcomer_gets_the_games():
    field = [contender(str(number), 100 * number) for number in range(10)]
    newcomer = contender("new", 420, doubt=400)
    rota = Rota([*field, newcomer])
    games = [rota.next_pair() for _ in range(20)]
    assert all(newcomer in pair for pair in games)
    assert all(abs(first.elo - second.elo) < 300 for first, second in games)


def test_a_new_version_starts_where_the_last_stands_and_is_provisional():
    greedy, old, new = Player("greedy"), Player("ann", "1"), Player("ann", "2")
    games = [(old, greedy, 150, 0, 50), (greedy, old, 50, 0, 150)]
    form = Board(games).form_of(new, ["1"])
    assert (round(form.elo, -1), form.doubt) == (190, Form().doubt)
    standings = Board([*games, (new, greedy, 3, 0, 1)]).standings
    assert [standings[player].provisional for player in (greedy, old, new)] == [False, False, True]
    assert standings[greedy].elo == 0
