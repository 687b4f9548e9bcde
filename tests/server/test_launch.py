"""Helper processes and the reaper, where a failure must be reported and survived."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
import trio
import trio.testing

from oxo_protocol import Notice, decode_server_message
from oxo_server.launch.helper import MessagePipe
from oxo_server.launch.process_group import wait_for_memory_above
from oxo_server.launch.reaper import open_reaper
from oxo_server.launch.wirelog import open_wire_log
from tests.commands import PATIENCE_S, is_alive, running, wait_until


async def test_messages_of_any_size_arrive_whole_and_in_order(nursery):
    streams = trio.testing.memory_stream_pair()
    ours, theirs = (MessagePipe(stream, decode_server_message) for stream in streams)
    messages = [Notice(text) for text in ("two\nlines", "界" * 100_000, "")]
    nursery.start_soon(ours.deliver)
    for message in messages:
        ours.send(message)
    await trio.testing.wait_all_tasks_blocked()
    await streams[0].send_all(b'{"type":"notice","mess')
    await streams[0].aclose()
    assert [message async for message in theirs] == messages


async def test_a_child_that_cannot_be_read_does_not_lift_the_memory_limit(monkeypatch):
    def refuse():
        raise psutil.AccessDenied

    unreadable = SimpleNamespace(memory_info=refuse)
    monkeypatch.setattr(psutil.Process, "children", lambda *_: [unreadable])
    with trio.move_on_after(PATIENCE_S) as wait:
        await wait_for_memory_above(os.getpid(), 1)
    assert not wait.cancelled_caught


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_wire_log_that_cannot_be_written_is_reported_once(capsys):
    with open_wire_log("/dev/full") as log:
        for _ in range(3):
            log.write("ann", "<", b"hello\n")
    assert capsys.readouterr().err == "the wire log is incomplete: No space left on device\n"


GUARDIAN = """
import sys
from oxo_server.launch.reaper import open_reaper
with open_reaper() as reaper, reaper.guarding(int(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_dead_reaper_is_replaced_at_once_by_one_that_knows_the_bots():
    with (
        running("sleep", 600, start_new_session=True) as bot,
        running(sys.executable, "-c", GUARDIAN, bot.pid, stdin=subprocess.PIPE) as parent,
    ):
        parent.stdout.readline()
        (reaper,) = psutil.Process(parent.pid).children()
        reaper.kill()
        assert "has died, with status -9; a new one has taken over" in parent.stderr.readline()
        assert bot.poll() is None
        parent.kill()
        assert bot.wait() == -9


def test_a_stopped_reaper_is_replaced_before_it_can_block_its_parent():
    others, warnings = psutil.Process(os.getpid()).children(), []
    with open_reaper(warnings.append) as reaper:
        (process,) = set(psutil.Process(os.getpid()).children()) - set(others)
        process.suspend()
        while not warnings:
            reaper._tell(-(10**100))  # This only takes a group off its list.
    assert warnings == ["the reaper process has stopped reading; a new one has taken over its bots"]
    assert not is_alive(process.pid)


def test_a_dead_reaper_is_reported_once_and_bots_are_still_killed(capsys):
    others = psutil.Process(os.getpid()).children()
    with open_reaper() as reaper:
        (process,) = set(psutil.Process(os.getpid()).children()) - set(others)
        process.kill()
        wait_until(lambda: not is_alive(process.pid))
        with running("sleep", 600, start_new_session=True) as bot:
            with reaper.guarding(bot.pid):
                assert bot.poll() is None
            assert bot.wait() == -9
    assert capsys.readouterr().err.count("the reaper process has died") == 1
