"""What a ladder makes of its stored results: the leaderboard, who to pair next, and trends."""
