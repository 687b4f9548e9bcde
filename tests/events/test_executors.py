"""Playing one job: in this process, on a mock clock, and through a worker's messages."""

import subprocess
import sys

import msgspec
import pytest
import trio
from msgspec.structs import replace

from oxo_engine import Limit, get_game
from oxo_server.executors import worker
from oxo_server.executors.local import LocalExecutor
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant, Rules
from tests.events.support import entrant, make_job
from tests.memory import Hung, MemoryPool, Unready


async def play(pool, job):
    records = []

    async def store(record):
        records.append(record)

    await LocalExecutor(pool, 1, print).play(job, store)
    (record,) = records
    return record


@pytest.mark.parametrize(
    ("kind", "detail"), [(Unready, "sent no `readyok` within 30 s"), (Hung, "the timeout of 60 s")]
)
async def test_only_the_bot_that_timed_out_is_restarted(kind, detail, nursery, autojump_clock):
    pool = MemoryPool(nursery, bad=kind)
    for _ in range(2):
        record = await play(pool, make_job(entrant("bad"), entrant("good")))
        assert (record.winner, record.reason) == (1, "time")
        assert detail in record.detail
    assert sorted(bot.program.words[0] for bot in pool.started) == ["bad", "bad", "good"]


async def test_the_bots_hear_a_result_only_once_it_is_stored(nursery, autojump_clock):
    pool = MemoryPool(nursery)

    async def results_heard():
        await trio.sleep(1)
        return [[m["type"] for m in bot.peer.heard].count("result") for bot in pool.started]

    async def store(record):
        assert await results_heard() == [0, 0]

    await LocalExecutor(pool, 1, print).play(make_job(entrant("a"), entrant("b")), store)
    assert await results_heard() == [1, 1]


async def test_a_workers_messages_carry_every_field_on_one_line(nursery, autojump_clock):
    awkward = 'a\n\r\0\x1b\u2028"\\é\U0001f600'
    program = Program("cmd", ("a", awkward), awkward, ((awkward, awkward),), 5, 3)
    entrants = (Entrant("a", program, Limit(1500, 25, 100, 10**9, 7)), entrant("b"))
    job = make_job(entrant("a"), entrant("b"), rules=Rules("oxo-a", get_game("oxo-a").layout))
    record = replace(
        await play(MemoryPool(nursery), job),
        versions=(awkward, None),
        detail=awkward,
        times_ms=[None, 0.1 + 0.2, 1e-9],
        info=[None, {"nodes": 2**64, "score": -1 / 3, "pv": [awkward]}],
        stderr=[awkward],
    )
    job = replace(job, entrants=entrants, secret=bytes(range(256)), timeout_s=0.1 + 0.2, rated=True)
    for message, decode in [
        (worker.Play(job), worker.decode_runner_message),
        (worker.Finished(1, record), worker.decode_worker_message),
    ]:
        line = msgspec.json.encode(message)
        assert b"\n" not in line
        assert decode(line) == message


def test_a_worker_starts_without_psutil():
    script = "import sys, oxo_server.executors.worker; sys.exit('psutil' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
