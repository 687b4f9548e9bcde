"""From a game to lines of styled text. There is no I/O here.

Colour only ever repeats what the characters already say.
"""
