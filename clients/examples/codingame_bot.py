"""A bot for CodinGame's Ultimate Tic-Tac-Toe protocol. It plays at random.

oxo match "codingame:python3 codingame_bot.py" greedy --game ultimate-count
"""

import random

while True:
    try:
        opponent_move = input()  # "row col", or "-1 -1" if this program starts.
    except EOFError:
        break  # The game is over.
    legal = [input() for _ in range(int(input()))]
    print(random.choice(legal), flush=True)
