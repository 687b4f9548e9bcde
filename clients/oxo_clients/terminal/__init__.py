"""The terminal client: playing and watching over OXI, and stepping through a stored game."""
