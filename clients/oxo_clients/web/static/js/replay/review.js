// @ts-check
// `best`'s review of a stored game: its evaluations, the turning points, and the luck of the dice.

import { ask } from "../api.js";
import { isRoll, wordsFor } from "../board/notation.js";
import { button, card, fill, h, note } from "../dom.js";
import { named, percent, sentence } from "../words.js";
import { resultChart } from "./view.js";

/** @import { Replay } from "../types.js" */

/**
 * These mirror `Evaluation` and `ReviewedPosition` in oxo_protocol/reviews.py.
 * @typedef {{ score: number, line: string[] }} Evaluation
 * @typedef {Evaluation & { cost?: number }} ReviewedPosition
 */

const MISTAKES_PER_PLAYER = 3;
const ROLLS_LISTED = 2;
const NOTABLE_LUCK = 0.1;

/**
 * @param {string[]} players
 * @param {Evaluation} evaluation
 */
export function evaluationText(players, { score }) {
  if (percent(score) === "50%") return ["best rates it even."];
  const leader = score > 0.5 ? 0 : 1;
  return [
    "best expects ",
    percent(Math.max(score, 1 - score)),
    " for ",
    named(players[leader]),
    ".",
  ];
}

/**
 * @param {string[]} line
 * @param {boolean} hasDice
 * @returns {string[]} those of its moves that belong to the first player in it
 */
export function ownMoves(line, hasDice) {
  const end = hasDice ? line.indexOf("end") : 0;
  return end < 0 ? line : line.slice(0, end + 1);
}

/** @param {string[]} moves */
export function lineText(moves) {
  const words = moves.slice(0, 3).map((move) => wordsFor(move)[1]);
  return words.join(", then ") + (moves.length > 3 ? ", and so on" : "");
}

/** @param {number} share */
const shareText = (share) => `${percent(Math.abs(share))} of a win`;

export class Review {
  /** @type {ReviewedPosition[]} by the number of moves made */
  positions = [];
  panel = h("div", { class: "review", hidden: true, tabindex: -1 });
  #replay;
  #show;
  #signal;
  #isLoading = false;
  /** @type {ReturnType<typeof resultChart> | null} */
  #chart = null;

  /**
   * @param {Replay} replay
   * @param {(ply?: number) => void} show has the replay show a position, by default the same one
   * @param {AbortSignal} signal
   */
  constructor(replay, show, signal) {
    this.#replay = replay;
    this.#show = show;
    this.#signal = signal;
  }

  /** Asks for the positions that are still missing, a page at a time. */
  async load() {
    const { game, frames } = this.#replay;
    if (this.#isLoading || this.positions.length === frames.length) return;
    [this.#isLoading, this.panel.hidden] = [true, false];
    try {
      while (this.positions.length < frames.length && !this.#signal.aborted) {
        const [offset, max] = [this.positions.length, frames.length];
        const bar = h("progress", { value: offset, max, "aria-label": "The review's progress" });
        this.#fill(note(`best has been through ${offset} of ${max} positions.`), bar);
        const page = await ask("review", { game_id: game.game_id, offset });
        this.positions.push(...page.positions);
      }
      this.#fill(this.#findings());
    } catch (/** @type {any} */ error) {
      const problem = h("p", { class: "problem", role: "alert" }, sentence(error.message));
      this.#fill(
        problem,
        button("review again", "Try again", () => this.load()),
      );
    }
    this.#isLoading = false;
    this.#show();
  }

  /** @param {number} ply */
  commentOn(ply) {
    const { game, movers } = this.#replay;
    const [before, now] = [this.positions[ply - 1], this.positions[ply]];
    this.#chart?.moveCursor(ply);
    if (before?.cost) {
      const suggested = this.betterMoves(ply);
      const remark = `This cost ${shareText(before.cost)}. Better was ${lineText(suggested)}.`;
      return { remark, suggested };
    }
    if (!now || ply === game.moves.length) return {};
    const luck = this.#luckOf(ply, movers[ply - 1]);
    const roll = Math.abs(luck) >= NOTABLE_LUCK && `${rollText(luck)} `;
    return { remark: [roll, evaluationText(game.players, now)] };
  }

  /**
   * @param {number} ply
   * @returns {string[]} what would have been better than the move of this number, if it was a mistake
   */
  betterMoves(ply) {
    const before = this.positions[ply - 1];
    return before?.cost ? ownMoves(before.line, Boolean(this.#replay.game.layout)) : [];
  }

  /** @param {...unknown} content */
  #fill(...content) {
    fill(this.panel, card("Review by best", content));
  }

  /**
   * @param {number} ply
   * @param {number} seat
   * @returns {number} by how much the move of this number helped the seat, if it was a roll
   */
  #luckOf(ply, seat) {
    if (!isRoll(this.#replay.game.moves[ply - 1] ?? "")) return 0;
    return (this.positions[ply].score - this.positions[ply - 1].score) * (seat ? -1 : 1);
  }

  #findings() {
    const { game } = this.#replay;
    const points = this.positions.map(({ score }, ply) => [ply, score]);
    this.#chart = resultChart(game, [{ points }], (ply) => this.#show(Math.round(ply)));
    const turningPoints = this.#turningPoints().map((ply) => h("li", {}, this.#entry(ply)));
    return [
      this.#chart,
      h("p", { class: "summary" }, this.#summary()),
      turningPoints.length > 0 && h("ul", { "aria-label": "Turning points" }, turningPoints),
      note(
        "These are a short search's estimates, for a game between strong players, in which a draw ",
        "is half a win. What is given away can be won back, so a sum may pass 100%.",
      ),
    ];
  }

  #summary() {
    const { game, movers } = this.#replay;
    const mistakes = [0, 1].map((seat) => {
      const costs = this.positions.flatMap(({ cost }, ply) =>
        cost && movers[ply] === seat ? cost : [],
      );
      const total = shareText(costs.reduce((sum, cost) => sum + cost, 0));
      const made =
        costs.length === 1 ? "1 mistake, which cost" : `${costs.length} mistakes, which cost`;
      return [
        named(game.players[seat]),
        costs.length ? ` made ${made} ${total}. ` : " made no clear mistake. ",
      ];
    });
    if (!game.layout) return mistakes;
    const luck = this.positions.reduce((sum, _, ply) => sum + this.#luckOf(ply, 0), 0);
    if (Math.abs(luck) < 0.005) return [mistakes, "The luck of the dice was even."];
    const favoured = named(game.players[luck > 0 ? 0 : 1]);
    return [
      mistakes,
      "The luck of the dice was worth ",
      h("b", {}, shareText(luck)),
      " to ",
      favoured,
      ".",
    ];
  }

  /** @returns {number[]} the numbers of each player's worst moves, and of the luckiest rolls */
  #turningPoints() {
    const { movers } = this.#replay;
    /** @type {(size: (position: ReviewedPosition, index: number) => number, count: number) => number[]} */
    const largest = (size, count) =>
      this.positions
        .map((position, index) => [size(position, index), index + 1])
        .filter(([amount]) => amount > 0)
        .sort(([one], [other]) => other - one)
        .slice(0, count)
        .map(([, ply]) => ply);
    const mistakes = [0, 1].flatMap((seat) =>
      largest(({ cost = 0 }, index) => (movers[index] === seat ? cost : 0), MISTAKES_PER_PLAYER),
    );
    const rolls = largest(
      (_, index) => Math.abs(this.#luckOf(index + 1, 0)) - NOTABLE_LUCK,
      ROLLS_LISTED,
    );
    return [...mistakes, ...rolls].sort((one, other) => one - other);
  }

  /** @param {number} ply */
  #entry(ply) {
    const { game, movers } = this.#replay;
    const [{ cost }, seat] = [this.positions[ply - 1], movers[ply - 1]];
    const effect = cost
      ? `It cost ${shareText(cost)}; better was ${lineText(this.betterMoves(ply))}.`
      : rollText(this.#luckOf(ply, seat));
    const did = [named(game.players[seat]), ` ${wordsFor(game.moves[ply - 1])[0]}. `];
    const onclick = () => {
      this.#show(ply);
      // In a small window the board has been scrolled out of view.
      const board = document.querySelector(".board-area")?.getBoundingClientRect();
      if (board && board.top < 0) scrollTo(0, 0);
    };
    const label = [h("b", {}, `Move ${ply}: `), did, effect];
    return button(`point ${ply}`, label, onclick, { class: `seat${seat}` });
  }
}

/** @param {number} luck */
const rollText = (luck) =>
  `${luck > 0 ? "A lucky roll, worth" : "An unlucky roll, which cost"} ${shareText(luck)}.`;
