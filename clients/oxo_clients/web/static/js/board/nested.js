// @ts-check
// The board of OXOmium and Ultimate Tic-Tac-Toe.

import { classes, fill, h } from "../dom.js";
import { Cells, cellName, framed, line, mark, overlay, range } from "./cells.js";

/** @import { Extras, Frame, NestedFrame } from "../types.js" */

/**
 * @param {number} index
 * @returns {[row: number, column: number]}
 */
const square = (index) => [Math.floor(index / 3), index % 3];

/** @type {(symbol: string) => Element} */
const seatMark = (symbol) => mark(symbol, /** @type {any} */ ("XO".indexOf(symbol)));

/** @param {number} board */
function namesIn(board) {
  const [top, left] = square(board);
  return range(9)
    .map(square)
    .map(([row, column]) => cellName(3 * top + row, 3 * left + column));
}

export class NestedBoard {
  #boards;
  #cells;
  #overlay = overlay(3);
  /** @type {Record<string, number[]>} */
  #sends = {};

  /** @param {(cell: string) => void} [onClick] */
  constructor(onClick) {
    this.#cells = new Cells(9, onClick);
    this.#boards = range(9).map((board) =>
      h(
        "div",
        { role: "group", "aria-label": `Board ${board + 1}` },
        namesIn(board).map((name) => this.#cells.get(name)),
        h("span", { class: "board-number", "aria-hidden": "true" }, board + 1),
      ),
    );
    const field = h("div", { class: "field-of-play nested" }, this.#boards, this.#overlay);
    const attributes = { class: "sheet", role: "group", "aria-label": "The board" };
    this.element = h("div", attributes, framed(field, 9));
    for (const kind of ["pointerover", "focusin", "pointerleave"]) {
      field.addEventListener(kind, (/** @type {Event} */ { target }) => {
        const cell = target instanceof Element ? target.closest(".cell") : null;
        this.#outline(this.#sends[cell?.getAttribute("data-cell") ?? ""] ?? []);
      });
    }
  }

  /**
   * @param {Frame} frame
   * @param {Extras} extras
   */
  show(frame, { isOver, isActing, sends = {}, suggested = [] } = {}) {
    const { rows, owners, closed, lines, latest, ...rest } = /** @type {NestedFrame} */ (frame);
    const open = isOver ? [] : rest.open;
    this.#sends = sends;
    this.#boards.forEach((element, board) => {
      const kinds = [open.includes(board) && "open", closed.includes(board) && "closed"];
      const owner = owners[board];
      element.className = classes(["small-board", owner !== null && "won", ...kinds]);
      element.querySelector(":scope > .mark")?.remove();
      if (owner !== null) element.append(seatMark("XO"[owner]));
    });
    this.element.classList.toggle("acting", Boolean(isActing));
    this.#cells.paint(
      (/** @type {string} */ name, /** @type {number} */ row, /** @type {number} */ column) => {
        const symbol = rows[row][column].replace(".", "");
        const board = 3 * Math.floor(row / 3) + Math.floor(column / 3);
        const [isLegal, owner] = [!symbol && open.includes(board), owners[board]];
        const isSuggested = name === suggested[0];
        const words = [
          symbol || "free",
          isLegal && "playable",
          owner !== null && `board won by ${"XO"[owner]}`,
          isSuggested && "best's choice",
        ];
        return [
          [
            isActing && isLegal && "legal",
            latest.includes(name) && "last",
            isSuggested && "suggested",
          ],
          words.filter(Boolean).join(", "),
          () => symbol && seatMark(symbol),
        ];
      },
    );
    const strokes = lines.map(([first, , last]) =>
      line(square(first), square(last), `seat${owners[first]}`),
    );
    fill(this.#overlay, strokes);
  }

  /** @param {number[]} boards where the move under the pointer would let the opponent play */
  #outline(boards) {
    for (const [board, element] of this.#boards.entries()) {
      element.classList.toggle("next", boards.includes(board));
    }
  }
}
