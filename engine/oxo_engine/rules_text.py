"""Each game's rules in brief, as netcat and the terminal show them. A page fits 80 by 19."""

from oxo_engine.game import Game
from oxo_engine.nested.game import NestedGame
from oxo_engine.oxo.game import OxoGame
from oxo_engine.oxo.position import MAX_IDLE_TURNS

_NESTED = """\
  Nine small boards form a large one. X starts, {start}.
  Three in a line win a small board; three won boards in a line win the game.
  Your cell's place in its small board sends your opponent to that board:
  play top left, and they must play in the top left board.
  A won board {won}.
  Whoever is sent to a {shut} board may play in any open one.
  With no move left, {ending}."""

_OXO = """\
  Marks belong to nobody. O-X-O in a row, column or diagonal is worth a point
  to whoever strikes it. The first to {target} wins. On a full board, or after {idle}
  turns in a row without a mark, the higher score wins.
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
            change (brown): turn one die. reroll (brown): roll both again."""
_SEVERAL_DIGITS = """
  258       A cell with several digits fits any one of them."""
_SPECIAL_CELLS = """
  4* 8r     A die mark on a * cell gives two more of that symbol, on any
            ordinary cells. One on an r cell gives another roll."""
_FIRST_MARK = """
  Board A   Your first turn's first mark goes next to the printed OXO."""


def rules_text(game: Game) -> str:
    """Return the rules under a heading, leaving out any that this game's board has no use for."""
    if isinstance(game, NestedGame):
        body = _nested_rules(game)
    elif isinstance(game, OxoGame):
        body = _oxo_rules(game)
    else:
        body = "  There is no summary of them here."
    return f"The rules of {game.name}\n{body}"


def _nested_rules(game: NestedGame) -> str:
    closes = game.won_boards_close
    return _NESTED.format(
        start="in the centre board" if game.starts_in_centre else "anywhere",
        won="is closed" if closes else "stays in play until it is full",
        shut="won or full" if closes else "full",
        ending="whoever has more boards wins" if game.count_breaks_ties else "it is a draw",
    )


def _oxo_rules(game: OxoGame) -> str:
    sheet, text = game.sheet, _OXO.format(target=game.target, idle=MAX_IDLE_TURNS)
    if any(len(cell.rstrip("*r")) > 1 for cell in sheet.cells):
        text += _SEVERAL_DIGITS
    if sheet.x2_cells | sheet.reroll_cells:
        text += _SPECIAL_CELLS
    if sheet.first_mark_cells != sheet.all_cells:
        text += _FIRST_MARK
    return text
