"""Lasting ladders: their standings and pairing, on a server and in batches."""
