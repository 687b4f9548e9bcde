"""The server's end of the handover that `oxo_protocol.handover` describes."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress

import trio

from oxo_protocol.handover import ADDRESS_BYTES, RECEIVED

_RETRY_S = 0.05


async def receive_sockets(
    channel: socket.socket,
    on_socket: Callable[[socket.socket, str], None],
    on_lost: Callable[[], None],
) -> None:
    """Give away each passed socket with its address, until the other end closes the channel.

    `on_lost` is called instead if this process had no descriptor left for the socket.
    """
    channel.setblocking(False)
    # A process that ends with receipts unread resets the channel.
    with suppress(ConnectionError, EOFError):
        while True:
            passed, address = await _receive(channel)
            if passed:
                on_socket(passed, address)
            else:
                on_lost()
            await _acknowledge(channel)


async def _receive(channel: socket.socket) -> tuple[socket.socket | None, str]:
    label, passed = b"", None
    try:
        while len(label) < ADDRESS_BYTES:
            await trio.lowlevel.wait_readable(channel)
            try:
                piece, fds, _, _ = socket.recv_fds(channel, ADDRESS_BYTES - len(label), 1)
            except OSError as error:
                # With no descriptor left, Linux gives the address alone. macOS fails first.
                if error.errno not in (errno.EAGAIN, errno.EMFILE, errno.EMSGSIZE):
                    raise
                await trio.sleep(_RETRY_S)
                continue
            if fds:
                passed = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, fds[0])
                passed.set_inheritable(False)
            if not piece:
                raise EOFError
            label += piece
    except BaseException:
        if passed:
            passed.close()
        raise
    return passed, label.decode(errors="replace").strip()


async def _acknowledge(channel: socket.socket) -> None:
    while True:
        try:
            channel.send(RECEIVED)
            return
        except BlockingIOError:
            await trio.lowlevel.wait_writable(channel)
