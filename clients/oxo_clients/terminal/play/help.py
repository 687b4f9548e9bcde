"""Telling the person what to do: the pages of `help`, and the prompt under the board."""

from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.play.entry import default_move
from oxo_engine import Game
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.game import OxoGame
from oxo_engine.oxo.position import OxoPosition

_NESTED = """\
The rules
  Nine small boards form a large one. X starts{start}.
  Three in a line win a small board; three won boards in a line win the game.
  Your cell's place in its small board sends your opponent to that board:
  play top left, and they must play in the top left board.
  {won}
  Whoever is sent to a {shut} board may play in any open one.
  With no move left, {ending}.

Moving
  Type a cell, such as e5. Those that you may play show their names, in a
  double frame. The last move is in (brackets)."""

_OXO = """\
The rules
  Marks belong to nobody. O-X-O in a row, column or diagonal is worth a point
  to whoever strikes it. The first to {target} wins.
  A turn    Roll, put the symbol on a free cell that shows the number, and end.
            J is a free choice. If no cell fits, roll the number once more.
  Strikes   An OXO scores only when you strike it. One that is left unstruck
            can be taken by either player, before they roll.
  Chains    After a mark that makes an OXO, you may add more of that symbol on
            any free cells, as long as each makes an OXO.
  Claims    If you pass over a mark that would make an OXO, your opponent may
            place it before they roll.
  Cards     Each is used once, and at most one of each colour in a turn.
            pick (blue): before you roll, either symbol on any free cell.
            change (brown): turn one die. reroll (brown): roll both again.{boards}"""

_SPECIAL_CELLS = """
  4* 8r     A die mark on a * cell gives two more of that symbol, on any
            ordinary cells. One on an r cell gives another roll."""
_FIRST_MARK = """
  Board A   Your first turn's first mark goes next to the printed OXO."""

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

_SERVER = """\
On a server
  list                   who is here, and what is being played
  seek GAME [OPPONENT]   play a house bot, a client or anyone
                         (you may add tc=60+1, seat=1 or level=3)
  accept, decline [WHY]  answer a challenge; withdraw takes back your own
  watch ID, leave        follow a game; stop seeking or watching"""


def help_pages(game: Game | None, *, on_server: bool) -> list[str]:
    """Return the rules and commands, in pages that fit an 80 by 24 window with the clocks."""
    commands = f"{_COMMANDS}\n\n{_SERVER}" if on_server else _COMMANDS
    if isinstance(game, OxoGame):
        sheet = game.sheet
        boards = _SPECIAL_CELLS if sheet.x2_cells | sheet.reroll_cells else ""
        boards += _FIRST_MARK if sheet.first_mark_cells != sheet.all_cells else ""
        return [_OXO.format(target=game.target, boards=boards), f"{_OXO_MOVES}\n\n{commands}"]
    if isinstance(game, NestedGame):
        closes = game.won_boards_close
        rules = _NESTED.format(
            start=", in the centre board" if game.starts_in_centre else ", anywhere",
            won="A won board is closed."
            if closes
            else "A won board stays in play until it is full.",
            shut="won or full" if closes else "full",
            ending="whoever has more boards wins" if game.count_breaks_ties else "it is a draw",
        )
        return [rules, commands] if on_server else [f"{rules}\n\n{commands}"]
    return [commands]


def prompt(view: GameView) -> str:
    """Say what the person can do now, in a sentence or two that give no OXO away."""
    position = view.history.position
    if not view.is_our_move:
        return f"{view.history.players[position.seat]} is to move."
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
