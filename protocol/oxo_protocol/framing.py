"""Cutting a byte stream into lines, in bounded memory."""

MAX_LINE_BYTES = 64 * 1024  # Without the line ending. The longest real message is under 16 KiB.
BOM = b"\xef\xbb\xbf"


class LineSplitter:
    """Feed it bytes as they come; it returns the lines that they complete.

    Lines come without a BOM or surrounding white space, and blank ones are dropped. A line that
    is too long is reported once, as None, as soon as it passes the limit; the rest is skipped.
    """

    def __init__(self) -> None:
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> list[bytes | None]:
        *complete, rest = data.split(b"\n")
        lines: list[bytes | None] = []
        for line in complete:
            if self._skipping:
                self._skipping = False
                continue
            if self._partial:
                line = bytes(self._partial) + line
                self._partial = bytearray()
            if len(line) - line.endswith(b"\r") > MAX_LINE_BYTES:
                lines.append(None)
            elif line := line.removeprefix(BOM).strip():
                lines.append(line)
        if rest and not self._skipping:
            self._partial += rest
            if len(self._partial) - self._partial.endswith(b"\r") > MAX_LINE_BYTES:
                self._partial = bytearray()
                self._skipping = True
                lines.append(None)
        return lines

    def finish(self) -> list[bytes | None]:
        """At the end of the stream: the last line, if it lacked its newline."""
        return self.feed(b"\n")
