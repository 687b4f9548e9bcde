import { NestedBoard } from "../board/nested.js";
import { OxoBoard } from "../board/oxo.js";
import { card, h, heading } from "../dom.js";

const list = (...items) => h("ul", {}, items.map(([lead, text]) => h("li", {}, h("b", {}, lead), " ", text)));
const figure = (board, caption) => h("div", {}, board.element, h("p", { class: "soft small" }, caption));

function nestedExample() {
  const board = new NestedBoard({ game: "oxomium" });
  const rows = "........./........./........./.....o.../....x..../........./........./........./.........";
  board.show({ fen: `${rows} ......... x 3`, moves: ["e5", "f4"], acting: true });
  return figure(board, "O played the top right cell of a board, so X must play in the top right board.");
}

function oxoExample() {
  const layout = Array.from({ length: 8 }, (_, row) =>
    Array.from({ length: 8 }, (__, column) => String(((3 * row + 5 * column) % 8) + 1)));
  const rows = ["........", ".OXO....", "....X...", "........", "........", "..O.....", "..X.....", "........"];
  const board = new OxoBoard({ layout });
  board.show({ state: { rows, unstruck: [] }, moves: ["X@c2", "b2-d2"], offered: ["O@f4", "O@c8"] });
  return figure(board, "One OXO is struck. An O on either outlined cell would make another.");
}

export function rulesPage() {
  return h("div", { class: "stack" },
    heading("The rules in brief"),
    card("OXOmium and Ultimate Tic-Tac-Toe", h("div", { class: "split" }, list(
      ["Nine boards in one.", "Three in a line wins a small board. Three small boards in a line win the game."],
      ["Your move sends your opponent.", "The cell that you play, within its small board, names the board where they must play next."],
      ["Sent to a full board?", "Then play any free cell."],
      ["OXOmium", "starts in the centre board. A won board stays with its winner, but stays in play: you can still be sent there."],
      ["Ultimate", "starts anywhere, and a won board closes like a full one."],
      ["With no move left", "it is a draw. In Ultimate, counted, whoever holds more boards wins instead."],
    ), nestedExample())),
    card("OXO, the dice game", h("div", { class: "split" }, list(
      ["Make O-X-O", "on three cells in a row, column or diagonal. Marks belong to nobody, so yours can help your opponent."],
      ["Strike it to score.", "Each OXO is one point for whoever strikes it. The first to 15 wins; on all four boards, to 20."],
      ["Roll two dice.", "One gives the symbol, the other the digit of the cell. “Any” is your choice. If no cell fits, roll the number once more."],
      ["Chains.", "When a mark makes an OXO, you may keep placing that symbol anywhere, so long as each mark makes another."],
      ["What you miss is theirs.", "Before rolling, your opponent may strike an OXO that you left, or claim a scoring mark that you passed over."],
      ["Four cards, used once each.", "Pick (two): before you roll, put either symbol anywhere. Change: turn one die. Reroll: roll both again. A turn may use one Pick, and one of the others."],
      ["Board A:", "your first mark goes next to the printed OXO."],
      ["Board D:", "a die mark on ×2 gives two more of that symbol; on ↻, another roll."],
    ), oxoExample())),
    card("By keyboard", list(
      ["Playing:", "Tab to the board, move with the arrow keys, and play with Enter. In OXO, R rolls, S strikes and E ends your turn."],
      ["Replays:", "← and → step a move, ↑ and ↓ a turn; Home and End jump."],
    )));
}
