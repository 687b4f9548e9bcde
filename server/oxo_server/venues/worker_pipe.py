"""What the runner and a worker process say to each other, and how."""

from collections.abc import Callable
from contextlib import suppress

import msgspec
import trio

from oxo_engine import GameRecord
from oxo_server.events.job import Job

_LENGTH_BYTES = 4


class _Note(msgspec.Struct, frozen=True, tag=True):
    pass


class Play(_Note, frozen=True):
    job: Job


class Finished(_Note, frozen=True):
    number: int
    record: GameRecord


class Stored(_Note, frozen=True):
    number: int


class Announced(_Note, frozen=True):
    number: int


class Said(_Note, frozen=True):
    text: str


class Failed(_Note, frozen=True):
    cause: str


Note = Play | Finished | Stored | Announced | Said | Failed
_decode = msgspec.msgpack.Decoder(Note).decode


class WorkerPipe:
    """Sending never waits; `deliver` must be running."""

    def __init__(self, incoming: trio.abc.ReceiveStream, outgoing: trio.abc.SendStream) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        # The games in play bound it.
        self._queue, self._queued = trio.open_memory_channel[bytes](float("inf"))

    def send(self, note: Note) -> None:
        body = msgspec.msgpack.encode(note)
        self._queue.send_nowait(len(body).to_bytes(_LENGTH_BYTES) + body)

    async def deliver(self) -> None:
        with suppress(trio.BrokenResourceError):
            async for frame in self._queued:
                await self._outgoing.send_all(frame)

    async def receive(self, on_note: Callable[[Note], None]) -> None:
        """Until the other end closes."""
        buffer = bytearray()
        async for data in self._incoming:
            buffer += data
            while len(buffer) >= (end := _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES])):
                on_note(_decode(buffer[_LENGTH_BYTES:end]))
                del buffer[:end]
