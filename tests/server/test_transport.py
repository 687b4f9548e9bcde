"""Links and the poller, on real sockets in this process."""

import gc
import socket
import struct
import sys
import time
import weakref
from contextlib import ExitStack

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_server.transport.link import FdLink
from oxo_server.transport.poller import current_poller
from oxo_server.transport.stalls import Timers
from oxo_server.transport.throttle import BURST_S, Throttle

MUCH = b"x" * (1 << 20)  # This is more than a socket takes at once.


@pytest.fixture(params=["epoll", "portable"])
def selector(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr("oxo_server.transport.poller._HAS_EPOLL", False)


@pytest.fixture
def linked():
    """Returns a link over TCP, and the socket at its far end."""

    def link():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            far = stack.enter_context(socket.create_connection(listener.getsockname()))
            near = stack.enter_context(listener.accept()[0])
        near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 14)
        far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return FdLink(near.fileno(), near.fileno(), 4 * len(MUCH)), far

    with ExitStack() as stack:
        yield link


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_sending_never_raises_at_any_tick_of_a_links_closing(linked, is_cancelled):
    for ticks in [*range(8)] * 4:
        link, _ = linked()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(link.run, pytest.fail)
            await wait_all_tasks_blocked()
            nursery.cancel_scope.cancel() if is_cancelled else link.close()
            for _ in range(ticks):
                await trio.lowlevel.cancel_shielded_checkpoint()
            link.send(MUCH)
            nursery.cancel_scope.cancel()
        assert not link.overflowed


async def test_a_closed_link_still_delivers_what_was_sent(linked, nursery, monkeypatch):
    monkeypatch.setattr("oxo_server.transport.link.FLUSH_S", 60)
    link, far = linked()
    link.send(MUCH)
    link.close()
    nursery.start_soon(link.run, pytest.fail)
    received = bytearray()
    while len(received) < len(MUCH):
        await trio.lowlevel.wait_readable(far)
        received += far.recv(1 << 16)
    assert received == MUCH


async def test_constant_input_starves_neither_timers_nor_threads(linked, nursery, selector):
    link, far = linked()
    lines = []

    def answer_at_once(line):
        lines.append(line)
        far.sendall(b"{}\n")

    nursery.start_soon(link.run, answer_at_once)
    far.sendall(b"{}\n")
    while len(lines) < 100:
        await trio.sleep(0.001)
    assert await current_poller().run_in_thread(lambda: "done") == "done"
    assert set(lines) == {b"{}"}
    nursery.cancel_scope.cancel()


async def test_each_thread_gives_its_own_task_its_result_even_if_cancelled(selector):
    results = {}

    async def divide(number):
        try:
            results[number] = await current_poller().run_in_thread(lambda: 12 // number)
        except ZeroDivisionError:
            results[number] = "raised"

    async with trio.open_nursery() as nursery:
        for number in range(5):
            nursery.start_soon(divide, number)
        nursery.cancel_scope.cancel()
    assert results == {0: "raised", 1: 12, 2: 6, 3: 4, 4: 3}


async def test_timers_end_on_time_unless_stopped_or_started_again(nursery, autojump_clock):
    ended = []
    timers = Timers(nursery, 10, lambda key: ended.append((key, trio.current_time())))
    for key in ("stopped", "again", "plain", "again"):
        timers.start(key)
        await trio.sleep(1)
    timers.stop("stopped")
    await trio.sleep(96)
    timers.start("after a rest")
    await trio.sleep(100)
    assert ended == [("plain", 12), ("again", 13), ("after a rest", 110)]


async def test_an_error_in_one_links_handler_stops_only_that_link(linked, nursery, selector):
    (bad, bad_end), (good, good_end) = linked(), linked()
    send, receive = trio.open_memory_channel(1)
    nursery.start_soon(good.run, send.send_nowait)
    bad_end.sendall(b"{}\n")
    with pytest.RaisesGroup(ZeroDivisionError):
        await bad.run(lambda line: 1 / 0)
    good_end.sendall(b"{}\n")
    assert await receive.receive() == b"{}"
    nursery.cancel_scope.cancel()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says when data arrived")
@pytest.mark.parametrize("held_by", ["another link", "its own pause"])
async def test_a_line_that_lay_unread_says_so_on_a_busy_server(linked, nursery, held_by):
    (link, far), (busy, busy_end) = linked(), linked()
    send, waits = trio.open_memory_channel(1)

    def on_busy_line(line):
        if line == b"block":
            far.sendall(b"move\n")
            time.sleep(0.06)
        busy_end.sendall(b"more\n")

    async def pause():
        far.sendall(b"move\n")
        await trio.sleep(0.06)

    nursery.start_soon(busy.run, on_busy_line)
    nursery.start_soon(
        link.run, lambda line: pause if line == b"pause" else send.send_nowait(link.waited_ms())
    )
    busy_end.sendall(b"more\n")
    await trio.sleep(0.02)
    busy_end.sendall(b"block\n") if held_by == "another link" else far.sendall(b"pause\n")
    assert await waits.receive() >= 40
    nursery.cancel_scope.cancel()


async def test_unused_answers_do_not_pile_up_into_a_flood(mock_clock):
    throttle, lines = Throttle(10, lambda: None), 0
    for _ in range(1000):
        throttle.expect_answer()
    while throttle.take_answer(b"{}\n"):
        lines += 1
    assert lines == 16
    mock_clock.jump(1000)
    throttle.charge_read(1, b"{}\n")
    while not throttle.pause_s():
        throttle.charge_line()
        lines += 1
    assert lines == 16 + 10 * BURST_S + 1


async def test_a_link_that_was_reset_is_freed_without_the_garbage_collector(linked):
    link, far = linked()
    far.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    far.close()
    gc.disable()
    try:
        await link.run(link.send)
        assert isinstance(link.failure, ConnectionResetError)
        await wait_all_tasks_blocked()
        link = weakref.ref(link)
        assert link() is None
    finally:
        gc.enable()
