"""Telling the person what to do: the pages of `help`, and the prompt under the board."""

from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.play.entry import default_move
from oxo_engine import Game
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition
from oxo_engine.rules_text import rules_text
from oxo_protocol.readable import describe_presence

_NESTED_MOVES = """\
Moving
  Type a cell, such as e5. Those that you may play show their names, in a
  double frame. The last move is in (brackets)."""

_OXO_MOVES = """\
Moving
  Enter          roll, or end the turn; also roll (r) and end (e)
  c3, x c3       a mark; the symbol is needed only if both fit
  b1, a1 c1      strike an OXO, by its middle cell or its ends
  pick x c3      the cards; also change 4, change o and reroll (rr)
  auto           turn automatic striking on or off; it shows chains and claims
  [7] fits the dice. (X) was just placed. A struck OXO has a line through it."""

_COMMANDS = """\
Commands
  hint           ask the strongest house bot
  resign, again  give up this game; play another like it
  help, quit     also h and q. Leaving a game resigns it"""

_UNDO = """
  undo           take back your last move, and the bot's reply"""

_SERVER = """\
On a server
  list, rules GAME       who is here and what is being played; a game's rules
  seek GAME [OPPONENT]   play a house bot, a client or anyone
                         (you may add tc=60+1, seat=1 or level=3)
  accept, decline [WHY]  answer a challenge; withdraw takes back your own
  watch ID, leave        follow a game; stop seeking or watching"""


def help_pages(game: Game | None, *, on_server: bool) -> list[str]:
    """Return the rules and commands, in pages that fit an 80 by 24 window with the clocks."""
    commands = f"{_COMMANDS}\n\n{_SERVER}" if on_server else _COMMANDS + _UNDO
    if game is None:
        return [commands]
    if game.has_dice:
        return [rules_text(game), f"{_OXO_MOVES}\n\n{commands}"]
    rules = f"{rules_text(game)}\n\n{_NESTED_MOVES}"
    return [rules, commands] if on_server else [f"{rules}\n\n{commands}"]


def prompt(view: GameView) -> str:
    """Say what the person can do now, in a few sentences that give no OXO away."""
    history = view.history
    sentences = [
        describe_presence(name, grace_ms)
        for name, grace_ms in zip(history.players, view.grace_ms, strict=True)
        if grace_ms is not None
    ]
    seat = history.position.seat
    if view.is_our_move:
        sentences += [history.explain_target(), _our_move(view)]
    elif view.grace_ms[seat] is None:
        sentences += [history.explain_target(), f"{history.players[seat]} is to move."]
    return " ".join(filter(None, sentences))


def _our_move(view: GameView) -> str:
    position = view.history.position
    if isinstance(position, NestedPosition):
        where = "any open board" if position.target is None else f"board {position.target + 1}"
        return f"Your move, in {where}. Type a cell, such as {position.legal_moves()[0]}."
    assert isinstance(position, OxoPosition)
    if not position.free_cells():
        return "The board is full. Strike any OXO that you see; Enter ends your turn."
    words = _after_roll(position) if position.phase == "rolled" else _between_rolls(view, position)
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
    if default_move(position) == "roll":
        return f"{rolled} No cell fits: Enter rolls the number again."
    return f"{rolled} No cell fits: Enter ends your turn."


def _between_rolls(view: GameView, position: OxoPosition) -> str:
    sentences = ["Your turn."] if position.phase == "start" and not position.marked else []
    if chain := view.chain(position):
        sentences.append(f"Chain: you may add any {chain} that makes an OXO.")
    elif not view.show_oxos:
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
