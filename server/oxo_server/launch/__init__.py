"""Bots that we run: child processes, and the remote ones that an event waits for."""
