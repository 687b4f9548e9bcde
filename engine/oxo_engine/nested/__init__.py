"""OXOmium and the two common forms of Ultimate Tic-Tac-Toe."""
