"""Training the networks of `best` by self-play."""
