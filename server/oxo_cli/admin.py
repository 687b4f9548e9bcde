"""`oxo token` and `oxo backup`. Both work beside a running server."""

import sys
from contextlib import closing
from pathlib import Path

from oxo_bots import HOUSE_BOTS
from oxo_cli.streams import OutputError, sync_output
from oxo_engine import InputError
from oxo_protocol.text import listed, name_key
from oxo_server.errors import JobError, StorageError
from oxo_server.events.bot_spec import checked_label
from oxo_server.storage import names
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.league import Selector
from oxo_server.storage.roster import Roster


def token(
    name: str | None = None,
    /,
    *,
    db: Path = DEFAULT_PATH,
    revoke: bool = False,
    replace: bool = False,
    list: bool = False,
) -> None:
    """Register a name for the ladder, and print its token. Only its hash is kept.

    Parameters
    ----------
    name
        The name.
    db
        The server's database.
    revoke
        End the registration. A client that is logged in under it is disconnected.
    replace
        Give a registered name a new token, and revoke the old.
    list
        Print the registered names.
    """
    if (name is None) != list or revoke + replace + list > 1:
        raise InputError("give a NAME, with --revoke or --replace if you like; or --list")
    if name is not None and name_key(name := checked_label(name)) in HOUSE_BOTS:
        raise InputError(f"{name} is a house bot; choose another name")
    with closing(Database(db, create=not (revoke or replace or list))) as database:
        if name is None:
            print(*(f"{entry.name}\n" for entry in names.registrations(database)), sep="", end="")
            return
        registered = names.registration_of(database, name)
        if not registered and (revoke or replace):
            raise JobError(f"{name} is not registered in {db}")
        if revoke:
            names.revoke(database, name)
            print(f"{name} is no longer registered; its games stay", file=sys.stderr)
        elif registered and not replace:
            raise JobError(f"{registered.name} is registered already; --replace gives a new token")
        else:
            _issue_token(database, registered.name if registered else name, replace=replace)
            _note_shared_rating(database, name)


def _note_shared_rating(database: Database, name: str) -> None:
    roster = Roster(database)
    rows = roster.rows_of(roster.league.follow(Selector(name)))
    if others := sorted({r.stored.name for r in rows if r.stored.key.name != name_key(name)}):
        note = f"In the league, {name} shares its rating with the games of {listed(others)}"
        print(f"{note}; `oxo league log` shows why", file=sys.stderr)


def _issue_token(database: Database, name: str, *, replace: bool) -> None:
    """Print a token and only then store it, so that a token that nobody saw changes nothing."""
    database.check_writable()
    token = names.new_token()
    try:
        print(token)
        sync_output()
    except OutputError as error:
        outcome = "keeps its old token" if replace else "is not registered"
        raise OutputError(f"{error}; {name} {outcome}") from None
    try:
        names.register(database, name, token, replace=replace)
    except StorageError as error:
        raise JobError(f"the token that was printed is not valid: {error}") from None


def backup(file: Path, /, *, db: Path = DEFAULT_PATH) -> None:
    """Copy a database to one new file, even while a server or an event is writing to it.

    The copy is checked, and a damaged database is refused.

    Parameters
    ----------
    file
        The copy. It must not exist yet.
    db
        The database.
    """
    with closing(Database(db)) as database:
        database.back_up(file)
