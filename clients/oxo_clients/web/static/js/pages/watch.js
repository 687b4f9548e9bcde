// @ts-check
// Following a game in play.

import { plainMessage } from "../api.js";
import { GameView } from "../board/view.js";
import { card, every, fill, h, heading, note, stack } from "../dom.js";
import { Connection } from "../play/connection.js";
import { LiveGame } from "../play/game.js";
import { sentence } from "../words.js";

/** @import { Visit } from "../main.js" */
/** @import { Words } from "../board/view.js" */

const LOST = "Connection lost; trying again…";

/** @param {Visit} visit */
export function watchPage({ path: [gameId], signal, go }) {
  const status = card(null, note("Connecting…"));
  const element = h("div", {}, stack(heading(`Game ${gameId}`), status));
  /** @type {LiveGame | undefined} */
  let game;
  /** @type {GameView | undefined} */
  let view;
  let problem = "";
  let nextFrame = 0;

  /** @param {any} message */
  function hear(message) {
    if (message.type === "oxi") {
      connection.send("watch", { game_id: gameId });
    } else if (message.code === "unknown") {
      // It has ended, so its link leads to its replay.
      go(`/game/${encodeURIComponent(gameId)}`, { replace: true });
    } else if (message.type === "error") {
      problem = sentence(plainMessage(message.message));
      connection.retry();
    } else {
      if (message.type === "newgame") {
        problem = "";
        game ??= new LiveGame(message);
        game.loseTouch();
      }
      game?.hear(message);
      if (game?.verdict) connection.close();
      // Bots can move faster than a screen is drawn.
      nextFrame ||= requestAnimationFrame(draw);
    }
  }

  function onLost() {
    game?.loseTouch();
    fill(status, h("p", { class: "problem", role: "alert" }, problem || LOST));
    draw();
  }

  function draw() {
    nextFrame = 0;
    if (!game?.frame || signal.aborted) return;
    if (!view) {
      view = new GameView(game.about);
      fill(element, view.element);
    }
    view.show(game.frame, { isOver: game.verdict !== null, away: game.away });
    view.moves.list(game.moves, game.movers);
    view.moves.pointAt(game.moves.length);
    const links = [
      h("a", { class: "button", href: `/game/${game.about.game_id}` }, "Replay"),
      h("a", { class: "button", href: "/live" }, "Other live games"),
    ];
    fill(view.controls, game.verdict && h("div", { class: "actions" }, links));
    tick();
  }

  function tick() {
    // Until the next drawing, the board is behind the words.
    if (!game || !view || nextFrame) return;
    view.showClocks(game.times, !game.verdict);
    view.say({ ...wordsAbout(game), problem });
  }

  const connection = new Connection(hear, onLost);
  signal.addEventListener("abort", () => connection.close());
  every(100, signal, tick);
  return element;
}

/**
 * @param {LiveGame} game
 * @returns {Words}
 */
function wordsAbout(game) {
  const { verdict, frame, about } = game;
  if (verdict) return { headline: verdict.headline, advice: verdict.why };
  if (game.isStale) return { headline: LOST, advice: "The game may have gone on." };
  if (!frame || frame.seat === null) return { headline: "The game is over" };
  const absences = [0, 1].map((seat) => game.absenceOf(seat)).join(" ");
  return {
    headline: [h("bdi", { class: "name" }, about.players[frame.seat]), " to move"],
    advice: absences.trim() || frame.note || "You are watching live.",
    faces: frame.dice,
  };
}
