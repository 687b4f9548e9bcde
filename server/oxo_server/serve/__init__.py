"""`oxo serve`: connections, sessions, seeks, live games, spectators and the live ladder.

`server` puts the parts together. A connection is admitted by `connections` and becomes a `Client`,
whose messages `lobby` routes to the part that deals with them.
"""
