// @ts-check
// The list of a game's moves, turn by turn.

import { h } from "../dom.js";
import { isRoll, spell } from "./notation.js";

/**
 * @param {number[]} movers the seat that made each move
 * @returns {number[]} how many moves came before each turn
 */
export const turnStarts = (movers) =>
  movers.flatMap((seat, index) => (seat === movers[index - 1] ? [] : [index]));

export class MoveList {
  #onPick;
  /** @type {string[]} */
  #listed = [];

  /**
   * @param {boolean} isPaired whether two turns fit on a line
   * @param {(ply: number) => void} [onPick] is given how many moves to show, when one is clicked
   */
  constructor(isPaired, onPick) {
    this.#onPick = onPick;
    const kind = ["moves", isPaired && "paired"];
    this.element = h("ol", { class: kind, "aria-label": "Moves", tabindex: 0 });
  }

  /**
   * @param {string[]} moves
   * @param {number[]} movers
   */
  list(moves, movers) {
    const hasOnlyGrown = this.#listed.every((move, index) => move === moves[index]);
    if (hasOnlyGrown && moves.length === this.#listed.length) return;
    this.#listed = [...moves];
    // Only the last turn can have grown, so those before it stay.
    if (hasOnlyGrown) this.element.lastChild?.remove();
    else this.element.replaceChildren();
    const starts = turnStarts(movers);
    for (let turn = this.element.children.length; turn < starts.length; turn += 1) {
      const start = starts[turn];
      const entries = moves
        .slice(start, starts[turn + 1])
        .map((move, step) => this.#entry(move, start + step + 1));
      const number = h("span", {}, turn + 1);
      this.element.append(
        h("li", { class: `seat${movers[start]}` }, number, h("span", {}, entries)),
      );
    }
  }

  /** @param {number} ply */
  pointAt(ply) {
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const current = this.element.querySelectorAll(".move")[ply - 1];
    current?.setAttribute("aria-current", "step");
    this.element.scrollTop = (current?.offsetTop ?? 0) - this.element.clientHeight / 2;
  }

  /**
   * @param {string} move
   * @param {number} ply
   */
  #entry(move, ply) {
    const kind = ["move", isRoll(move) && "roll"];
    if (!this.#onPick) return h("span", { class: kind }, spell(move));
    const onclick = () => this.#onPick?.(ply);
    return h("button", { class: kind, type: "button", tabindex: -1, onclick }, spell(move));
  }
}
