"""Kernels for OXO, on any sheet.

They use the terms of docs/rules.md, and three more. A *completion* is a free cell on which a mark
would score. A *threat* is a mark that leaves a line one mark short of an OXO, and so makes a
completion. Any other mark is *quiet*.
"""
