"""Failures that end a command with status 1. A wrong call raises the engine's `InputError`."""

from pathlib import Path


class JobError(Exception):
    """The command cannot go on. The message is written for the person who started it."""


class StartError(JobError):
    """A bot could not be started."""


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
