"""Accepting, declining and withdrawing challenges, and which `readyok` accepts one."""

import pytest
import trio

from oxo_server.serve.challenges import REMINDER_S

GAME = "oxomium"


async def challenge(arena, name, opponent="bob"):
    """Return a new client that has challenged the opponent. Its `id` is the challenge's."""
    peer = await arena.join(name)
    peer.send("seek", game=GAME, opponent=opponent)
    peer.id = (await peer.expect("queued"))["challenge_id"]
    return peer


@pytest.fixture
async def bob(arena):
    return await arena.join("bob", explicit_accept=True)


async def test_only_accept_accepts_for_a_client_that_says_so(arena, bob):
    ann = await challenge(arena, "ann")
    await bob.expect("challenge", name="ann", challenge_id=ann.id)
    bob.send("readyok")
    assert await bob.hears_nothing()
    bob.send("accept", challenge_id=ann.id)
    await bob.expect("newgame", players=["ann", "bob"])
    await ann.expect("newgame")


@pytest.mark.parametrize(
    ("reason", "told"),
    [
        (None, "bob declined"),
        ('too "long"\x1b[2J\n!', """bob declined, saying "too 'long'\\x1b[2J\\n!\""""),
        ("z" * 60_000, f'bob declined, saying "{"z" * 200}..."'),
    ],
    ids=["none", "escapes", "long"],
)
async def test_a_decline_before_the_readyok_needs_no_field_in_id(arena, reason, told):
    bob = await arena.join("bob")
    ann, cat = await challenge(arena, "ann"), await challenge(arena, "cat")
    await bob.until("isready")
    bob.send("decline", reason=reason)
    bob.send("readyok")
    await ann.expect("error", code="declined", request="seek", message=told)
    await bob.expect("challenge", challenge_id=cat.id)
    await bob.expect("isready")
    assert await bob.hears_nothing()
    assert arena.state_of("ann") == "IDLE"
    bob.send("readyok")
    await bob.expect("newgame", players=["cat", "bob"])


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ({"type": "withdraw"}, "withdrawn"),
        ({"type": "leave"}, "withdrawn"),
        ({"type": "seek", "game": "oxo-a"}, "replaced"),
        ({"type": "seek", "game": GAME, "opponent": "bob", "tc": "1"}, "replaced"),
        ({"type": "quit"}, "left"),
        ({"type": "isready"}, "expired"),
    ],
)
async def test_a_late_accept_starts_no_other_game(arena, bob, message, reason):
    ann, cat = await challenge(arena, "ann"), await challenge(arena, "cat")
    await bob.expect("challenge", name="ann")
    ann.send(**message)
    await bob.expect("cancelled", challenge_id=ann.id, name="ann", reason=reason)
    await bob.expect("challenge", name="cat")
    assert (await bob.ask("accept", challenge_id=ann.id))["code"] == "unknown"
    assert (await bob.ask("accept"))["message"].endswith(f"to play cat, accept {cat.id}")
    bob.send("accept")
    await bob.expect("newgame", players=["cat", "bob"])


async def test_a_shutdown_ends_the_offer_and_makes_no_other(arena, bob):
    challengers = [await challenge(arena, name) for name in ("ann", "cat")]
    await arena.server.drain()
    await bob.expect("challenge", name="ann")
    await bob.expect("cancelled", reason="shutdown")
    assert await bob.hears_nothing()
    for peer in challengers:
        assert (await peer.until("error"))["request"] == "seek"


async def test_nobody_answers_or_withdraws_the_challenge_of_another(arena, bob):
    ann, cat = await challenge(arena, "ann"), await arena.join("cat")
    for kind in ("accept", "decline", "withdraw"):
        for fields in ({}, {"challenge_id": ann.id}):
            assert (await cat.ask(kind, **fields))["code"] == "unknown"
    assert (await ann.ask("accept", challenge_id=ann.id))["code"] == "unknown"
    assert (await ann.ask("withdraw", challenge_id="9"))["code"] == "unknown"
    bob.send("accept")
    await ann.expect("newgame")


async def test_accepting_one_challenge_ends_the_clients_own(arena, bob):
    dan = await arena.join("dan", explicit_accept=True)
    ann = await challenge(arena, "ann")
    bob.send("seek", game=GAME, opponent="dan")
    await dan.expect("challenge", name="bob")
    await ann.expect(
        "notice", message="bob is seeking another game, so your challenge waits its turn"
    )
    bob.send("accept", challenge_id=ann.id)
    await dan.expect("cancelled", name="bob", reason="replaced")
    await ann.expect("newgame")


async def test_a_challenger_hears_that_its_opponent_is_busy_for_as_long_as_it_is(arena):
    ann, bob = await arena.pair()
    cat = await challenge(arena, "cat")
    assert cat.heard[-1]["busy"] == "playing"
    for minutes in range(3):
        await cat.expect("notice", message="bob is in a game, so your challenge waits its turn")
        assert trio.current_time() == minutes * REMINDER_S
    ann.send("resign")
    await bob.until("challenge")
    dan = await challenge(arena, "dan")
    assert dan.heard[-1]["busy"] == "challenged"
    await dan.expect("notice")
    await cat.expect("error", message="bob did not accept within 60 s")


async def heartbeat(arena, bob):
    await bob.expect("isready")


async def ladder_ping(arena, bob):
    bob.send("ladder", game=GAME)
    await bob.until("isready")
    for kind in ("leave", "ladder", "leave"):
        bob.send(kind, game=GAME)
    await bob.until("queued")


async def withdrawn_challenge(arena, bob):
    (await challenge(arena, "cat")).send("withdraw")
    await bob.until("cancelled")


async def expired_challenge(arena, bob):
    await challenge(arena, "cat")
    await bob.until("cancelled")


@pytest.mark.parametrize(
    "earlier", [heartbeat, ladder_ping, withdrawn_challenge, expired_challenge]
)
async def test_the_answer_to_an_earlier_isready_accepts_nothing(start, earlier):
    arena = start(limits={"idle": 200}, ladder={"anchors": ["random"]})
    bob = await arena.member("bob")
    await earlier(arena, bob)
    await challenge(arena, "ann")
    await bob.until("challenge")
    await bob.expect("isready")
    bob.send("readyok")
    assert await bob.hears_nothing()
    bob.send("readyok")
    await bob.expect("newgame", players=["ann", "bob"])


async def test_a_client_that_answers_only_heartbeats_accepts_nothing_and_stays(start):
    """The terminal client of release 0.1.0 does this."""
    arena = start(limits={"idle": 20})
    bob = await arena.join("bob")
    await challenge(arena, "ann")
    while trio.current_time() < 100:
        await bob.until("isready")
        if bob.heard[-2]["type"] != "challenge":
            bob.send("readyok")
    assert arena.state_of("bob") == "IDLE"
    assert not [message for message in bob.heard if message["type"] == "newgame"]


async def test_a_client_that_ignored_some_challenges_can_still_accept_by_readyok(arena):
    bob = await arena.join("bob")
    for name in ("cat", "dan", "eve", "ann"):
        await challenge(arena, name)
    while (message := await bob.until("challenge", "newgame"))["type"] == "challenge":
        if message["name"] == "ann":
            bob.send("readyok")
    assert message["players"] == ["ann", "bob"]
    assert trio.current_time() == 3 * 60 + 2


async def test_a_client_that_ignored_a_challenge_can_still_play_on_a_ladder(start):
    arena = start(ladder={"anchors": ["random"]})
    bob = await arena.member("bob")
    await expired_challenge(arena, bob)
    bob.send("ladder", game=GAME)
    await bob.until("isready")
    bob.send("readyok")
    await bob.expect("newgame", rated=True)


async def test_people_type_their_answers(arena):
    ann, bob = await arena.connect(), await arena.connect()
    bob.type("id bob")
    await bob.until_text("Welcome")
    ann.type("id ann\nseek oxomium bob")
    await bob.until_text("Or type: accept 1. To refuse: decline 1 [REASON]")
    bob.type("decline 1 try tc=60")
    await bob.until_text("You have declined the challenge from ann.")
    await ann.until_text('Error: bob declined, saying "try tc=60"')
    ann.type("seek oxomium bob\nwithdraw\nseek oxomium bob tc=60")
    await ann.until_text("You have withdrawn your challenge.")
    await bob.until_text("The challenge from ann was withdrawn.")
    await bob.until_text("accept 3")
    bob.type("accept 3")
    await ann.until_text("Your move (1:00 left)")
