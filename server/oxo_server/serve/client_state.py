"""The states of a server's client, and the changes between them.

`_TRANSITIONS` lists every change that may happen, and any other is a bug:

    ANONYMOUS ──log in──▶ IDLE ◀──▶ SEEKING
                           ▲ ▲         │
                           │ └──▶ PLAYING ◀──▶ PLAYING_ON_LADDER ◀──▶ ON_LADDER

    IDLE and SEEKING may join a ladder, and ON_LADDER may leave it for IDLE.
    Any state may end in GONE. A player who may reconnect to its game is AWAY until then.

Watching a game is not a state, since a client may watch while it seeks or waits on a ladder.
"""

from enum import Enum, auto


class State(Enum):
    """What a client is doing."""

    ANONYMOUS = auto()  # It is connected, and has not logged in.
    IDLE = auto()  # It is logged in, and may be challenged.
    SEEKING = auto()  # It has a seek open, or has challenged someone.
    ON_LADDER = auto()  # It waits for the ladder's next game.
    PLAYING = auto()
    PLAYING_ON_LADDER = auto()  # It is in a game, and waits for the ladder afterwards.
    AWAY = auto()  # Its connection is lost, and its seat is kept for a while.
    GONE = auto()


class Change(Enum):
    """What can happen to a client."""

    LOG_IN = auto()
    SEEK = auto()
    STOP_SEEKING = auto()
    JOIN_LADDER = auto()
    LEAVE_LADDER = auto()
    JOIN_GAME = auto()
    LEAVE_GAME = auto()
    GO_AWAY = auto()
    LOG_OUT = auto()


_TRANSITIONS = {
    State.ANONYMOUS: {Change.LOG_IN: State.IDLE, Change.LOG_OUT: State.GONE},
    State.IDLE: {
        Change.SEEK: State.SEEKING,
        Change.JOIN_LADDER: State.ON_LADDER,
        Change.JOIN_GAME: State.PLAYING,
        Change.LOG_OUT: State.GONE,
    },
    State.SEEKING: {
        Change.STOP_SEEKING: State.IDLE,
        Change.JOIN_LADDER: State.ON_LADDER,
        Change.JOIN_GAME: State.PLAYING,
        Change.LOG_OUT: State.GONE,
    },
    State.ON_LADDER: {
        Change.LEAVE_LADDER: State.IDLE,
        Change.JOIN_GAME: State.PLAYING_ON_LADDER,
        Change.LOG_OUT: State.GONE,
    },
    State.PLAYING: {
        Change.JOIN_LADDER: State.PLAYING_ON_LADDER,
        Change.LEAVE_GAME: State.IDLE,
        Change.GO_AWAY: State.AWAY,
        Change.LOG_OUT: State.GONE,
    },
    State.PLAYING_ON_LADDER: {
        Change.LEAVE_LADDER: State.PLAYING,
        Change.LEAVE_GAME: State.ON_LADDER,
        Change.GO_AWAY: State.AWAY,
        Change.LOG_OUT: State.GONE,
    },
    State.AWAY: {Change.LEAVE_GAME: State.GONE, Change.LOG_OUT: State.GONE},
    # A player that has gone keeps its seat until the game that it forfeited is stored.
    State.GONE: {Change.LEAVE_GAME: State.GONE},
}


def state_after(state: State, change: Change) -> State:
    if (after := _TRANSITIONS[state].get(change)) is None:
        raise RuntimeError(f"a client that is {state.name} cannot {change.name}")
    return after
