// A game's moves, turn by turn.

import { h } from "../dom.js";

/** Each turn's `seat`, its `moves`, and how many came `before` them. */
export function turnsOf(game, moves) {
  const turns = [];
  moves.forEach((move, index) => {
    const passed = !game.layout || moves[index - 1] === "end";
    if (passed || index === 0) turns.push({ seat: turns.length % 2, before: index, moves: [] });
    turns.at(-1).moves.push(move);
  });
  return turns;
}

export const spell = (move) => (move.startsWith("=") ? `[${[...move.slice(1)].join(" ")}]` : move);

export class MoveList {
  #game;
  #onPick;
  #listed = 0;

  /** `onPick` is given how many moves to show, when one is clicked. */
  constructor(game, onPick) {
    this.#game = game;
    this.#onPick = onPick;
    this.element = h("ol", { class: ["moves", !game.layout && "paired"], "aria-label": "Moves" });
  }

  /** A game's moves only grow, so the turns before the last that was listed stay. */
  list(moves) {
    if (moves.length === this.#listed) return;
    this.#listed = moves.length;
    const entry = (move, ply) => {
      const kind = ["move", move.startsWith("=") && "roll"];
      if (!this.#onPick) return h("span", { class: kind }, spell(move));
      return h("button", { class: kind, type: "button", tabindex: -1, onclick: () => this.#onPick(ply) }, spell(move));
    };
    this.element.lastChild?.remove();
    const kept = this.element.children.length;
    this.element.append(...turnsOf(this.#game, moves).slice(kept).map((turn, index) =>
      h("li", { class: `seat${turn.seat}` },
        h("span", {}, kept + index + 1),
        h("span", {}, turn.moves.map((move, step) => entry(move, turn.before + step + 1))))));
  }

  pointAt(ply) {
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const current = this.element.querySelectorAll(".move")[ply - 1];
    current?.setAttribute("aria-current", "step");
    this.element.scrollTop = (current?.offsetTop ?? 0) - this.element.clientHeight / 2;
  }
}
