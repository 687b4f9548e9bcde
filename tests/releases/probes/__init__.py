"""Probes use the installed product as a user would, and return what they saw as JSON data.

The recorder saves a release's answers, and the tests compare today's answers with them. So a
scenario that has been recorded must never change: add a new one under a new key.
"""
