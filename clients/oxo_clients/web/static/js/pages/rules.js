// @ts-check
// The rules in brief, with the notation and the keys.

import { NestedBoard } from "../board/nested.js";
import { OxoBoard } from "../board/oxo.js";
import { card, h, heading, note } from "../dom.js";

const NESTED = {
  "Nine boards in one,":
    "numbered 1 to 9. Three in a line wins a small board. Three small boards in a line win the game.",
  "Your move sends your opponent.":
    "The cell that you play, within its small board, names the board where they must play next.",
  "Sent to a full board?": "Then play any free cell. A full board with no line is nobody's.",
  OXOmium:
    "starts in the centre board. A won board stays with its first winner, but stays in play: you can still be sent there.",
  Ultimate: "starts anywhere, and a won board closes like a full one.",
};

const OXO = {
  "Make O-X-O":
    "on three cells in a row, column or diagonal. Marks belong to nobody, so yours can help your opponent.",
  "Strike it to score.": "Each OXO is one point for whoever strikes it.",
  "Roll two dice.":
    "One gives the symbol, the other the digit of the cell. “Any” is your choice. If a cell fits, you must mark it. If none does, you may roll the number once more.",
  "Chains.":
    "When a mark makes an OXO, you may keep placing that symbol anywhere, so long as each mark makes another.",
  "What you miss is theirs.":
    "Before rolling, your opponent may strike an OXO that you left, or claim a scoring mark that you passed over.",
  "Four cards, used once each.":
    "Pick (two): before you roll, put either symbol anywhere. Change: turn one die. Reroll: roll both again. A turn may use one Pick, and one of the others.",
  "Rerolling after a mark.":
    "Reroll may replace a roll, or follow the mark that you have placed, which gives you a second mark. Rolling ends a chain.",
};

const BOARDS = {
  "Board A":
    "has a printed OXO, which scores for nobody. In your first turn, your first mark goes on one of the twelve cells around it.",
  "Board B": "has six printed marks, which count like any others.",
  "Board C": "has three digits in each cell, and any of them fits the die.",
  "Board D":
    "has special cells, which act under a mark placed by the dice. ×2 gives up to two more of that symbol, on any ordinary cells. ↻ gives another roll.",
  "All boards":
    "plays A to D at once. A mark may go on any of them, but no line crosses from one to another.",
};

const ENDINGS = {
  "OXOmium and Ultimate":
    "end with three boards in a line. With no move left it is a draw, but in Ultimate, counted, whoever holds more boards then wins.",
  OXO: "ends as soon as a player has 15 points, or 20 on all four boards. It also ends when the board is full, or after twenty turns in a row without a mark. The higher score then wins, and equal scores draw.",
  "Any game":
    "is lost by resigning, by running out of time, or by losing the connection for too long, whatever the score. A result gives the winner's points first.",
};

const NOTATION = {
  e5: "is a cell: its column's letter, and its row's number from the top. In OXOmium and Ultimate it is the whole move.",
  "O@c3": "places an O on c3.",
  "a1-c1": "strikes the OXO with these ends.",
  "roll, end": "roll the dice, and end the turn.",
  "[X 7]": "is what was rolled, and J is “any”. A downloaded game writes it as =X7.",
  "pick:X@f7, change:4, reroll": "play the cards.",
};

const KEYS = {
  "Playing:":
    "Tab to the board, move with the arrow keys, and play with Enter. In OXO, R rolls, S strikes and E ends your turn.",
  "Replays:": "← and → step a move, ↑ and ↓ a turn; Home and End jump.",
};

/** @param {Record<string, string>} items each with its opening words as the key */
const list = (items) =>
  h(
    "ul",
    {},
    Object.entries(items).map(([lead, text]) => h("li", {}, h("b", {}, lead), " ", text)),
  );

/**
 * @param {Record<string, string>} items
 * @param {{ element: HTMLElement }} board
 * @param {string} caption
 */
const illustrated = (items, board, caption) =>
  h(
    "div",
    { class: "split" },
    list(items),
    h("div", { class: "small" }, board.element, note(caption)),
  );

/**
 * @param {number} size
 * @param {Record<number, string>} marked the rows that have marks, by their numbers
 */
const rowsOf = (size, marked) =>
  Array.from({ length: size }, (_, row) => marked[row + 1] ?? ".".repeat(size));

function nestedRules() {
  const board = new NestedBoard();
  const rows = rowsOf(9, { 4: ".....O...", 5: "....X...." });
  const boards = { owners: Array(9).fill(null), open: [2], closed: [], lines: [] };
  board.show({ ply: 2, seat: 0, rows, latest: ["f4"], ...boards }, { isActing: true });
  const caption =
    "O played the top right cell of board 5, so X must play in board 3, at top right.";
  return illustrated(NESTED, board, caption);
}

function oxoRules() {
  const layout = Array.from({ length: 8 }, (_, row) =>
    Array.from({ length: 8 }, (__, column) => String(((3 * row + 5 * column) % 8) + 1)),
  );
  const board = new OxoBoard(layout);
  const rows = rowsOf(8, { 2: ".OXO....", 3: "....X...", 6: "..O.....", 7: "..X....." });
  board.show(
    { ply: 0, seat: 0, rows, latest: [], struck: [["b2-d2", 0]], unstruck: [] },
    { offered: ["O@f4", "O@c8"], gains: { "O@f4": 1, "O@c8": 1 } },
  );
  const caption = "One OXO is struck. An O on either outlined cell would make another.";
  return illustrated(OXO, board, caption);
}

export const rulesPage = () =>
  h(
    "div",
    { class: "stack" },
    heading("The rules in brief"),
    card("OXOmium and Ultimate Tic-Tac-Toe", nestedRules()),
    card("OXO, the dice game", oxoRules()),
    card("OXO's boards", list(BOARDS)),
    card("How a game ends", list(ENDINGS)),
    card("The notation", list(NOTATION)),
    card("By keyboard", list(KEYS)),
  );
