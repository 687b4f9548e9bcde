"""Renaming, merging, retiring, pinning and hiding, and undoing all of it."""

from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from oxo_engine import InputError
from oxo_server.storage.database import Database
from oxo_server.storage.league import Selector
from oxo_server.storage.league_editor import editing
from oxo_server.storage.names import register
from oxo_server.storage.players import LADDER
from tests.commands import oxo, oxo_json, refusal, stored
from tests.events.support import codes, quick
from tests.league.support import counts, match, ratings, store

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture
def league(scratch):
    store(*match("ann@1", "bob", 12, 2, 6), *match("ann@2", "bob", 16, 0, 4))
    store(*match("bob", "greedy", 14, 0, 6), *match("bobby", "greedy", 6, 0, 4), kind=LADDER)
    store(*match("bob", "bobby", 2, 0, 2))


def change(*arguments):
    return oxo_json("league", *arguments)["changes"]


def everything():
    return [oxo_json(command) for command in ("ratings", "players", "games", "events")]


@pytest.mark.usefixtures("league")
@pytest.mark.parametrize(
    ("made", "inverse"),
    [
        (["rename", "ann", "Anna"], ["undo"]),
        (["rename", "ann [1]", "ann [first]"], ["rename", "ann [first]", "ann [1]"]),
        (["rename", "ann", "anna"], ["rename", "anna", "ann"]),
        (["merge", "bobby", "bob"], ["unmerge", "bobby"]),
        (["merge", "ann [1]", "ann [2]"], ["undo", 1]),
        (["retire", "ann [1]", "bob"], ["unretire", "bob", "ann"]),
        (["pin", "bob=1500"], ["unpin", "bob"]),
        (["hide", 1, 3], ["unhide", 1, 3]),
    ],
)
def test_a_change_can_be_undone_and_touches_no_game(made, inverse):
    before, games = everything(), oxo("export").stdout
    change(*made)
    assert everything() != before
    assert oxo("export", "--hidden").stdout == games
    change(*inverse)
    assert everything() == before


@pytest.mark.usefixtures("league")
def test_any_run_of_changes_is_undone_and_loses_no_game_meanwhile():
    before, random = everything(), Random(1)
    names = ["ann", "ann [1]", "ann [2]", "bob", "bobby", "x", "x [1]", "y"]
    for _ in range(6):
        with closing(Database(Path("oxo.db"))) as database, editing(database) as editor:
            while len(editor.added) < 6:
                one, other = random.sample(names, 2)
                new = Selector(random.choice("xy"), random.choice([None, "1"]))
                method, arguments, options = random.choice(
                    [
                        (editor.rename, (one, new, None), {}),
                        (editor.merge, (one, other, None), {}),
                        (editor.retire, (one,), {"is_retired": random.random() < 0.7}),
                        (editor.pin, (one, random.randrange(100), None, None), {}),
                    ]
                )
                try:
                    method(*arguments, **options)
                except InputError:
                    continue
        assert oxo_json("games")["total"] == before[2]["total"]
        assert ratings("--retired")["greedy"]["games"] == 30
        change("undo", *(entry.number for entry in editor.added))
        assert everything() == before


@pytest.mark.usefixtures("league")
def test_a_renamed_player_keeps_its_rating_and_gets_later_games_under_the_old_name():
    before = ratings()
    change("rename", "ann", "Anna")
    assert ratings()["Anna@2"] == before["ann@2"] | {"name": "Anna"}
    store(("ann@2", "bob", 0), ("ann@3", "bob", 0))
    assert [(name, row["games"]) for name, row in sorted(ratings().items())[:3]] == [
        ("Anna@1", 20),
        ("Anna@2", 21),
        ("Anna@3", 1),
    ]
    assert oxo_json("games", "--player", "ann")["games"][0]["players"] == ["Anna", "bob"]


@pytest.mark.usefixtures("league")
@pytest.mark.parametrize("old", ["bob", "ann [1]"])
def test_renaming_back_frees_the_name(old):
    before, new = ratings(), old.replace(old[:3], "beta")
    change("rename", old, new)
    change("rename", new, old)
    assert ratings() == before
    store(("beta@1", "greedy", 0))
    assert ratings()["beta@1"]["games"] == 1


@pytest.mark.usefixtures("league")
def test_a_name_that_has_been_played_under_stays_with_its_player():
    change("rename", "bob", "beta")
    store(("beta", "greedy", 0))
    change("rename", "beta", "bob")
    assert oxo_json("versus", "bob", "greedy")["totals"]["games"] == 21


@pytest.mark.usefixtures("league")
@pytest.mark.parametrize(
    ("made", "refused", "cause"),
    [
        (["rename", "bob", "z [1]"], ["rename", "bobby", "bob"], "an old name of z [1]"),
        (["pin", "bobby=5"], ["merge", "bobby", "bob"], "bob would be too"),
        (["retire", "bobby []"], ["merge", "bobby", "bob"], "only one of bobby and bob"),
    ],
)
def test_a_change_with_a_hidden_effect_on_another_player_is_refused(made, refused, cause):
    change(*made)
    assert cause in refusal("league", *refused)


@pytest.mark.usefixtures("league")
def test_undo_alone_takes_back_the_last_command():
    change("hide", 1)
    change("merge", "bobby", "bob")
    merged = everything()
    change("unmerge", "bobby")
    change("undo")
    assert everything() == merged


@pytest.mark.usefixtures("league", "memory_bots")
def test_whoever_uses_an_old_or_a_shared_name_is_told():
    change("rename", "bob", "rob")
    said = oxo("match", quick("bob"), quick("rob"), "--games", 2).stderr
    assert "bob is rob, and games between the two are not rated" in said
    assert "shares its rating with the games of bob" in oxo("token", "rob").stderr
    assert ratings("--anchor", "bob")["rob"]["elo"] == 0


def test_the_totals_stay_those_of_the_visible_games():
    random = Random(1)
    for _ in range(5):
        names = [random.sample(["ann", "anna", "bob"], 2) for _ in range(12)]
        store(*((*pair, number % 2) for number, pair in enumerate(names)), repeating=True)
    with closing(Database(Path("oxo.db"))) as database, database.transaction():
        database.carry_over(5, [(100, 1), (101, 14)])
    change("merge", "anna", "ann")
    hidden = set()
    for event in random.choices(range(1, 6), k=12):
        change("unhide" if event in hidden else "hide", event)
        hidden ^= {event}
        games = [
            (*game["players"], int(game["game_id"][2:]))
            for game in oxo_json("games", "--limit", 99)["games"]
            if "bob" in game["players"]
        ]
        row = ratings().get("bob", {"games": 0, "repeats": 0})
        assert (row["games"], row["repeats"]) == (len(games), len(games) - len(set(games)))


@pytest.mark.usefixtures("league")
def test_merged_players_are_rated_as_if_they_had_always_been_one():
    store(*match("ann@1", "bob", 12, 2, 6), *match("ann@2", "bob", 16, 0, 4), db="one.db")
    store(*match("bob", "greedy", 14, 0, 6), *match("bob", "greedy", 6, 0, 4), db="one.db")
    change("merge", "bobby", "bob")
    assert ratings() == ratings("--db", "one.db")


def test_a_merge_finds_the_games_that_the_two_had_both_played():
    for name in ("ann", "anna"):
        store(*match(name, "bob", 2, 0, 2), repeating=True)
    assert ratings()["bob"]["repeats"] == 0
    change("merge", "anna", "ann")
    assert (ratings()["ann"]["games"], ratings()["ann"]["repeats"]) == (8, 4)


@pytest.mark.usefixtures("league")
def test_a_retired_player_leaves_the_standings_and_still_links_the_others():
    before = ratings()
    change("retire", "bob")
    after = ratings()
    assert [(name, row["rank"], row["elo"]) for name, row in after.items()] == [
        (name, rank, before[name]["elo"])
        for rank, name in enumerate(["ann@2", "ann@1", "bobby", "greedy"], 1)
    ]
    assert after["ann@1"]["los"] != before["ann@1"]["los"]
    assert ratings("--retired")["bob"].items() >= {"rank": None, "retired": True}.items()


@pytest.mark.usefixtures("memory_bots")
def test_a_retired_version_gets_no_games_in_a_batch_ladder():
    field = [quick("a", version=1), quick("a", version=2), quick("b"), "--seed", 1]
    oxo("ladder", *field, "--games", 12)
    change("retire", "a [1]")
    result = oxo_json("ladder", *field, "--games", 12)
    assert "retired" in codes(result)
    assert {record.versions[record.players.index("a")] for record in stored()[12:]} == {"2"}
    change("retire", "b")
    assert "fewer than two bots can play" in refusal("ladder", *field, status=1)


@pytest.mark.usefixtures("league")
def test_one_pin_shifts_the_scale_and_two_hold_both_players():
    before = ratings()
    change("pin", "greedy=1000")
    for name, row in ratings().items():
        assert row["elo"] == pytest.approx(before[name]["elo"] + 1000, abs=0.01)
        assert (row["error95"], row["pinned"]) == (before[name]["error95"], name == "greedy")
    change("pin", "ann [2]=2000")
    pinned = ratings()
    assert (pinned["ann@2"]["elo"], pinned["greedy"]["elo"]) == (2000, 1000)
    assert before["bob"]["elo"] + 1100 < pinned["bob"]["elo"] < 2000
    assert ratings("--anchor", "greedy") == before
    assert ratings("--pin", "bob=-5")["bob"]["elo"] == -5


@pytest.mark.parametrize(
    ("elo", "warnings"), [(150, []), (190, []), (500, ["pins"]), (0, ["pins"])]
)
def test_pins_that_the_games_contradict_come_with_a_warning(elo, warnings):
    store(*match("ann", "bob", 75, 0, 25), *match("cat", "bob", 5, 0, 5))
    assert codes(oxo_json("ratings", "--pin", "bob=0", "--pin", f"ann={elo}")) == warnings


def test_a_pin_may_hold_in_one_table_only():
    store(("ann", "bob", 0, {"conditions": "1+0"}), ("ann", "bob", 0, {"conditions": "2+0"}))
    change("pin", "bob=500", "--conditions", "2+0")
    rows = oxo_json("ratings")["ratings"]
    assert [(row["conditions"], row["elo"]) for row in rows if row["pinned"]] == [("2+0", 500)]


def test_players_that_no_games_link_have_no_likelihood():
    store(*match("ann", "bob", 9, 0, 1), *match("cat", "dan", 6, 0, 4))
    rows = ratings()
    assert list(rows) == ["ann", "cat", "dan", "bob"]
    assert [row["los"] is None for row in rows.values()] == [True, False, True, True]


def test_a_hidden_event_counts_for_nothing_even_if_it_goes_on():
    for _ in range(2):
        store(*match("ann", "bob", 3, 0, 1), repeating=True)
    assert ratings()["ann"]["repeats"] == 4
    change("hide", 1)
    assert (counts(ratings()["ann"]), ratings()["ann"]["repeats"]) == ((3, 0, 1), 0)
    assert ratings("--hidden")["ann"]["games"] == 8
    assert ratings("--event", 1)["ann"]["games"] == 4
    exported = oxo("export")
    assert len(exported.stdout.splitlines()) == 4
    assert "Hidden events are left out: 1" in exported.stderr
    assert "Hidden events are left out: 1" in oxo("ratings").stdout


@pytest.mark.usefixtures("memory_bots")
def test_games_that_are_added_to_a_hidden_event_are_hidden_and_come_back():
    oxo("match", quick("a"), quick("b"), "--games", 2, "--seed", 1)
    change("hide", 1)
    oxo("resume", "--games", 6)
    assert ratings() == {}
    change("unhide", 1)
    assert ratings()["a"]["games"] == 6


@pytest.mark.usefixtures("league")
def test_the_log_keeps_everything_and_an_undo_can_be_undone():
    change("rename", "ann", "anna")
    change("undo")
    change("undo", 2)
    assert "anna@1" in ratings()
    assert [(row["summary"], row["undone_by"]) for row in change("log")] == [
        ("redo 1: rename ann to anna", None),
        ("undo 1: rename ann to anna", 3),
        ("rename ann to anna", None),
    ]


@pytest.mark.usefixtures("league")
def test_a_name_that_is_somebodys_takes_force():
    with closing(Database(Path("oxo.db"))) as database:
        register(database, "bobby")
    assert "registered name" in refusal("league", "merge", "bobby", "bob")
    assert "house bot" in refusal("league", "merge", "bob", "greedy")
    change("merge", "bobby", "bob", "--force")


@pytest.mark.usefixtures("league")
def test_a_name_whose_versions_have_all_gone_says_where():
    change("merge", "bobby", "ann [2]")
    assert "'bobby' is now ann [2]" in refusal("games", "--player", "bobby")


@pytest.mark.usefixtures("memory_bots")
def test_a_report_follows_the_league():
    oxo("ladder", *map(quick, ("bob", "bobby", "greedy")), "--games", 12, "--seed", 1)
    change("rename", "bobby", "robert")
    change("retire", "bob")
    change("pin", "greedy=1000")
    oxo("report", "site")
    page = Path("site/index.html").read_text()
    assert "robert" in page
    assert "Ratings are pinned: greedy to 1000" in page
    assert "<bdi>bob</bdi> is retired" in page


@pytest.mark.usefixtures("league")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rename", "ann", "BOB"], "use `oxo league merge`"),
        (["rename", "ann", "ann"], "has that name already"),
        (["rename", "ann", ""], "cannot name a player"),
        (["merge", "bob", "Bob"], "into itself"),
        (["retire", "bob", "nobody"], "unknown player"),
        (["retire"], "say what to change"),
        (["unretire", "bob"], "not retired"),
        (["pin", "ann=5"], "several versions"),
        (["pin", "bob=nan"], "a pinned rating"),
        (["pin", "bob"], "PLAYER=ELO"),
        (["unpin", "bob"], "has no pin"),
        (["unmerge", "bob"], "has not been merged"),
        (["hide", 99], "there is no event 99"),
        (["retire", "x\udcff"], "unknown player"),
        (["undo"], "no change to undo"),
    ],
)
def test_a_wrong_change_is_refused_whole(arguments, cause):
    assert cause in refusal("league", *arguments)
    assert change("log") == []
