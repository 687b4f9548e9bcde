"""`mcts`: Monte Carlo tree search on the compiled kernels."""
