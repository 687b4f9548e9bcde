"""Bots as seats: child processes, CodinGame programs, and remote bots that an event waits for.

This folder also starts our own helper processes, and holds the compliance check of `oxo check`.
"""
