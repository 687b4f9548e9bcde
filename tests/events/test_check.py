"""`oxo check`, on bots that conform and on bots that each break one rule."""

import json

import pytest
import trio

from oxo_engine import get_game
from oxo_server.launch.compliance import ComplianceCheck
from oxo_server.launch.program import Program
from tests.commands import oxo, oxo_json, scripted
from tests.memory import FakeBot, MemoryPool, Unready

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize("bot", ["random", "greedy", "mcts"])
def test_the_house_bots_conform(bot, monkeypatch):
    # The check asks for a hundred moves, and mcts would use all of its time on each.
    monkeypatch.setattr("oxo_server.launch.compliance.MOVETIME_MS", 10)
    report = oxo("check", bot, "--margin", 1000).stdout.splitlines()
    assert all(line.startswith("ok") for line in report[:-1] if "ompil" not in line)
    assert "ok    plays oxo-all" in report


@pytest.mark.parametrize(
    ("habit", "advice"),
    [
        ("stillborn", "no module named brains"),
        ("unflushed=all", "came only when it exited, so it must flush"),
        ("unflushed=bestmove", "came only when it exited, so it must flush"),
        ("slow=0.3", "over time"),
        ("cheat=a1", "you must play in board 5"),
        ("crash", "exited with status 3"),
        ("twice", "exactly once"),
        ("wrong-id", "dropped as stale"),
        ("strict", "that you do not know"),
    ],
)
def test_a_violation_is_named(habit, advice):
    assert advice in oxo("check", scripted(habit), "--timeout", 1.5, status=1).stdout


class Mute(FakeBot):
    on_oxi = None


class MovesTwice(FakeBot):
    async def on_go(self, message):
        line = json.dumps({"type": "bestmove", "id": message["id"], "move": message["legal"][0]})
        self.peer.type(f"{line}\n{line}")


class RepeatsItsMoveLate(FakeBot):
    async def on_go(self, message):
        for _ in range(2):
            self.peer.send("bestmove", id=message["id"], move=message["legal"][0])
            await trio.sleep(0.01)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        (Mute, "answer `oxi`"),
        (Unready, "answer every `isready`"),
        (MovesTwice, "exactly once"),
        (RepeatsItsMoveLate, "exactly once"),
    ],
)
async def test_a_missing_or_extra_answer_is_named(kind, advice, nursery, autojump_clock):
    pool = MemoryPool(nursery, bad=kind)
    findings = []
    await ComplianceCheck(pool, Program("cmd", ("bad",)), 100, print, findings.append).run(None)
    assert findings[-1].level == "FAIL"
    assert advice in findings[-1].advice


class Boastful(FakeBot):
    async def on_go(self, message):
        self.peer.send("info", nodes=50_000, score=35)
        await super().on_go(message)


async def test_too_many_nodes_and_an_invalid_field_are_each_noted_once(nursery, autojump_clock):
    pool, findings, notices = MemoryPool(nursery, bad=Boastful), [], []
    check = ComplianceCheck(pool, Program("cmd", ("bad",)), 100, notices.append, findings.append)
    await check.run(get_game("ultimate"))
    nodes, score = (finding for finding in findings if finding.level != "ok")
    assert (nodes.level, score.level, notices) == ("note", "note", [])
    assert "50,000 nodes where `go` allowed 100" in nodes.advice
    assert "not centipawns" in score.advice


async def findings_on(kind, nursery):
    pool, findings = MemoryPool(nursery, bad=kind), []
    check = ComplianceCheck(pool, Program("cmd", ("bad",)), 100, print, findings.append)
    await check.run(get_game("ultimate"))
    assert findings[-1].topic == "exits when told"
    return [finding for finding in findings if finding.level != "ok"]


class SingleThreaded(FakeBot):
    async def on_go(self, message):
        await trio.sleep(message.get("movetime_ms", 0) / 1000)
        await super().on_go(message)


class LateInLongSearches(FakeBot):
    async def on_go(self, message):
        await trio.sleep(message.get("movetime_ms", 0) * 1.5 / 1000)
        await super().on_go(message)


class SilencedByStop(FakeBot):
    async def on_go(self, message):
        if message.get("movetime_ms", 0) < 1000:
            await super().on_go(message)


@pytest.mark.parametrize(
    ("kind", "level", "advice"),
    [
        (SingleThreaded, "note", "ignores `stop`"),
        (LateInLongSearches, "FAIL", "over time"),
        (SilencedByStop, "FAIL", "sent no move"),
    ],
)
async def test_ignoring_stop_fails_only_without_a_move_in_time(
    kind, level, advice, nursery, autojump_clock
):
    (finding,) = await findings_on(kind, nursery)
    assert (finding.level, finding.topic) == (level, "answers `stop` at once")
    assert advice in finding.advice


def test_a_bot_that_ignores_stop_conforms():
    report = oxo_json("check", scripted("ponder"), "--game", "ultimate", "--margin", 1000)
    (note,) = (finding for finding in report["findings"] if finding["level"] != "ok")
    assert (report["ok"], note["level"]) == (True, "note")


class WholeNumbersOnly(FakeBot):
    def identity(self):
        options = [
            {"name": "C", "kind": "float", "default": 2, "min": 0, "max": 2},
            {"name": "Decay", "kind": "spin", "default": 0.5},
            {"name": "Far", "kind": "float", "default": 3, "max": 1},
            {"name": "Text", "kind": "float", "default": "1.4"},
        ]
        return {"name": "whole", "options": options}

    async def on_setoption(self, message):
        if message["value"] % 1:
            self.exit()


async def test_what_would_spoil_a_tuning_run_is_noted(nursery, autojump_clock):
    declared, fractions = await findings_on(WholeNumbersOnly, nursery)
    assert (declared.level, fractions.level) == ("note", "note")
    assert [line.split()[0] for line in declared.advice.splitlines()] == ["Decay", "Far", "Text"]
    assert fractions.topic == "takes fractions for its float options"


def test_what_costs_no_game_is_only_noted():
    report = oxo("check", scripted("noisy", "name=a/b"), "--game", "ultimate").stdout
    assert "note  stray output" in report
    assert "would call it a_b" in report
