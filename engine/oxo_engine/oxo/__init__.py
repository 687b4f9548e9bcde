"""OXO, the dice game."""
