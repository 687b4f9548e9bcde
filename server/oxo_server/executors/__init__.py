"""Where an event's games are played: in the runner, in worker processes or on a cluster."""
