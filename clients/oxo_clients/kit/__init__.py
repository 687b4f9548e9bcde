"""The kit for writing bots: everything between a function that chooses moves and the wire.

It uses blocking I/O and no threads. A bot is started for every match, so the kit must load quickly,
and imports neither trio nor Numba.
"""
