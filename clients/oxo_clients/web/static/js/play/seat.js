// @ts-check
// The game of this tab's player.

import { controlsFor } from "../board/turn.js";
import { GameView } from "../board/view.js";
import { button, every, fill, h, onKeys } from "../dom.js";
import { challengeRow } from "./challenge.js";
import { session } from "./session.js";

/** @import { Frame, Verdict } from "../types.js" */
/** @import { Words } from "../board/view.js" */
/** @import { LiveGame } from "./game.js" */

export class Seat {
  #view;
  #controls;
  #leaving = h("span", { class: "row" });
  #asksToResign = false;
  #advice = "";

  /**
   * @param {LiveGame} game one whose position is known
   * @param {AbortSignal} signal
   */
  constructor(game, signal) {
    this.game = game;
    this.seat = game.about.seat ?? 0;
    const footer = h("div", { class: "row" }, this.#leaving);
    /** @param {string} cell */
    const onCell = (cell) => this.turn && this.#controls.click(cell);
    this.#view = new GameView(game.about, { onCell, above: [footer] });
    this.#controls = controlsFor(this, this.#view);
    this.element = this.#view.element;
    footer.append(this.#controls.settings ?? "");
    onKeys(signal, this.#controls.keys);
    every(100, signal, () => this.#tick());
    document.addEventListener("visibilitychange", () => this.show(), { signal });
  }

  get frame() {
    return /** @type {Frame} */ (this.game.frame);
  }

  get turn() {
    return session.player.isResigning ? null : (this.game.go?.turn ?? null);
  }

  /** @param {string} move */
  move(move) {
    session.move(move);
  }

  show() {
    const { game, frame } = this;
    const { advice = "", controls, extras } = this.#controls.offer();
    const isOver = game.verdict !== null;
    this.#advice = advice;
    this.#view.show(frame, { ...extras, isOver, isActing: this.turn !== null, away: game.away });
    this.#view.moves.list(game.moves, game.movers);
    this.#view.moves.pointAt(game.moves.length);
    this.#tick();
    fill(this.#view.controls, isOver ? this.#afterwards() : controls);
    fill(this.#leaving, !isOver && !session.player.isResigning && this.#resignation());
    this.#view.restoreFocus();
    if (isOver) session.seeResult();
  }

  #tick() {
    const { times, verdict } = this.game;
    const problem = session.problem || (this.turn && session.notice);
    const words = verdict ? this.#result(verdict) : this.#meanwhile();
    this.#view.showClocks(times, !verdict);
    this.#view.say({ ...words, problem });
  }

  /** @returns {Words} */
  #meanwhile() {
    const { game, frame, seat } = this;
    const { isResigning } = session.player;
    if (game.isStale) {
      if (session.state === "online") return { headline: "The game is over" };
      const advice = isResigning
        ? "Your resignation is sent as soon as the connection is back."
        : "The game may have gone on. If this takes too long, you lose it.";
      return { headline: "Connection lost; trying again…", advice };
    }
    if (isResigning) return { headline: "Resigning…" };
    const [absence, faces] = [game.absenceOf(1 - seat), frame.dice];
    if (frame.seat === seat) return { headline: "Your turn", advice: this.#advice, faces };
    if (absence) return { headline: "Your opponent has lost the connection", advice: absence };
    const opponent = h("bdi", { class: "name" }, game.about.players[1 - seat]);
    return { headline: [opponent, " is thinking…"], advice: this.#advice, faces };
  }

  /**
   * @param {Verdict} verdict
   * @returns {Words}
   */
  #result({ headline, why }) {
    const { seek, notice, state } = session;
    if (!seek) return { headline, advice: why };
    const waiting = notice || `Waiting for ${seek.opponent}…`;
    return { headline, advice: state === "lost" ? "Connection lost; trying again…" : waiting };
  }

  #afterwards() {
    const { game_id: id, rematch } = this.game.about;
    const first = session.seek
      ? button("again", "Cancel", () => session.stopSeeking())
      : rematch &&
        button("again", "Rematch", () => session.startSeeking(rematch), { class: "primary" });
    const replay = h("a", { class: "button", href: `/game/${id}`, "data-key": "replay" }, "Replay");
    const close = button("new", "New game", () => session.closeGame());
    return [h("div", { class: "actions" }, first, close, replay), challengeRow()];
  }

  #resignation() {
    /** @param {boolean} asks */
    const confirm = (asks) => () => {
      this.#asksToResign = asks;
      this.show();
    };
    if (!this.#asksToResign) return button("resign", "Resign", confirm(true));
    const resign = () => {
      session.resign();
      scrollTo(0, 0);
    };
    return [button("resign", "Play on", confirm(false)), button("sure", "Yes, resign", resign)];
  }
}
