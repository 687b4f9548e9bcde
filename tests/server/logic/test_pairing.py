from collections import Counter
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.ratings.pairing import (
    BatchPairer,
    Candidate,
    RatingEstimate,
    pair_everyone,
    schedule_game,
)
from oxo_server.storage.players import Player


def candidate(name, elo=0.0, standard_error=30.0, *, is_anchor=False):
    made = Candidate(Player(name), is_anchor)
    made.update(RatingEstimate(elo, standard_error))
    return made


def names(pairs):
    return {frozenset(c.player.name for c in pair) for pair in pairs}


def test_neighbours_meet():
    field = [candidate(n, elo) for n, elo in zip("abcd", (0, 900, 40, 850), strict=True)]
    assert names(pair_everyone(field, [])) == {frozenset("ac"), frozenset("bd")}


def test_the_most_doubtful_chooses_first_and_an_anchor_fills_in():
    field = [candidate("a", 0), candidate("b", 100), candidate("n", 190, standard_error=300)]
    anchors = [candidate("w", -900, is_anchor=True), candidate("s", 50, is_anchor=True)]
    assert names(pair_everyone(field, anchors)) == {frozenset("nb"), frozenset("as")}


def test_nobody_meets_one_opponent_twice_running_while_there_is_another():
    field = [candidate(n, elo) for n, elo in zip("abcd", (0, 900, 40, 850), strict=True)]
    rounds = [names(pair_everyone(field, [])) for _ in range(20)]
    assert not any(before & after for before, after in pairwise(rounds))


def test_whoever_sits_out_chooses_first_the_next_time():
    field = [candidate("a", 0, 300), candidate("b", 0, 300), candidate("far", 2000)]
    assert names(pair_everyone(field, [])) == {frozenset("ab")}
    field[0].recent_opponents.clear()
    field[1].recent_opponents.clear()
    assert field[2] in pair_everyone(field, [])[0]


def test_a_clients_new_version_is_no_new_opponent():
    ann, far, changing = candidate("ann", 0, 400), candidate("far", 900), candidate("changing")
    changing.is_client = True
    schedule_game(ann, changing)
    changing.player = Player("changing", "2")
    assert names(pair_everyone([ann], [], [far, changing])) == {frozenset(("ann", "far"))}


@given(st.lists(st.tuples(st.floats(-9000, 9000), st.floats(1, 2000)), min_size=2, max_size=12))
def test_nobody_is_starved_and_seats_are_shared_out(forms):
    field = [candidate(str(number), *form) for number, form in enumerate(forms)]
    anchor = candidate("anchor", is_anchor=True)
    paired = [c for pair in pair_everyone(field, [anchor]) for c in pair if c is not anchor]
    assert Counter(paired) == Counter(field)

    pairer = BatchPairer(field)
    games = [pairer.next_pair() for _ in range(20 * len(field))]
    for start in range(0, len(games), 4 * len(field)):
        assert {c for pair in games[start : start + 4 * len(field)] for c in pair} == {*field}
    assert max(abs(c.seat_balance) for c in field) <= 4


def test_without_openings_the_seats_alternate_against_each_opponent():
    own, others = Candidate(Player("own"), takes_openings=False), [candidate("a"), candidate("b")]
    starts = Counter()
    for _ in range(10):
        for other in others:
            starts[other] += schedule_game(own, other)[0] is own
    assert [starts[other] for other in others] == [5, 5]


def test_a_newcomer_gets_the_games():
    field = [candidate(str(number), 100 * number) for number in range(10)]
    newcomer = candidate("new", 420, standard_error=400)
    pairer = BatchPairer([*field, newcomer])
    games = [pairer.next_pair() for _ in range(20)]
    assert all(newcomer in pair for pair in games)
    assert all(abs(first.elo - second.elo) < 300 for first, second in games)


def test_a_new_version_starts_where_the_last_stands_and_is_provisional():
    greedy, old, new = Player("greedy"), Player("ann", "1"), Player("ann", "2")
    games = [(old, greedy, 150, 0, 50, 0), (greedy, old, 50, 0, 150, 0)]
    form = Leaderboard(games).estimate_of(new, ["1"])
    assert (round(form.elo, -1), form.standard_error) == (190, RatingEstimate().standard_error)
    standings = Leaderboard([*games, (new, greedy, 3, 0, 1, 0)]).standings
    assert [standings[player].provisional for player in (greedy, old, new)] == [False, False, True]
    assert standings[greedy].elo == 0
