"""Failures that end a job. A wrong call is the engine's `InputError` instead."""


class JobError(Exception):
    """The job cannot go on. The message is written for the person who started it."""


class StartError(JobError):
    """A bot could not be started."""


class StorageError(JobError):
    """The database could not be opened, read or written."""

    @property
    def cause(self) -> str:
        """Without the path, so that a client may be told."""
        return str(self).rpartition(": ")[2]


def first_cause(errors: BaseException) -> BaseException:
    """The first real error in what may be nested groups of them."""
    while isinstance(errors, BaseExceptionGroup):
        errors = errors.exceptions[0]
    return errors
