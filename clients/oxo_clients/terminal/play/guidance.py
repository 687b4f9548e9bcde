"""What the person can do now, in a sentence or two that give no OXO away."""

from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.play.entry import obvious_move
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition


def guidance(scene: Scene) -> str:
    position = scene.history.position
    if not scene.asking:
        return f"{scene.history.players[position.seat]} is to move."
    if isinstance(position, NestedPosition):
        where = "any open board" if position.target is None else f"board {position.target + 1}"
        return f"Your move, in {where}. Type a cell, such as {position.legal_moves()[0]}."
    assert isinstance(position, OxoPosition)
    if not position.free_cells():
        return "The board is full. Strike any OXO that you see; Enter ends your turn."
    words = _after_roll(position) if position.phase == "rolled" else _between_rolls(scene, position)
    legal = position.legal_moves()
    cards = [
        usage
        for card, usage in (("pick", "pick x c3"), ("change", "change 4"), ("reroll", "reroll"))
        if any(move.startswith(card) for move in legal)
    ]
    return f"{words} Or a card: {', '.join(cards)}." if cards else words


def _after_roll(position: OxoPosition) -> str:
    symbol, number = tuple(position.dice or "??")
    rolled = f"Dice: {symbol} and {number}."
    if marks := position.game.sheet.notation.spell_marks(position.plain_marks()):
        what = "O or X" if symbol == "J" else symbol
        where = "a cell in brackets" if number == "J" else f"a [{number}]"
        cell = marks[0].partition("@")[2]
        return f"{rolled} Put {what} on {where}, such as {'x ' * (symbol == 'J')}{cell}."
    if obvious_move(position) == "roll":
        return f"{rolled} No cell fits: Enter rolls the number again."
    return f"{rolled} No cell fits: Enter ends your turn."


def _between_rolls(scene: Scene, position: OxoPosition) -> str:
    sentences = ["Your turn."] if position.phase == "start" and not position.marked else []
    if chain := scene.chain(position):
        sentences.append(f"Chain: you may add any {chain} that makes an OXO.")
    elif not scene.reveals:
        sentences.append("See an OXO? Type its middle cell.")
    elif position.claims:
        sentences.append("You may claim a cell in brackets.")
    if position.x2:
        sentences.append(f"x2: place {position.x2} more {position.x2_symbol}, or type end.")
    elif position.may_roll_again:
        sentences.append("Enter rolls again, or type end.")
    else:
        sentences.append("Enter rolls." if position.phase == "start" else "Enter ends your turn.")
    return " ".join(sentences)
