"""The error for a line that breaks the protocol, which is the peer's fault and not ours."""

from typing import Literal

from oxo_protocol.messages import Error

Code = Literal[
    "malformed", "unexpected", "illegal", "unknown", "name_taken", "unauthorized", "limit"
]


class ProtocolError(Exception):
    """A peer's line was refused.

    `code` is one of the protocol's error codes. `request` is the line's `type`, or None if it had
    none.
    """

    def __init__(self, code: Code, message: str, request: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.request = request

    def to_message(self, request: str | None = None) -> Error:
        """Return the `error` message to send. `request` is used if the error names none."""
        return Error(self.code, str(self), self.request or request)
