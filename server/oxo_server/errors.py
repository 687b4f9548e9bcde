"""Failures that end a command with status 1. A wrong call raises the engine's `InputError`."""

from collections.abc import Sequence
from pathlib import Path


class JobError(Exception):
    """The command cannot go on. The message is written for the person who started it."""


class StartError(JobError):
    """A bot could not be started.

    `detail` and `cause` are as in a `Fault`, and `output` is the end of what the bot printed.
    Without a `detail`, the bot is not to blame.
    """

    def __init__(
        self,
        message: str,
        detail: str | None = None,
        cause: str | None = None,
        output: Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.detail, self.cause, self.output = detail, cause, output

    def naming(self, name: str | None) -> "StartError":
        """Return the error with a message that starts with the bot's name."""
        if not name or str(self).startswith(name):
            return self
        return StartError(f"{name}: {self}", self.detail, self.cause, self.output)


class SandboxError(JobError):
    """The sandbox could not be set up, which is never a bot's fault."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the sandbox cannot be used: {cause}")
        self.cause = cause


class StorageError(JobError):
    """The database could not be opened, read or written."""

    def __init__(self, message: str, cause: str | None = None) -> None:
        super().__init__(message)
        self.cause = cause or message
        """What went wrong, without the database's path, which a client must not learn."""


class DatabaseLostError(StorageError):
    """The files of an open database were deleted, moved or replaced. It takes no more writes."""

    def __init__(self, message: str, cause: str, saved: Path | None) -> None:
        super().__init__(message, cause)
        self.saved = saved
        """The sound copy that was made of it, if any."""


def first_cause(errors: BaseException) -> BaseException:
    """Return the first real error in what may be nested groups of them."""
    while isinstance(errors, BaseExceptionGroup):
        errors = errors.exceptions[0]
    return errors
