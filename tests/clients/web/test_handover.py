"""Both ends of the handover of browsers' connections, and the server's watch on the web process."""

import asyncio
import errno
import os
import signal
import socket
import time
from contextlib import ExitStack
from unittest.mock import Mock, call

import psutil
import pytest
import trio
import trio.testing

from oxo_clients.web import handover
from oxo_protocol.handover import ADDRESS_BYTES, HEARTBEAT_S, RECEIVED
from oxo_server.serve import web_process
from oxo_server.serve.settings import Settings
from oxo_server.transport.handover import receive_sockets
from tests.commands import PATIENCE_S

LABEL = b"192.0.2.1".ljust(ADDRESS_BYTES)


@pytest.fixture
def held():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def channel(held):
    """The web process's end, and the server's."""
    ends = [held(end) for end in socket.socketpair()]
    for end in ends:
        end.settimeout(PATIENCE_S)
    return ends


def has_ended(connection):
    connection.setblocking(False)
    try:
        return connection.recv(1) == b""
    except BlockingIOError:
        return False


def drop_one(server):
    """Take a passed socket and close it, which leaves only the sender's copy."""
    label, (fd,), _, _ = socket.recv_fds(server, ADDRESS_BYTES, 1)
    os.close(fd)
    return label


async def until(condition, sleep=asyncio.sleep):
    for _ in range(PATIENCE_S * 100):
        if condition():
            return
        await sleep(0.01)
    pytest.fail("waited in vain")


def test_each_passed_socket_stays_open_until_its_receipt_and_only_so_many_do(
    channel, held, monkeypatch
):
    monkeypatch.setattr(handover, "MAX_UNRECEIVED", 2)
    web, server = channel

    async def run():
        sender = handover.HandoverSender(web)
        first, second = (held(sender.connect("192.0.2.1")) for _ in range(2))
        with pytest.raises(BlockingIOError):
            sender.connect("192.0.2.1")
        assert [drop_one(server), drop_one(server)] == [LABEL, LABEL]
        assert not has_ended(first)

        server.send(RECEIVED)
        await until(lambda: has_ended(first))
        assert not has_ended(second)
        third = held(sender.connect("192.0.2.1"))

        server.close()
        await until(lambda: has_ended(second) and has_ended(third))
        with pytest.raises(ConnectionError):
            sender.connect("192.0.2.1")

    asyncio.run(run())


def test_a_full_channel_refuses_and_a_partly_sent_address_is_finished(channel, held, monkeypatch):
    web, server = channel

    def send_part(channel, buffers, fds, send_fds=socket.send_fds):
        return send_fds(channel, [buffers[0][:5]], fds)

    async def run():
        sender = handover.HandoverSender(web)
        for code in errno.EAGAIN, errno.ENOBUFS, errno.EMSGSIZE:
            monkeypatch.setattr(socket, "send_fds", Mock(side_effect=OSError(code, "full")))
            with pytest.raises(BlockingIOError):
                sender.connect("192.0.2.1")
        monkeypatch.setattr(socket, "send_fds", send_part)
        connection = held(sender.connect("192.0.2.1"))
        with pytest.raises(BlockingIOError):
            sender.connect("192.0.2.2")
        start = drop_one(server)
        server.send(RECEIVED)
        await until(lambda: has_ended(connection))
        assert start + server.recv(1000) == LABEL

    asyncio.run(run())


async def test_the_server_takes_an_address_in_pieces_and_answers_even_with_no_descriptor_left(
    channel, held, monkeypatch
):
    web, server = channel
    received, lost = [], Mock()
    ours, theirs = map(held, socket.socketpair())
    failures = [OSError(errno.EMSGSIZE, "as on macOS")]

    def recv_fds(*arguments, real=socket.recv_fds):
        if failures:
            raise failures.pop()
        return real(*arguments)

    def take(passed, address):
        received.append((held(passed), address))

    async def receipt():
        await trio.lowlevel.wait_readable(web)
        return web.recv(100)

    monkeypatch.setattr(socket, "recv_fds", recv_fds)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(receive_sockets, server, take, lost)
        web.send(LABEL)  # This is what a server with no descriptor left receives.
        assert await receipt() == RECEIVED
        assert (received, lost.call_count) == ([], 1)

        socket.send_fds(web, [LABEL[:5]], [theirs.fileno()])
        await trio.testing.wait_all_tasks_blocked()
        assert not received
        web.send(LABEL[5:])
        assert await receipt() == RECEIVED
        ((passed, address),) = received
        passed.send(b"hello")
        assert (ours.recv(100), address) == (b"hello", "192.0.2.1")
        assert not passed.get_inheritable()

        # The web process dies in the middle of an address.
        ours, theirs = map(held, socket.socketpair())
        socket.send_fds(web, [LABEL[:5]], [theirs.fileno()])
        theirs.close()
        web.close()
    assert has_ended(ours)
    assert (len(received), lost.call_count) == (1, 1)


async def test_only_a_long_silence_counts_as_frozen(autojump_clock):
    beats, heard = trio.testing.memory_stream_one_way_pair()

    async def beat():
        for _ in range(200):
            await trio.sleep(HEARTBEAT_S)
            await beats.send_all(b".")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(beat)
        assert await web_process._falls_silent(heard)
    assert trio.current_time() == 200 * HEARTBEAT_S + 30
    await beats.aclose()
    assert not await web_process._falls_silent(heard)


async def test_a_frozen_web_process_is_reported_and_replaced(mock_clock, held, monkeypatch):
    monkeypatch.setattr(web_process, "log", log := Mock())
    waits = Mock(wraps=web_process.stalls.move_on_after)
    monkeypatch.setattr(web_process.stalls, "move_on_after", waits)
    web = web_process.WebProcess(Settings(port=0), public=False)
    address = held(web.listener).getsockname()

    async def pause(seconds):
        await trio.to_thread.run_sync(time.sleep, seconds)

    async def skip_a_minute(seconds):
        mock_clock.jump(60)
        await pause(seconds)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(web.run, Mock(), 0)
        held(socket.create_connection(address))
        await until(lambda: waits.call_count > 2, pause)  # Two heartbeats have come.
        frozen = web._process
        frozen.send_signal(signal.SIGSTOP)
        await until(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED, pause)
        held(socket.create_connection(address))
        await until(lambda: web._process is not frozen, skip_a_minute)
        nursery.cancel_scope.cancel()
    assert log.error.call_args_list[0] == call(
        "web_failed", status=-signal.SIGKILL, cause="the process did not run for 30 s"
    )


async def test_dropped_browsers_are_logged_once_a_minute(mock_clock, held, monkeypatch):
    monkeypatch.setattr(web_process, "log", log := Mock())
    web = web_process.WebProcess(Settings(port=0), public=False)
    held(web.listener)
    for _ in range(61):
        web._report_lost_browser()
        mock_clock.jump(1)
    assert log.error.call_count == 2
