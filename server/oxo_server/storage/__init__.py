"""Games in SQLite. A game's record is the truth, and standings and ratings derive from it."""
