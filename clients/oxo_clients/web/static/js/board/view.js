// A game as every page shows it: the board, the players and their clocks, a prompt, and the moves.

import { fill, h, heading } from "../dom.js";
import { botLink, gameTitle, named } from "../words.js";
import { mark } from "./cells.js";
import { MoveList } from "./moves.js";
import { NestedBoard, readFen } from "./nested.js";
import { OxoBoard } from "./oxo.js";

const LOW_MS = 10_000;

export const targetOf = (game) => (game.game === "oxo-all" ? 20 : 15);
export const seatToMove = (frame) => frame.state?.seat ?? readFen(frame.fen).seat;

function clockText(ms) {
  const seconds = Math.max(ms, 0) / 1000;
  if (ms < LOW_MS) return `0:0${(Math.floor(10 * seconds) / 10).toFixed(1)}`;
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

export function dice(faces, ...beside) {
  const die = (face) =>
    h("span", { class: ["die", face === "J" && "any"] }, face === "J" ? "any" : "OX".includes(face) ? mark(face) : face);
  const label = `The dice show ${[...faces].join(" and ").replaceAll("J", "any")}`;
  return h("div", { class: "dice" }, h("span", { class: "dice", role: "img", "aria-label": label }, [...faces].map(die)), beside);
}

export class GameView {
  #game;
  #playerLink;
  #players = h("div");
  #clocks = [h("span", { class: "clock" }), h("span", { class: "clock" })];

  /** `game` is a `newgame` message, or a record. */
  constructor(game, { onCell, onPick, below = [], playerLink = botLink } = {}) {
    this.#game = game;
    this.#playerLink = playerLink;
    this.board = new (game.layout ? OxoBoard : NestedBoard)(game, onCell);
    this.moves = new MoveList(game, onPick);
    this.prompt = h("section", { class: "card prompt", tabindex: -1 });
    const about = [game.rated && game.reason !== "aborted" && "rated", `game ${game.game_id}`].filter(Boolean).join(", ");
    const title = heading(gameTitle(game.game), " ", h("span", { class: "version" }, about));
    this.element = h("div", { class: "table" },
      this.board.element,
      h("section", { class: "card players" }, title, this.#players),
      this.prompt,
      h("div", { class: "stack" }, below.slice(0, 1), h("section", { class: "card" }, this.moves.element), below.slice(1)));
  }

  /** A frame has `fen`, `moves`, `over`, and in OXO `state`; the rest is for the board. */
  show(frame) {
    this.board.show(frame);
    const toMove = frame.over ? null : seatToMove(frame);
    fill(this.#players, [0, 1].map((seat) => this.#player(seat, frame.state, seat === toMove)));
  }

  showClocks(times) {
    this.#clocks.forEach((clock, seat) => {
      const ms = times?.[seat] ?? null;
      clock.textContent = ms === null ? "" : clockText(ms);
      clock.classList.toggle("low", ms !== null && ms < LOW_MS && !this.#game.moves);
    });
  }

  #player(seat, state, toMove) {
    const game = this.#game;
    const who = { name: game.players[seat], version: game.versions?.[seat] };
    const name = game.rated ? this.#playerLink(game.game, who) : named(who.name, who.version);
    return h("div", { class: ["player", toMove && "to-move"] },
      state ? h("span", { class: `stroke seat${seat}` }) : mark("XO"[seat], seat),
      h("span", { class: "name" }, name, seat === game.seat && h("span", { class: "version" }, " you"),
        toMove && h("span", { class: "unseen" }, ", to move")),
      h("span", { class: "points soft" }, state && [h("b", {}, state.score[seat]), ` / ${targetOf(game)}`]),
      this.#clocks[seat],
      state && h("span", { class: "hand" }, `Cards: ${state.cards[seat].join(", ") || "none"}`));
  }
}
