"""Everything between a function that chooses moves and the wire. It needs no threads."""
