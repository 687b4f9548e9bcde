"""The nested games, with nine boards inside a tenth: OXOmium and Ultimate Tic-Tac-Toe."""
