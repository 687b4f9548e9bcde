"""Running matches, tournaments and batches of ladder games.

`bot_spec` and `entrants` turn what the user typed into an event's players. `schedule` turns the
event into jobs, `runner` has an executor play them, and `standings` reports the results.
"""
