"""The line to one bot, and what it has said beside its messages."""

from oxo_protocol.text import printable
from oxo_server.transport.link import Link

TAIL_BYTES = 4096
TAIL_LINES = 20


class Channel:
    def __init__(self, link: Link) -> None:
        self.link = link
        self._tail = b""

    def note(self, output: bytes) -> None:
        self._tail = (self._tail + output)[-TAIL_BYTES:]

    def last_output(self) -> list[str]:
        """The end of its stderr and stray output, safe to print."""
        lines = self._tail.decode(errors="replace").splitlines()[-TAIL_LINES:]
        return [printable(line.expandtabs(4), 400) for line in lines]

    def close_input(self) -> None:
        self.link.stop_writing()

    async def how_it_ended(self) -> str:
        """Call this once the link has closed."""
        return "stopped reading its input" if self.link.overflowed else "disconnected"
