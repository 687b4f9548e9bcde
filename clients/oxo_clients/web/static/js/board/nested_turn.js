// @ts-check
// Choosing a move in the nested games.

/** @import { NestedTurn } from "../types.js" */
/** @import { Mover, Offer } from "./turn.js" */

export class NestedControls {
  keys = {};
  settings = null;
  #mover;

  /** @param {Mover} mover */
  constructor(mover) {
    this.#mover = mover;
  }

  /** @returns {Offer} */
  offer() {
    const { frame } = this.#mover;
    const turn = /** @type {NestedTurn | null} */ (this.#mover.turn);
    const lesson =
      frame.ply < 6 && "Its place there names the board where your opponent must play.";
    const advice = turn ? `${turn.advice} ${frame.note || lesson || ""}` : frame.note;
    return { advice, extras: { sends: turn?.sends } };
  }

  /** @param {string} cell */
  click(cell) {
    // The server explains a move that is not legal.
    this.#mover.move(cell);
  }
}
