"""Executors play an event's games: in the runner's process, in worker processes or on a cluster."""
