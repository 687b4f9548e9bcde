"""`best`: a best-first search with a solver, guided by a value network."""
