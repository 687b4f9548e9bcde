"""The database's tables, and bringing an older file up to date."""

import sqlite3
from collections.abc import Callable

from oxo_server.errors import StorageError
from oxo_server.storage.upgrade_v2 import reassign_games

APPLICATION_ID = int.from_bytes(b"OXOA", "big")

# These are SQL about a row of `games`. The trigger `count_game` has to agree with them.
IS_PLAYED = "reason != 'aborted' AND digest IS NOT NULL"
IS_FAULT = (
    "(winner IS NOT NULL AND (reason IN ('time', 'illegal', 'disconnect')"
    " OR reason = 'resign' AND cause IS NOT NULL))"
)
IS_VISIBLE = (
    "(games.event NOT IN hidden OR EXISTS"
    " (SELECT 1 FROM carried WHERE carried.game = games.id AND carried.event NOT IN hidden))"
)
MEETING_TOTALS = (
    "player0, player1, sum(winner IS 0), sum(winner IS NULL), sum(winner IS 1),"
    " count(*) - count(DISTINCT digest)"
)

# Step n takes a file from version n to version n + 1. A released step never changes.
_STEPS: tuple[tuple[str | Callable[[sqlite3.Connection], None], ...], ...] = (
    (
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            kind TEXT NOT NULL,
            started TEXT NOT NULL,
            settings TEXT NOT NULL,
            finished INTEGER NOT NULL DEFAULT 0
        )""",
        # A player is one version of a bot, in one game and one kind of event.
        """CREATE TABLE players (
            id INTEGER PRIMARY KEY,
            key TEXT NOT NULL,
            game TEXT NOT NULL,
            kind TEXT NOT NULL,
            version TEXT NOT NULL,
            name TEXT NOT NULL,
            UNIQUE (key, game, kind, version)
        )""",
        "CREATE INDEX players_by_game ON players (kind, game)",
        # The moves are kept apart, in `records`, so that a list of games need not read them.
        """CREATE TABLE games (
            id INTEGER PRIMARY KEY,
            event INTEGER NOT NULL REFERENCES events,
            number INTEGER NOT NULL,
            player0 INTEGER NOT NULL REFERENCES players,
            player1 INTEGER NOT NULL REFERENCES players,
            winner INTEGER,
            reason TEXT NOT NULL,
            started TEXT,
            score0 INTEGER,
            score1 INTEGER,
            UNIQUE (event, number)
        )""",
        # These indexes hold the results too, so a bot's latest can be read without the table.
        "CREATE INDEX games_by_player0 ON games (player0, id, player1, winner, reason)",
        "CREATE INDEX games_by_player1 ON games (player1, id, player0, winner, reason)",
        """CREATE TABLE records (
            id INTEGER PRIMARY KEY REFERENCES games,
            json TEXT NOT NULL
        )""",
        # This holds the totals of `games`, so that ratings take no longer as the games mount up.
        """CREATE TABLE meetings (
            player0 INTEGER NOT NULL REFERENCES players,
            player1 INTEGER NOT NULL REFERENCES players,
            wins INTEGER NOT NULL,
            draws INTEGER NOT NULL,
            losses INTEGER NOT NULL,
            PRIMARY KEY (player0, player1)
        ) WITHOUT ROWID""",
        "CREATE INDEX meetings_by_player1 ON meetings (player1)",
        """CREATE TRIGGER count_game AFTER INSERT ON games WHEN new.reason != 'aborted' BEGIN
            INSERT INTO meetings VALUES (
                new.player0, new.player1, new.winner IS 0, new.winner IS NULL, new.winner IS 1
            ) ON CONFLICT (player0, player1) DO UPDATE SET
                wins = wins + excluded.wins,
                draws = draws + excluded.draws,
                losses = losses + excluded.losses;
        END""",
        # Each game that a server has in play is here, as the record to store if the server dies.
        """CREATE TABLE begun (
            event INTEGER NOT NULL REFERENCES events,
            number INTEGER NOT NULL,
            json TEXT NOT NULL,
            PRIMARY KEY (event, number)
        )""",
        # This holds the latest `StandingsSnapshot` of each match and tournament.
        """CREATE TABLE bulletins (
            event INTEGER PRIMARY KEY REFERENCES events,
            json TEXT NOT NULL
        )""",
        """CREATE TABLE names (
            key TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            token_hash BLOB NOT NULL,
            registered TEXT NOT NULL
        )""",
    ),
    (
        # A player is also one variant, under one set of conditions. conditions.py explains both.
        "CREATE TEMP TABLE old_players AS SELECT id FROM players",
        "DROP TABLE players",
        """CREATE TABLE players (
            id INTEGER PRIMARY KEY,
            key TEXT NOT NULL,
            game TEXT NOT NULL,
            kind TEXT NOT NULL,
            conditions TEXT NOT NULL DEFAULT '',
            version TEXT NOT NULL,
            variant TEXT NOT NULL DEFAULT '',
            name TEXT NOT NULL,
            UNIQUE (key, game, kind, conditions, version)
        )""",
        "CREATE INDEX players_by_game ON players (kind, game, conditions)",
        "ALTER TABLE games ADD COLUMN cause TEXT",
        # Two games with the same moves and rolls have the same digest.
        "ALTER TABLE games ADD COLUMN digest INTEGER",
        reassign_games,
        "DROP TABLE old_players",
        "CREATE INDEX games_by_digest ON games (digest, player0, player1)"
        " WHERE reason != 'aborted'",
        "ALTER TABLE meetings ADD COLUMN repeats INTEGER NOT NULL DEFAULT 0",
        "DELETE FROM meetings",
        """INSERT INTO meetings SELECT
            player0, player1, sum(winner IS 0), sum(winner IS NULL), sum(winner IS 1),
            count(*) - count(DISTINCT digest)
        FROM games WHERE reason != 'aborted' GROUP BY player0, player1""",
        "DROP TRIGGER count_game",
        """CREATE TRIGGER count_game AFTER INSERT ON games WHEN new.reason != 'aborted' BEGIN
            INSERT INTO meetings VALUES (
                new.player0, new.player1, new.winner IS 0, new.winner IS NULL, new.winner IS 1,
                EXISTS (
                    SELECT 1 FROM games WHERE digest = new.digest AND reason != 'aborted'
                    AND player0 = new.player0 AND player1 = new.player1 AND id != new.id
                )
            ) ON CONFLICT (player0, player1) DO UPDATE SET
                wins = wins + excluded.wins,
                draws = draws + excluded.draws,
                losses = losses + excluded.losses,
                repeats = repeats + excluded.repeats;
        END""",
        # These are the builds that have played as each player, with the last game of each.
        """CREATE TABLE builds (
            player INTEGER NOT NULL REFERENCES players,
            build TEXT NOT NULL,
            last_game INTEGER NOT NULL,
            PRIMARY KEY (player, build)
        ) WITHOUT ROWID""",
    ),
    (
        # A forfeit counts in an event's points, and in no rating. It has no digest.
        "ALTER TABLE games ADD COLUMN forfeit INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX forfeits ON games (id) WHERE forfeit",
        "DROP TRIGGER count_game",
        """CREATE TRIGGER count_game AFTER INSERT ON games
        WHEN new.reason != 'aborted' AND NOT new.forfeit BEGIN
            INSERT INTO meetings VALUES (
                new.player0, new.player1, new.winner IS 0, new.winner IS NULL, new.winner IS 1,
                EXISTS (
                    SELECT 1 FROM games WHERE digest = new.digest AND reason != 'aborted'
                    AND player0 = new.player0 AND player1 = new.player1 AND id != new.id
                )
            ) ON CONFLICT (player0, player1) DO UPDATE SET
                wins = wins + excluded.wins,
                draws = draws + excluded.draws,
                losses = losses + excluded.losses,
                repeats = repeats + excluded.repeats;
        END""",
        # A contest that is run again is a new event, in whose schedule earlier games have places.
        """CREATE TABLE carried (
            event INTEGER NOT NULL REFERENCES events,
            number INTEGER NOT NULL,
            game INTEGER NOT NULL REFERENCES games,
            PRIMARY KEY (event, number)
        ) WITHOUT ROWID""",
        "CREATE TABLE feedback (key TEXT PRIMARY KEY, json TEXT NOT NULL)",
    ),
    (
        # This is the league's log, which league.py explains.
        """CREATE TABLE changes (
            id INTEGER PRIMARY KEY,
            made TEXT NOT NULL,
            summary TEXT NOT NULL,
            json TEXT NOT NULL
        )""",
        # These are the events that the log hides. `meetings` leaves their games out, except those
        # that an event which is not hidden has carried over.
        "CREATE TABLE hidden (event INTEGER PRIMARY KEY REFERENCES events)",
        "CREATE INDEX carried_by_game ON carried (game)",
        # With this index, the games of two players can be counted again without the table.
        "DROP INDEX games_by_digest",
        "CREATE INDEX games_by_pairing ON games (player0, player1, digest, event, winner)"
        " WHERE reason != 'aborted'",
        "DROP TRIGGER count_game",
        """CREATE TRIGGER count_game AFTER INSERT ON games
        WHEN new.reason != 'aborted' AND NOT new.forfeit AND new.event NOT IN hidden BEGIN
            INSERT INTO meetings VALUES (
                new.player0, new.player1, new.winner IS 0, new.winner IS NULL, new.winner IS 1,
                EXISTS (
                    SELECT 1 FROM games WHERE digest = new.digest AND reason != 'aborted'
                    AND player0 = new.player0 AND player1 = new.player1 AND id != new.id
                    AND (event NOT IN hidden OR EXISTS (
                        SELECT 1 FROM carried WHERE game = games.id AND carried.event NOT IN hidden
                    ))
                )
            ) ON CONFLICT (player0, player1) DO UPDATE SET
                wins = wins + excluded.wins,
                draws = draws + excluded.draws,
                losses = losses + excluded.losses,
                repeats = repeats + excluded.repeats;
        END""",
        # A build gets a row for each event, so that it can be hidden with its games. The events of
        # the earlier rows are not known, and are given as 0. The key's columns come first, since
        # SQLite 3.40 otherwise finds damage where there is none.
        "ALTER TABLE builds RENAME TO old_builds",
        """CREATE TABLE builds (
            player INTEGER NOT NULL REFERENCES players,
            build TEXT NOT NULL,
            event INTEGER NOT NULL,
            last_game INTEGER NOT NULL,
            PRIMARY KEY (player, build, event)
        ) WITHOUT ROWID""",
        "INSERT INTO builds SELECT player, build, 0, last_game FROM old_builds",
        "DROP TABLE old_builds",
    ),
    (
        # This holds how many games each event has, with those that it carried over, so that a list
        # of events need not count them.
        """CREATE TABLE event_sizes (
            event INTEGER PRIMARY KEY REFERENCES events,
            games INTEGER NOT NULL
        )""",
        """INSERT INTO event_sizes SELECT event, sum(games) FROM (
            SELECT event, count(*) AS games FROM games GROUP BY event
            UNION ALL SELECT event, count(*) FROM carried GROUP BY event
        ) GROUP BY event""",
        """CREATE TRIGGER count_event_game AFTER INSERT ON games BEGIN
            INSERT INTO event_sizes VALUES (new.event, 1)
            ON CONFLICT (event) DO UPDATE SET games = games + 1;
        END""",
        """CREATE TRIGGER count_carried_game AFTER INSERT ON carried BEGIN
            INSERT INTO event_sizes VALUES (new.event, 1)
            ON CONFLICT (event) DO UPDATE SET games = games + 1;
        END""",
    ),
)
VERSION = len(_STEPS)


def version_of(connection: sqlite3.Connection) -> int:
    """Return the schema's version, or 0 for an empty file. Refuse a foreign or newer file."""
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StorageError("it is not an OXO Arena database")
    if version > VERSION:
        raise StorageError(f"it has version {version}, and this release reads up to {VERSION}")
    return int(version)


def upgrade(connection: sqlite3.Connection) -> None:
    """Call this with foreign keys off, and in a transaction, so that only one process does it."""
    for step in _STEPS[version_of(connection) :]:
        for statement in step:
            if isinstance(statement, str):
                connection.execute(statement)
            else:
                statement(connection)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
