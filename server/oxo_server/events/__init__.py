"""Matches and tournaments: from an event's settings, to jobs, to a tally of stored results."""
