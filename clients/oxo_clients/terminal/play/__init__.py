"""A person's side of an OXI conversation, with a server or with a referee in this process.

`session` holds the state and does no I/O. `run` feeds it the referee's messages and the typed lines
that `commands` has interpreted, and one of the `displays` shows it.
"""
