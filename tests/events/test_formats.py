"""Pairings and rankings, with made-up results."""

from collections import Counter
from itertools import combinations
from random import Random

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
