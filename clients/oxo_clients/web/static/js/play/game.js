// A game in play, as the server's messages tell it to a player or a watcher.

import { printedRows } from "../board/lines.js";
import { seatToMove } from "../board/view.js";

/** The second player is told of no position before the first move. */
function startOf({ game, layout }) {
  if (!layout) {
    const rows = Array(9).fill(".".repeat(9)).join("/");
    return { fen: `${rows} ......... x ${game === "oxomium" ? 5 : "-"}` };
  }
  const hand = ["pick", "pick", "change", "reroll"];
  return { state: { rows: printedRows(layout), seat: 0, score: [0, 0], cards: [hand, hand], unstruck: [] } };
}

export class LiveGame {
  moves = [];
  go = null;
  result = null;
  #times = null;
  #timedAt = 0;

  constructor(newgame) {
    this.about = newgame;
    this.position = startOf(newgame);
  }

  get frame() {
    return { ...this.position, moves: this.moves, over: Boolean(this.result) };
  }

  get times() {
    const running = this.result ? null : seatToMove(this.position);
    return this.#times?.map((ms, seat) => (seat === running ? ms - (performance.now() - this.#timedAt) : ms));
  }

  hear(message) {
    const { type, fen, state, time_ms: times } = message;
    if (message.game_id !== this.about.game_id) return;
    if (type === "result" || times) [this.#times, this.#timedAt] = [times ?? this.times, performance.now()];
    if (fen) this.position = { fen, state };
    if (type === "position" && message.ply === message.since.length) this.moves = message.since;
    if (type === "moved") this.moves = [...this.moves, message.move];
    if (type === "result") this.result = message;
    this.go = type === "go" ? message : null;
  }
}
