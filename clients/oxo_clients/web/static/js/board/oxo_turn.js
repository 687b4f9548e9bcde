// @ts-check
// Choosing a move in OXO: the dice, the cards, marks and strikes.

import { button, h } from "../dom.js";
import { cellOf, cellsOf, isStrike } from "./notation.js";

/** @import { OxoTurn } from "../types.js" */
/** @import { OxoBoard } from "./oxo.js" */
/** @import { Mover, Offer } from "./turn.js" */

const CARDS = {
  pick: ["Pick", "Before you roll: any mark, anywhere"],
  change: ["Change", "After a roll: turn one die"],
  reroll: ["Reroll", "Roll both dice again"],
};

export class OxoControls {
  #mover;
  #board;
  #pointsOut = localStorage.pointOut !== "no";
  /** @type {{ card: string, turn: OxoTurn | null } | null} */
  #pickedUp = null;

  /**
   * @param {Mover} mover
   * @param {OxoBoard} board
   */
  constructor(mover, board) {
    this.#mover = mover;
    this.#board = board;
    /** @param {string | undefined} move */
    const playIfLegal = (move) => move && this.#turn?.legal.includes(move) && mover.move(move);
    this.keys = {
      r: () => playIfLegal("roll"),
      e: () => playIfLegal("end"),
      s: () => playIfLegal(this.#hints?.strikes[0]),
      Escape: () => this.#held && this.#toggle(this.#held),
    };
    const checkbox = h("input", { type: "checkbox", checked: this.#pointsOut });
    checkbox.addEventListener("change", () => {
      this.#pointsOut = checkbox.checked;
      localStorage.pointOut = checkbox.checked ? "yes" : "no";
      mover.show();
    });
    this.settings = h("label", { class: "small" }, checkbox, " Point out OXOs");
  }

  /** @returns {Offer} */
  offer() {
    const [turn, hints, held] = [this.#turn, this.#hints, this.#held];
    const hidesOxos = !this.#pointsOut;
    if (!turn || !hints) return { controls: this.#cards(), extras: { hidesOxos } };
    const offered = held === "pick" ? this.#legalMarks : hints.marks;
    const [strike] = hints.strikes;
    const actions = [
      [strike, "Strike the OXO (+1)"],
      ["roll", turn.roll_label],
      ["end", "End turn"],
    ].filter(([move]) => turn.legal.includes(move));
    const isObvious = strike !== undefined || offered.length === 0;
    const faces = turn.legal.filter((move) => move.startsWith("change:"));
    const buttons =
      held === "change"
        ? faces.map((move) =>
            this.#button(move, move.slice(-1), { "aria-label": `Turn a die to ${move.slice(-1)}` }),
          )
        : actions.map(([move, label], index) =>
            this.#button(move, label, { class: index === 0 && isObvious && "primary" }),
          );
    const cardAdvice = held === "pick" ? turn.pick_advice : "Change: turn one die to another face.";
    return {
      advice: held ? cardAdvice : hints.advice,
      controls: [
        h("div", { class: ["actions", held === "change" && "faces"] }, buttons),
        this.#cards(),
      ],
      extras: { offered, gains: hints.gains, hidesOxos },
    };
  }

  /** @param {string} cell */
  click(cell) {
    const strike = this.#turn?.legal.find((move) => isStrike(move) && cellsOf(move).includes(cell));
    const marks = this.#legalMarks.filter((move) => cellOf(move) === cell);
    const prefix = this.#held === "pick" ? "pick:" : "";
    /** @param {string | undefined} symbol */
    const place = (symbol) => this.#mover.move(`${prefix}${symbol}@${cell}`);
    if (marks.length > 1) this.#board.chooseSymbol(cell, place);
    else if (strike ?? marks[0]) this.#mover.move(strike ?? marks[0]);
    // The server explains a mark that is not legal.
    else place(this.#turn?.symbol);
  }

  get #turn() {
    const { turn } = this.#mover;
    return turn?.random_roll ? null : /** @type {OxoTurn | null} */ (turn);
  }

  get #hints() {
    return this.#pointsOut ? this.#turn?.pointed : this.#turn?.quiet;
  }

  /** The card that has been picked up, and not yet played. */
  get #held() {
    return this.#pickedUp?.turn === this.#turn ? this.#pickedUp.card : null;
  }

  get #legalMarks() {
    const isPicking = this.#held === "pick";
    const legal = this.#turn?.legal ?? [];
    return legal.filter((move) => cellOf(move) && move.startsWith("pick:") === isPicking);
  }

  /** @param {string} card */
  #toggle(card) {
    this.#pickedUp = card === this.#held ? null : { card, turn: this.#turn };
    this.#mover.show();
  }

  /**
   * @param {string} move
   * @param {string} label
   * @param {object} attributes
   */
  #button(move, label, attributes) {
    return button(move, label, () => this.#mover.move(move), attributes);
  }

  #cards() {
    const hand = this.#mover.frame.cards?.[this.#mover.seat] ?? [];
    const cards = Object.entries(CARDS).map(([card, [title, about]]) => {
      const left = hand.filter((held) => held === card).length;
      const play = () => (card === "reroll" ? this.#mover.move(card) : this.#toggle(card));
      return button(card, [h("b", {}, `${title} ×${left}`), h("span", {}, about)], play, {
        class: card === "pick" && "blue",
        disabled: !this.#turn?.legal.some((move) => move.startsWith(card)),
        "aria-pressed": card !== "reroll" && String(this.#held === card),
      });
    });
    return h("div", { class: "cards" }, cards);
  }
}
