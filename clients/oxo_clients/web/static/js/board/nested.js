// The board of OXOmium and Ultimate Tic-Tac-Toe.

import { classes, fill, h } from "../dom.js";
import { Cells, cellName, framed, line, mark, overlay, placeOf, range } from "./cells.js";

const LINES = ["012", "345", "678", "036", "147", "258", "048", "246"].map((text) => [...text].map(Number));
const square = (index) => [Math.floor(index / 3), index % 3];

function namesIn(board) {
  const [top, left] = square(board);
  return range(9).map(square).map(([row, column]) => cellName(3 * top + row, 3 * left + column));
}

export function readFen(fen) {
  const [rows, owners, side, target] = fen.toUpperCase().split(" ");
  return { rows: rows.split("/"), owners, seat: "XO".indexOf(side), target: Number(target) || null };
}

export class NestedBoard {
  #boards;
  #cells;
  #overlay = overlay(3);
  #wonBoardsClose;

  constructor(game, onClick) {
    this.#wonBoardsClose = game.game !== "oxomium";
    this.#cells = new Cells(9, onClick);
    this.#boards = range(9).map((board) => h("div", {}, namesIn(board).map((name) => this.#cells.get(name))));
    const field = h("div", { class: "field-of-play nested" }, this.#boards, this.#overlay);
    this.element = h("div", { class: "sheet", role: "group", "aria-label": "The board" }, framed(field, 9));
    for (const kind of ["pointerover", "focusin", "pointerleave"]) {
      field.addEventListener(kind, (event) => this.#preview(event.target.closest(".acting .legal")));
    }
  }

  show({ fen, moves, over, acting }) {
    const { rows, owners, target } = readFen(fen);
    const markAt = (name) => rows[placeOf(name)[0]][placeOf(name)[1]];
    const legal = new Set();
    this.#boards.forEach((element, board) => {
      const owner = owners[board].replace(".", "");
      const closed = owner && this.#wonBoardsClose;
      const free = namesIn(board).filter((name) => markAt(name) === ".");
      const open = !over && !closed && free.length > 0 && (target ?? board + 1) === board + 1;
      if (open) free.forEach((name) => legal.add(name));
      element.className = classes(["small-board", open && "open", closed && "closed"]);
      element.querySelector(":scope > .mark")?.remove();
      if (owner) element.append(mark(owner, "XO".indexOf(owner)));
    });
    this.element.classList.toggle("acting", Boolean(acting));
    this.#cells.paint((name, row, column) => {
      const symbol = markAt(name).replace(".", "");
      const owner = owners[3 * Math.floor(row / 3) + Math.floor(column / 3)].replace(".", "");
      const words = [symbol || "free", legal.has(name) && "playable", owner && `board won by ${owner}`];
      return [
        [acting && legal.has(name) && "legal", name === moves.at(-1) && "last"],
        words.filter(Boolean).join(", "),
        () => symbol && mark(symbol, "XO".indexOf(symbol)),
      ];
    });
    const won = LINES.filter(([a, b, c]) => owners[a] !== "." && owners[a] === owners[b] && owners[b] === owners[c]);
    fill(this.#overlay, won.map(([a, , c]) => line(square(a), square(c), `seat${"XO".indexOf(owners[a])}`)));
  }

  /** Outline the board that a move would send the opponent to. */
  #preview(cell) {
    const [row, column] = cell ? placeOf(cell.dataset.cell) : [];
    const next = 3 * (row % 3) + (column % 3);
    this.#boards.forEach((element, board) => element.classList.toggle("next", board === next));
  }
}
