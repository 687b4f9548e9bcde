"""The set-ups that `best` sees in OXO, and its transpositions in the nested games."""

from random import Random

import pytest

from oxo_bots.best.kernels import oxo_children, oxo_search
from oxo_bots.best.kernels.oxo_boards import new_cache
from oxo_bots.best.options import Settings
from oxo_bots.best.weights import SHIPPED, quantise, read_network
from oxo_bots.kernels import pool
from oxo_bots.kernels.oxo.encoding import encode_position, encode_sheet
from oxo_engine import get_game
from tests.bots.support import NEEDS_KERNELS, NESTED_GAMES, oxo_position, random_positions

pytestmark = NEEDS_KERNELS

STEPS = [(right, down) for right in (-1, 0, 1) for down in (-1, 0, 1) if right or down]
CELLS = [(column, row) for row in range(8) for column in range(8)]


def lines_ending_at(marks, cell):
    (column, row), ahead = cell, marks.get
    return sum(
        (ahead((column + right, row + down)), ahead((column + 2 * right, row + 2 * down)))
        == ("X", "O")
        for right, down in STEPS
    )


def nought_chain(marks):
    """The points of a whole chain of Os, placed one at a time."""
    marks, points = dict(marks), 0
    while cell := next((c for c in CELLS if c not in marks and lines_ending_at(marks, c)), None):
        points += lines_ending_at(marks, cell)
        marks[cell] = "O"
    return points


def makes_a_line(marks, cell, symbol):
    column, row = cell
    if symbol == "O":
        return lines_ending_at(marks, cell) > 0
    return any(
        marks.get((column + right, row + down)) == marks.get((column - right, row - down)) == "O"
        for right, down in STEPS
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_best_set_ups_are_those_that_trying_every_mark_finds(engine, seed):
    random, marks = Random(seed), {}
    for cell in random.sample(CELLS, 12 + 3 * seed):
        if not makes_a_line(marks, cell, symbol := random.choice("OXX")):
            marks[cell] = symbol
    gains = [
        [
            nought_chain(marks | {cell: symbol}) - nought_chain(marks)
            for cell in CELLS
            if cell not in marks and not makes_a_line(marks, cell, symbol)
        ]
        for symbol in "OX"
    ]
    rows = "/".join("".join(marks.get((c, row), ".") for c in range(8)) for row in range(8))
    # The only move is `roll`, so the one position that is evaluated has these very marks.
    position, work = oxo_position(rows), oxo_children.Workspace.paged()
    tree, nodes = pool.allocate(16)
    pool.clear(tree, nodes)
    network = quantise(read_network(SHIPPED / "oxo.npz").weights)
    sheet, state = encode_sheet(position.game), encode_position(position)
    oxo_search.search(tree, nodes, network, work, new_cache(), sheet, state, 1)
    found = work.survey.summary.set_ups
    assert found.by_symbol.tolist() == [max(each) for each in gains]
    assert found.by_rank.tolist() == sorted(gains[0] + gains[1], reverse=True)[:4]
    assert found.by_faces[1] == found.by_rank[0] > 1


@pytest.mark.parametrize("name", NESTED_GAMES)
def test_transpositions_share_their_children_only_with_the_same_position(engine, name):
    game = get_game(name)
    position = list(random_positions(game, Random(3)))[30]
    search = engine.new_search(game, Settings())
    search.set_root(position, [], Random(0))
    search.run(3000)
    nodes, names = engine._trees[0][1], search.kernels.move_names
    owners, shared, unvisited = {}, 0, [(nodes[pool.ROOT], position)]
    while unvisited:
        node, position = unvisited.pop()
        if node.children:
            essence = position.legal_moves(), position.fen().split()[1:]
            if int(node.address) in owners:
                shared += 1
                assert owners[int(node.address)] == essence
                continue
            owners[int(node.address)], first = essence, 1 + int(node.address)
            children = nodes[first : first + int(node.children)]
            unvisited += [(child, position.play(names[int(child.move)])) for child in children]
    assert shared > 20
