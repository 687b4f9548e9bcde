"""Finding test positions with the search of `best`, and judging one move with it."""
