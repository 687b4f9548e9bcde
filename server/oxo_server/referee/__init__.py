"""One game between two seats. Every game, in the lobby or in a match, is refereed here."""
