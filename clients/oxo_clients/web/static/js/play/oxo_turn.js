// A player's turn in OXO: the dice, the cards, marks and strikes.

import { cellsOf, isStrike } from "../board/lines.js";
import { button, h } from "../dom.js";
import { adviceFor } from "./oxo_advice.js";
import { session } from "./session.js";

const CARDS = {
  pick: ["Pick", "Before you roll: any mark, anywhere"],
  change: ["Change", "After a roll: turn one die"],
  reroll: ["Reroll", "Roll both dice again"],
};

export class OxoTurn {
  #card = null;
  #cardFor = null;
  #pointOut = localStorage.pointOut !== "no";

  constructor(game, board) {
    this.game = game;
    this.board = board;
    const ifLegal = (move) => () => this.#legal.includes(move) && session.move(move);
    this.keys = {
      r: ifLegal("roll"),
      e: ifLegal("end"),
      s: () => this.#strikes.length && session.move(this.#strikes[0]),
      Escape: () => this.#hold(null),
    };
    const onchange = (event) => {
      this.#pointOut = event.target.checked;
      localStorage.pointOut = this.#pointOut ? "yes" : "no";
      session.update();
    };
    this.settings = h("label", { class: "small" },
      h("input", { type: "checkbox", checked: this.#pointOut, onchange }), " Point out OXOs");
  }

  get forBoard() {
    return { offered: this.#offered, pointOut: this.#pointOut };
  }

  prompt() {
    const { state } = this.game.position;
    const cards = this.#cards(state.cards[this.game.about.seat]);
    if (!this.game.go) return { dice: state.dice, controls: cards };
    const [legal, strikes, card] = [this.#legal, this.#strikes, this.#held];
    const marks = this.#offered;
    const canRoll = legal.includes("roll");
    const actions = [
      strikes.length && [strikes[0], "Strike the OXO (+1)"],
      canRoll && ["roll", { start: "Roll the dice", rolled: "Roll the number" }[state.phase] ?? "Roll again"],
      legal.includes("end") && ["end", "End turn"],
    ].filter(Boolean);
    const obvious = strikes.length > 0 || marks.length === 0;
    const faces = card === "change" ? legal.filter((move) => move.startsWith("change:")) : [];
    return {
      dice: state.dice,
      advice: adviceFor(this.game, { marks, strikes, canRoll, card }),
      controls: [
        h("div", { class: "row" }, actions.map(([move, label], index) =>
          button(move, label, () => session.move(move), { class: index === 0 && obvious && "primary" }))),
        h("div", { class: "row faces" }, faces.map((move) =>
          button(move, move.at(-1), () => session.move(move), { "aria-label": `Turn a die to ${move.at(-1)}` }))),
        cards,
      ],
    };
  }

  click(cell) {
    const strike = this.#legal.find((move) => isStrike(move) && cellsOf(move).includes(cell));
    const marks = this.#marks.filter((move) => move.endsWith(`@${cell}`));
    const prefix = this.#held === "pick" ? "pick:" : "";
    if (strike) session.move(strike);
    else if (marks.length > 1) this.board.chooseSymbol(cell, (symbol) => session.move(`${prefix}${symbol}@${cell}`));
    else {
      // The referee explains a mark that is not legal.
      const { chain, dice } = this.game.position.state;
      session.move(marks[0] ?? `${prefix}${chain ?? dice?.[0].replace("J", "O") ?? "O"}@${cell}`);
    }
  }

  get #legal() {
    return this.game.go?.legal ?? [];
  }

  /** The card that has been picked up, and not yet played. */
  get #held() {
    return this.#cardFor === this.game.go ? this.#card : null;
  }

  get #strikes() {
    return this.#pointOut ? this.#legal.filter(isStrike) : [];
  }

  get #marks() {
    return this.#legal.filter((move) => move.includes("@") && move.startsWith("pick:") === (this.#held === "pick"));
  }

  /** To outline a claim or a chain mark would give its OXO away. */
  get #offered() {
    const { phase, x2 } = this.game.position.state;
    return this.#pointOut || phase === "rolled" || x2 || this.#held === "pick" ? this.#marks : [];
  }

  #hold(card) {
    [this.#card, this.#cardFor] = [card === this.#held ? null : card, this.game.go];
    session.update();
  }

  #cards(hand) {
    return h("div", { class: "cards" }, Object.entries(CARDS).map(([card, [title, about]]) => {
      const left = hand.filter((held) => held === card).length;
      const play = () => (card === "reroll" ? session.move(card) : this.#hold(card));
      return button(card, [h("b", {}, `${title} ×${left}`), about], play, {
        class: card === "pick" && "blue",
        disabled: !this.#legal.some((move) => move.startsWith(card)),
        "aria-pressed": card !== "reroll" && String(this.#held === card),
      });
    }));
  }
}
