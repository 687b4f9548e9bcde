// @ts-check
// A game as every page shows it: the board, the players and their clocks, a prompt, and the moves.
// The first three are the stage, which the styles fit into the window.

import { fill, h, heading } from "../dom.js";
import { botLink, gameTitle, named } from "../words.js";
import { mark } from "./cells.js";
import { MoveList } from "./moves.js";
import { NestedBoard } from "./nested.js";
import { facesText } from "./notation.js";
import { OxoBoard } from "./oxo.js";

/** @import { About, Extras, Frame, Times } from "../types.js" */

const LOW_MS = 10_000;

/** @param {number} ms */
export function clockText(ms) {
  const seconds = Math.max(ms, 0) / 1000;
  if (ms < LOW_MS) return `0:0${(Math.floor(10 * seconds) / 10).toFixed(1)}`;
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/** @param {string} faces */
function dice(faces) {
  const shown = [...faces].map((face) =>
    face === "J"
      ? h("span", { class: "die any" }, "any")
      : h("span", { class: "die" }, "OX".includes(face) ? mark(face) : face),
  );
  const label = `The dice show ${facesText(faces)}`;
  return h("span", { class: "dice", role: "img", "aria-label": label }, shown);
}

/** @param {string[]} cards */
const hand = (cards) =>
  cards.length ? [h("span", { class: "label" }, "Cards: "), cards.join(", ")] : "No cards";

/**
 * @typedef {object} Words
 * @property {unknown} headline
 * @property {unknown} [advice]
 * @property {unknown} [problem]
 * @property {string | null} [faces] the dice to show
 *
 * @typedef {object} Options
 * @property {(cell: string) => void} [onCell]
 * @property {(ply: number) => void} [onPick]
 * @property {unknown[]} [above] what goes before the list of moves
 * @property {unknown[]} [below]
 * @property {(game: string, who: any) => unknown} [playerLink]
 */

export class GameView {
  #about;
  #playerLink;
  #players = h("div", { class: "seats" });
  #clocks = [h("span", { class: "clock" }), h("span", { class: "clock" })];
  #dice = h("div");
  #words = h("div", { class: "prompt-text", "aria-live": "polite", tabindex: 0 });
  #said = "";
  controls = h("div", { class: "controls" });

  /**
   * @param {About} about
   * @param {Options} options
   */
  constructor(about, { onCell, onPick, above = [], below = [], playerLink = botLink } = {}) {
    this.#about = about;
    this.#playerLink = playerLink;
    this.board = about.layout ? new OxoBoard(about.layout, onCell) : new NestedBoard(onCell);
    this.moves = new MoveList(!about.layout, onPick);
    this.prompt = h(
      "section",
      { class: ["card prompt", about.layout && "with-dice"], tabindex: -1 },
      h("div", { class: "said" }, this.#dice, this.#words),
      this.controls,
    );
    const rated = about.rated && about.reason !== "aborted" ? "rated, " : "";
    const number = h("span", { class: "version" }, `${rated}game ${about.game_id}`);
    const title = heading(gameTitle(about.game), " ", number);
    const stage = h(
      "div",
      { class: "stage" },
      h("section", { class: "card players" }, title, this.#players),
      h("div", { class: "board-area" }, this.board.element),
      this.prompt,
    );
    const moves = h("section", { class: "card" }, this.moves.element);
    const rest = h("div", { class: "stack" }, above, moves, below);
    this.element = h("div", { class: "table" }, stage, rest);
  }

  /**
   * @param {Frame} frame
   * @param {Extras & { away?: boolean[] }} extras
   */
  show(frame, extras = {}) {
    this.board.show(frame, extras);
    const toMove = extras.isOver ? null : frame.seat;
    const players = [0, 1].map((seat) =>
      this.#player(seat, frame, seat === toMove, extras.away?.[seat]),
    );
    fill(this.#players, players);
  }

  /**
   * @param {Times | null} times null if they are not known
   * @param {boolean} [areRunning]
   */
  showClocks(times, areRunning = false) {
    for (const [seat, clock] of this.#clocks.entries()) {
      const ms = times?.[seat] ?? null;
      const text = ms === null ? (times ? "" : "–:––") : clockText(ms);
      if (clock.textContent !== text) clock.textContent = text;
      clock.classList.toggle("low", ms !== null && ms < (areRunning ? LOW_MS : 1));
    }
  }

  /** @param {Words} words */
  say({ headline, advice, problem, faces }) {
    this.#dice.hidden = !faces;
    fill(this.#dice, faces && dice(faces));
    const lines = h(
      "div",
      {},
      h("p", { class: "headline" }, headline),
      advice && h("p", { class: "advice" }, advice),
      problem && h("p", { class: "problem" }, problem),
    );
    // A screen reader would read the same words out again.
    if (lines.textContent !== this.#said) fill(this.#words, [...lines.children]);
    this.#said = lines.textContent;
  }

  /** Between two of a player's moves the buttons are gone for a moment. This gives the keys back. */
  restoreFocus() {
    if (document.activeElement !== this.prompt) return;
    const targets = [".controls .primary", ".acting .current .legal", ".acting .legal"];
    const [target] = targets.flatMap((selector) => this.element.querySelector(selector) ?? []);
    target?.focus({ preventScroll: true });
  }

  /**
   * @param {number} seat
   * @param {Frame} frame
   * @param {boolean} isToMove
   * @param {boolean} [isAway]
   */
  #player(seat, { score, target, cards }, isToMove, isAway) {
    const about = this.#about;
    const who = { name: about.players[seat], version: about.versions?.[seat] };
    const name = about.rated ? this.#playerLink(about.game, who) : named(who.name, who.version);
    const tag = isAway ? "offline" : seat === about.seat && "you";
    return h(
      "div",
      { class: ["player", `seat${seat}`, isToMove && "to-move"] },
      score ? h("span", { class: "stroke" }) : mark("XO"[seat]),
      h(
        "span",
        { class: "who" },
        h("span", { class: "name" }, name),
        tag && h("span", { class: ["tag", isAway && "away"] }, ` ${tag}`),
        isToMove && h("span", { class: "unseen" }, ", to move"),
      ),
      h("span", { class: "points" }, score && [h("b", {}, score[seat]), ` / ${target}`]),
      this.#clocks[seat],
      cards && h("span", { class: "hand" }, hand(cards[seat])),
    );
  }
}
