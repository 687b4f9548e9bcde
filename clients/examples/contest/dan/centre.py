"""A CodinGame program that plays as near as it can to the centre of a small board."""

import sys

for _opponents_move in sys.stdin:
    legal = [tuple(map(int, input().split())) for _ in range(int(input()))]
    print(*min(legal, key=lambda cell: abs(cell[0] % 3 - 1) + abs(cell[1] % 3 - 1)))
