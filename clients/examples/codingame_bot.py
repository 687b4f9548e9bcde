"""A program as CodinGame's Ultimate Tic-Tac-Toe takes them. It plays at random.

oxo match "codingame:python3 codingame_bot.py" greedy --game ultimate-count
"""

import random

while True:
    opponent_move = input()  # "row col", or "-1 -1"
    legal = [input() for _ in range(int(input()))]
    print(random.choice(legal), flush=True)
