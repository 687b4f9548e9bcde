"""`oxo check`: running a bot through the protocol, to find what would lose it games."""
