"""`oxo play`: the terminal client, with a referee of its own or on a server."""

import getpass
from contextlib import suppress

import trio

from oxo_cli.play.flags import LocalFlags, PlayFlags, ServerFlags, given
from oxo_cli.play.local import play_locally
from oxo_cli.play.remote import play_on_server
from oxo_clients.bot_session import SessionError
from oxo_clients.terminal.play.session import SessionConfig
from oxo_engine import InputError
from oxo_protocol import Id
from oxo_protocol.text import closest_name
from oxo_server.errors import JobError, first_cause
from oxo_server.events.bot_spec import checked_label

_NO_PLAY_FLAGS, _NO_LOCAL_FLAGS, _NO_SERVER_FLAGS = PlayFlags(), LocalFlags(), ServerFlags()


def play(
    address: str | None = None,
    /,
    *,
    flags: PlayFlags = _NO_PLAY_FLAGS,
    local: LocalFlags = _NO_LOCAL_FLAGS,
    server: ServerFlags = _NO_SERVER_FLAGS,
) -> None:
    """Play in the terminal: against a bot, or on a server. Type help there for the rules.

    Parameters
    ----------
    address
        A server, as HOST:PORT. With no flag that asks for a game, you start in its lobby.
    """
    session_config = SessionConfig(
        identity=Id(_login_name() if flags.name is None else checked_label(flags.name), live=True),
        keep_name=flags.name is not None,
        auto_strike=bool(flags.auto_strike),
        on_server=address is not None,
    )
    try:
        if address is None:
            if misplaced := given(server):
                raise InputError(f"{misplaced[0]} needs a server: oxo play HOST:PORT")
            trio.run(play_locally, session_config, flags, local)
        else:
            if misplaced := given(local):
                raise InputError(f"{misplaced[0]} is for play without a server")
            trio.run(play_on_server, address, session_config, flags, server)
    except* SessionError as errors:
        raise JobError(str(first_cause(errors))) from None


def _login_name() -> str:
    with suppress(KeyError, OSError):  # A container's user often has no name.
        return closest_name(getpass.getuser())
    return "player"
