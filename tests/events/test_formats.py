"""Pairings and rankings, with made-up results."""

from collections import Counter
from itertools import combinations
from random import Random
from zlib import crc32

import pytest

from oxo_engine import Limit, get_game
from oxo_server.events.schedule import Schedule
from oxo_server.formats import format_for
from oxo_server.formats.round_robin import TOUR_GAMES
from oxo_server.formats.swiss import max_rounds
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant, Event, Openings, Rules
from oxo_server.model.tally import Tally
from oxo_server.storage.database import Result


def better_seed_wins(job):
    return Result(job.players.index(min(job.players)), "line", (0, 0))


def all_draws(job):
    return Result(None, "exhausted", (0, 0))


def at_random(seed):
    random = Random(seed)
    return lambda job: Result(random.choice([0, 1, None]), "line", (0, 0))


def run(name, players, decide, games=2, **settings):
    """The format at its end, and each stage's jobs."""
    names = TOUR_GAMES if name == "tour" else ["ultimate"]
    event = Event(
        format=name,
        rules=tuple(Rules(game, get_game(game).layout) for game in names),
        entrants=tuple(Entrant(f"p{n}", Program("cmd", ("x",)), Limit()) for n in range(players)),
        games=games,
        seed="1",
        openings=Openings(),
        margin_ms=0,
        timeout_s=1,
        **settings,
    )
    tally, schedule, stages = Tally(players), Schedule(event, 1), []
    format_ = format_for(event, tally)
    for stage in format_.stages():
        stages.append(list(schedule.jobs(stage)))
        for job in stages[-1]:
            tally.add(job, result := decide(job))
            format_.add(job, result)
    assert tally.played == format_.expected_games()
    return format_, stages


@pytest.mark.parametrize("players", [2, 3, 6, 7])
@pytest.mark.parametrize("games", [1, 4])
def test_a_round_robin(players, games):
    format_, (jobs,) = run("round-robin", players, better_seed_wins, games)
    met = Counter(tuple(sorted(job.players)) for job in jobs)
    assert met == dict.fromkeys(combinations(range(players), 2), games)
    assert max(map(abs, format_.tally.seat_balance)) == games * (players - 1) % 2
    assert format_.ranking() == list(range(players))


def test_a_gauntlet():
    _, (jobs,) = run("gauntlet", 4, all_draws)
    assert sorted(job.players for job in jobs) == [(0, 1), (0, 2), (0, 3), (1, 0), (2, 0), (3, 0)]


@pytest.mark.parametrize("players", [2, 3, 5, 6, 8, 9, 10, 13])
def test_a_swiss_never_repeats_and_shares_out_byes_and_seats(players):
    for rounds in range(1, max_rounds(players) + 1):
        for seed in range(3):
            format_, stages = run("swiss", players, at_random(seed), games=1, rounds=rounds)
            met = [frozenset(job.players) for jobs in stages for job in jobs]
            assert len(set(met)) == len(met) == players // 2 * rounds
            seated = [{player for job in jobs for player in job.players} for jobs in stages]
            assert {len(round_) for round_ in seated} == {players // 2 * 2}
            assert min(total.games for total in format_.tally.totals) >= rounds - 1
            assert max(map(abs, format_.tally.seat_balance)) <= 2


def test_a_swiss_pairs_like_with_like_and_gives_the_bye_to_the_last():
    format_, stages = run("swiss", 8, better_seed_wins)
    assert {frozenset(job.players) for job in stages[0]} == {
        frozenset({n, n + 4}) for n in range(4)
    }
    assert all(len({player < 4 for player in job.players}) == 1 for job in stages[1])
    assert [format_.points(player) for player in format_.ranking()] == [6, 4, 4, 4, 2, 2, 2, 0]

    format_, _ = run("swiss", 5, better_seed_wins, rounds=1)
    assert (format_.points(4), format_.remark(4)) == (2, "Buchholz 0, one bye")


def pairings_of(stages):
    return [sorted({"".join(map(str, sorted(j.players))) for j in jobs}) for jobs in stages]


@pytest.mark.parametrize("games", [1, 2])
def test_a_swiss_bye_meets_a_virtual_opponent(games):
    format_, stages = run("swiss", 5, better_seed_wins, games, rounds=3)
    assert pairings_of(stages) == [["02", "13"], ["04", "12"], ["01", "34"]]
    # Players 4, 3 and 2 have the byes. With those as draws, the scores are 3, 2, 0.5, 1.5 and 0.5.
    # A virtual opponent sums the points before its round, its loss in it, and its later draws.
    table = [
        (3, 0.5 + 0.5 + 2),
        (2, 1.5 + 0.5 + 3),
        (1, 3 + 2 + (0 + 0 + 0)),
        (2, 2 + (0 + 0 + 0.5) + 0.5),
        (1, (0 + 0 + 1) + 3 + 1.5),
    ]
    keys = [format_.ranking_key(player) for player in range(5)]
    assert keys == [(games * points, games * buchholz) for points, buchholz in table]
    assert format_.ranking() == [0, 1, 3, 4, 2]


def test_a_virtual_opponent_starts_from_the_players_points():
    format_, stages = run("swiss", 3, better_seed_wins, games=1, rounds=3)
    assert pairings_of(stages) == [["01"], ["02"], ["12"]]
    assert format_.remark(0) == f"Buchholz {1.5 + 0.5 + (2 + 0 + 0):g}, one bye"


def test_forfeits_meet_a_virtual_opponent_too():
    def decide(job):
        return better_seed_wins(job)._replace(forfeit=3 in job.players)

    format_, stages = run("swiss", 4, decide, games=1, rounds=2)
    assert pairings_of(stages) == [["02", "13"], ["01", "23"]]
    # With its forfeits as draws, 1 has 0.5 and 2 has 0.5. Each virtual opponent is a sum of the
    # points before the round, its result in the round, and the later draws.
    expected = [0.5 + 0.5, (0 + 0 + 0.5) + 2, 2 + (0 + 0 + 0), (0 + 1 + 0.5) + (0 + 1 + 0)]
    assert [format_.ranking_key(player)[1] for player in range(4)] == expected


def test_an_opponent_that_played_one_of_its_games_is_real():
    def decide(job):
        return better_seed_wins(job)._replace(forfeit=job.number == 1)

    format_, _ = run("swiss", 2, decide)
    assert [format_.ranking_key(player) for player in range(2)] == [(2, 0.5), (0, 1.5)]


def test_a_swiss_is_paired_as_stored_events_were():
    """A resumed event is paired again, so no change to a tie-break may change this checksum."""
    events = [
        run("swiss", players, at_random(seed), games=1, rounds=rounds)[1]
        for players, rounds in ((5, 3), (7, 4), (9, 5), (7, 7))
        for seed in range(4)
    ]
    seatings = [job.players for stages in events for jobs in stages for job in jobs]
    assert crc32(repr(seatings).encode()) == 2183580658


@pytest.mark.parametrize("players", [2, 3, 5, 8, 11])
def test_a_knockout_keeps_the_best_for_last(players):
    format_, stages = run("knockout", players, better_seed_wins, tiebreaks=5)
    assert set(stages[-1][0].players) == {0, 1}
    assert len(stages) == (players - 1).bit_length()
    assert [format_.remark(player) for player in format_.ranking()[:2]] == [
        "winner",
        "lost the final to p0",
    ]


def test_a_level_tie_goes_to_extra_pairs_and_then_to_a_lot():
    def decided_late(job):
        return Result(job.players.index(1), "line", (0, 0)) if job.number == 6 else all_draws(job)

    format_, stages = run("knockout", 2, decided_late, tiebreaks=5)
    assert (len(stages), format_.ranking()) == (3, [1, 0])
    format_, stages = run("knockout", 2, all_draws, tiebreaks=5)
    assert len(stages) == 6
    assert format_.remark(format_.ranking()[1]).endswith("by lot")


@pytest.mark.parametrize(
    ("scores", "points"),
    [
        ([(15, 14), (14, 15), (15, 14), (15, 0)], [1, 0]),
        ([(15, 14), (15, 3), (15, 14), (15, 3)], [0, 1]),
        ([(15, 9)] * 4, [0.5, 0.5]),
    ],
    ids=["most wins", "most points", "drawn"],
)
def test_a_tour(scores, points):
    def decide(job):
        score = scores[job.number - 1]
        return Result(score.index(15), "target", score)

    format_, (jobs,) = run("tour", 2, decide, games=4)
    assert [(job.rules.name, job.players[0]) for job in jobs] == [
        ("oxo-a", 0),
        ("oxo-b", 1),
        ("oxo-c", 0),
        ("oxo-d", 1),
    ]
    assert [format_.points(0), format_.points(1)] == points


def test_the_next_tour_swaps_who_starts_on_each_board():
    _, (jobs,) = run("tour", 2, all_draws, games=8)
    assert [job.players[0] for job in jobs] == [0, 1, 0, 1, 1, 0, 1, 0]
