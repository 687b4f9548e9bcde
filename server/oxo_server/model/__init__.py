"""The data that describes an event: its settings, openings, jobs and tally of results."""
