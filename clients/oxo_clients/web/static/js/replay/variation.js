// @ts-check
// Trying moves from a position of a stored game, with `best`'s evaluation after each.

import { ask } from "../api.js";
import { facesText } from "../board/notation.js";
import { controlsFor } from "../board/turn.js";
import { GameView } from "../board/view.js";
import { button, fill, h, onKeys } from "../dom.js";
import { sentence } from "../words.js";
import { evaluationText, lineText, ownMoves } from "./review.js";

/** @import { Frame, Replay, Turn, Verdict } from "../types.js" */
/** @import { Evaluation } from "./review.js" */

/**
 * What `/api/variation` answers.
 * @typedef {object} Reached
 * @property {Frame} frame
 * @property {string[]} moves
 * @property {number[]} movers
 * @property {Turn | null} turn
 * @property {Verdict | null} verdict
 */

export class Variation {
  #game;
  #ply;
  #signal;
  #onLeave;
  #view;
  #controls;
  /** @type {Reached} */
  #reached;
  /** @type {Evaluation | string | null} or why there is none, or null while `best` searches */
  #evaluation = null;
  #problem = "";
  /** Counts the requests for a position, of which only the latest is shown. */
  #requests = 0;
  #isEvaluating = false;
  /** @type {HTMLElement | null} the choice of a roll, which is kept while an evaluation comes in */
  #rolls = null;

  /**
   * @param {Replay} replay
   * @param {number} ply how many of the game's own moves come first
   * @param {() => void} onLeave
   * @param {AbortSignal} signal
   */
  constructor({ game, frames, movers }, ply, onLeave, signal) {
    this.#game = game;
    this.#ply = ply;
    this.#onLeave = onLeave;
    this.#signal = signal;
    const played = { moves: game.moves.slice(0, ply), movers: movers.slice(0, ply) };
    this.#reached = { frame: frames[ply], ...played, turn: null, verdict: null };
    const about = h("div", { class: "row small" }, `You are trying moves after move ${ply}.`);
    /** @param {string} cell */
    const onCell = (cell) => this.#isActing && this.#controls.click(cell);
    this.#view = new GameView(game, { onCell, above: [about] });
    this.#controls = controlsFor(this, this.#view);
    this.element = this.#view.element;
    this.element.classList.add("variation");
    about.append(this.#controls.settings ?? "");
    onKeys(signal, this.#controls.keys);
  }

  get frame() {
    return this.#reached.frame;
  }

  get turn() {
    return this.#reached.turn;
  }

  get seat() {
    return this.frame.seat ?? 0;
  }

  get #tried() {
    return this.#reached.moves.slice(this.#ply);
  }

  get #isActing() {
    return this.turn !== null && !this.turn.random_roll;
  }

  /** @param {string} move */
  move(move) {
    this.tryMoves([...this.#tried, move]);
  }

  /**
   * @param {string[]} moves all that follow the game's own
   * @param {string} problem what to say beside the position that they reach
   */
  async tryMoves(moves, problem = "") {
    this.#requests += 1;
    const request = this.#requests;
    /** @type {Reached | Error} */
    const answer = await ask("variation", this.#question(moves)).catch((error) => error);
    if (request !== this.#requests || this.#signal.aborted) return;
    if (answer instanceof Error) {
      this.#problem = sentence(answer.message);
    } else {
      this.#reached = answer;
      [this.#problem, this.#evaluation, this.#rolls] = [problem, null, this.#rollChoice()];
    }
    history.replaceState(history.state, "", `#${this.#ply}:${this.#tried.join(",")}`);
    this.show();
    // Moves from a mistyped address are refused, and then we start from the game's own position.
    const isRefused = !this.turn && !this.#reached.verdict && moves.length > 0;
    await (isRefused ? this.tryMoves([], this.#problem) : this.#evaluate());
  }

  show() {
    const { frame, moves, movers, verdict } = this.#reached;
    const { advice, controls, extras } = this.#controls.offer();
    const line = typeof this.#evaluation === "object" ? (this.#evaluation?.line ?? []) : [];
    const suggested = ownMoves(line, Boolean(this.#game.layout));
    this.#view.show(frame, { ...extras, isActing: this.#isActing, suggested });
    this.#view.moves.list(moves, movers);
    this.#view.moves.pointAt(moves.length);
    const mover = h("bdi", { class: "name" }, this.#game.players[this.seat]);
    const remark = h("span", { class: "remark" }, this.#remark(suggested));
    this.#view.say({
      headline: verdict?.headline ?? [mover, this.turn?.random_roll ? " rolls" : " to move"],
      advice: verdict?.why ?? [remark, " ", advice],
      problem: this.#problem,
      faces: frame.dice,
    });
    const undo = () => this.tryMoves(this.#tried.slice(0, -1));
    fill(
      this.#view.controls,
      !verdict && (this.#rolls ?? controls),
      h(
        "div",
        { class: "actions" },
        button("undo", "Undo", undo, {
          disabled: this.#tried.length === 0,
          "data-repeatable": true,
        }),
        typeof this.#evaluation === "string"
          ? button("best", "Evaluate", () => this.tryMoves(this.#tried))
          : button("best", "Best move", () => this.move(line[0]), { disabled: line.length === 0 }),
        button("back", "Back to game", this.#onLeave),
      ),
    );
    this.#view.restoreFocus();
  }

  /** @param {string[]} moves */
  #question(moves) {
    return { game_id: this.#game.game_id, ply: this.#ply, moves: moves.join(" ") };
  }

  /** Asks about one position at a time, so that quick moves leave no queue on the server. */
  async #evaluate() {
    if (this.#isEvaluating) return;
    this.#isEvaluating = true;
    while (this.#evaluation === null && this.turn && !this.#signal.aborted) {
      const reached = this.#reached;
      const evaluation = await ask("evaluation", this.#question(this.#tried)).catch(
        (/** @type {Error} */ error) => `No evaluation: ${error.message}.`,
      );
      if (reached === this.#reached) this.#evaluation = evaluation;
    }
    this.#isEvaluating = false;
    this.show();
  }

  /** @param {string[]} suggested */
  #remark(suggested) {
    const evaluation = this.#evaluation;
    if (evaluation === null) return this.turn && "best is thinking…";
    if (typeof evaluation === "string") return evaluation;
    const choice = suggested.length > 0 && ` Its choice is ${lineText(suggested.slice(0, 1))}.`;
    return [evaluationText(this.#game.players, evaluation), choice];
  }

  #rollChoice() {
    const { legal = [], random_roll: random } = this.turn ?? {};
    if (!random) return null;
    const rolls = legal.map((roll) => h("option", { value: roll }, facesText(roll.slice(1))));
    const attributes = { "aria-label": "The roll", "data-key": "rolls" };
    const select = h("select", attributes, rolls);
    select.value = random;
    const use = button("roll", "Use this roll", () => this.move(select.value), {
      class: "primary",
    });
    return h("div", { class: "actions" }, use, select);
  }
}
