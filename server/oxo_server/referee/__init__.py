"""One game between two seats. Every game, on a server or in a match, is refereed here."""
