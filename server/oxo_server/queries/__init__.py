"""Answering clients' questions about ratings and stored games, in processes of their own.

In a thread of the server, a ratings fit or a long query would hold the interpreter's lock, and
delay every game. `client` is the server's end, and `worker` is the query process. For the same
reason, the query process leaves each fit to a `fitter` process.
"""
