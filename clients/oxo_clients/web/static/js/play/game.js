// @ts-check
// A game in play, as the server's messages tell it to a player or a watcher.

/** @import { About, Frame, Replay, Times, Turn, Verdict } from "../types.js" */

/**
 * @param {Times} times
 * @param {Verdict} verdict
 */
export const finalTimes = (times, { flagged }) =>
  times.map((ms, seat) => (seat === flagged && ms !== null ? 0 : ms));

export class LiveGame {
  /** @type {Frame | null} null until the server has told the position */
  frame = null;
  /** @type {string[]} */
  moves = [];
  /** @type {number[]} */
  movers = [];
  /** @type {{ id: number, turn: Turn } | null} the request for a move that is yet to be answered */
  go = null;
  /** @type {Verdict | null} */
  verdict = null;
  /** Whether the connection has been lost since the server last told the position. */
  isStale = false;
  /** @type {(number | null)[]} for a seat whose connection is lost, when its time to return ends */
  #awayUntil = [null, null];
  /** @type {Times} */
  #times = [null, null];
  #timedAt = 0;

  /** @param {About} about */
  constructor(about) {
    this.about = about;
  }

  /** @returns {Times | null} null if there is no telling whose clock has been running */
  get times() {
    if (this.verdict) return this.#times;
    return this.isStale ? null : this.#timesNow();
  }

  get away() {
    return this.#awayUntil.map((until) => until !== null && !this.verdict && !this.isStale);
  }

  /**
   * @param {number} seat
   * @returns {string} a sentence if that player's connection is lost, or else the empty string
   */
  absenceOf(seat) {
    if (!this.away[seat]) return "";
    const seconds = ((this.#awayUntil[seat] ?? 0) - performance.now()) / 1000;
    // Fives keep a screen reader from counting down every second.
    const left = Math.max(5 * Math.ceil(seconds / 5), 5);
    return `${this.about.players[seat]} is offline, and forfeits unless back within ${left} s.`;
  }

  /** @param {any} message */
  hear(message) {
    const { type, time_ms: times } = message;
    if (message.game_id !== this.about.game_id) return;
    if (type === "newgame") this.#awayUntil = [null, null];
    // A game that is rejoined is not at its start, and its position follows.
    if (type === "newgame" && this.isStale) return;
    if (type === "result") {
      this.verdict = message.verdict;
      this.#times = finalTimes(this.#timesNow(), message.verdict);
    } else if (times) {
      [this.#times, this.#timedAt] = [times, performance.now()];
    }
    if (message.frame) [this.frame, this.isStale] = [message.frame, false];
    if (message.movers) [this.moves, this.movers] = [message.moves, message.movers];
    if (type === "moved") {
      this.moves.push(message.move);
      this.movers.push(message.seat);
    }
    if (type === "presence") {
      const { seat, grace_ms: graceMs } = message;
      this.#awayUntil[seat] = graceMs === undefined ? null : performance.now() + graceMs;
    } else {
      this.go = type === "go" ? message : null;
    }
  }

  /** @param {Replay} replay the stored game, which ended while we were not connected */
  endAs({ game, frames, movers, verdict }) {
    this.frame = frames[frames.length - 1];
    [this.moves, this.movers, this.verdict] = [game.moves, movers, verdict];
    [this.go, this.isStale] = [null, false];
    // After a forfeit, the record does not say how much time the player to move had left.
    const { seat: toMove, time_ms: times = [] } = this.frame;
    this.#times = finalTimes(times, verdict).map((ms, seat) => (ms && seat === toMove ? null : ms));
  }

  loseTouch() {
    if (!this.verdict) [this.go, this.isStale] = [null, true];
  }

  #timesNow() {
    const spentMs = performance.now() - this.#timedAt;
    return this.#times.map((ms, seat) => (ms && seat === this.frame?.seat ? ms - spentMs : ms));
  }
}
