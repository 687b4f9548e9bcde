"""The peer's fault, as opposed to ours."""

from typing import Literal

from oxo_protocol.messages import Error

Code = Literal[
    "malformed", "unexpected", "illegal", "unknown", "name_taken", "unauthorized", "limit"
]


class ProtocolError(Exception):
    """A line is refused. `request` is its type, if it got as far as having one."""

    def __init__(self, code: Code, message: str, request: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.request = request

    def to_message(self, request: str | None = None) -> Error:
        return Error(self.code, str(self), self.request or request)
