"""Elo, the SPRT and ratings. docs/statistics.md has the formulas."""
