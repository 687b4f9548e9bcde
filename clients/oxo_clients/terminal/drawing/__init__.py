"""Drawing a game as lines of styled text. There is no I/O here.

Colour only repeats what the characters already say, so the picture is complete without it.
"""
