"""Ratings and stored games for a server's clients, from a process of its own.

In a thread, a fit or a long query would take the interpreter's lock from the referee.
"""
