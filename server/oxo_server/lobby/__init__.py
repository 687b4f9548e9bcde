"""`oxo serve`: clients on TCP, their seeks, and the games that come of them."""
