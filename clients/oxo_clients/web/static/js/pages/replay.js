// @ts-check
// A stored game on the server's page: its replay, its review, and moves tried in it.
//
// The address holds the place: `#12` is the position after 12 moves, `#12:e5,d4` tries two moves
// from there, and `?review=1` asks for the review.

import { ask } from "../api.js";
import { button, fill, h } from "../dom.js";
import { ignoreDoubleInput } from "../double_input.js";
import { Review } from "../replay/review.js";
import { Variation } from "../replay/variation.js";
import { ReplayView } from "../replay/view.js";

/** @import { Visit } from "../main.js" */
/** @import { Replay } from "../types.js" */

/** @param {Visit} visit */
export async function replayPage({ path: [gameId], query, signal, go, setQuery }) {
  /** @type {Replay} */
  const replay = await ask(`replay/${encodeURIComponent(gameId)}`).catch((error) => {
    if (error.message.endsWith("is still being played")) go(`/watch/${gameId}`, { replace: true });
    throw error;
  });
  signal.throwIfAborted();
  const id = replay.game.game_id;
  const element = h("div", { tabindex: -1, class: "focus-holder" });
  const review = new Review(replay, (ply) => view.show(ply), signal);
  const reviewButton = button("review", "Review", showReview);
  const betterButton = button("better", "Try the better move", () =>
    enterVariation(view.ply - 1, review.betterMoves(view.ply).slice(0, 1)),
  );
  const tryButton = button("try", "Try moves", () => enterVariation(view.ply, []));
  const links = {
    download: `/download/${id}`,
    move: (/** @type {number} */ ply) => `/game/${id}${location.search}#${ply}`,
  };
  /** @type {ReplayView} */
  const view = new ReplayView(replay, links, signal, {
    controls: h("div", { class: "actions" }, reviewButton, betterButton, tryButton),
    panel: review.panel,
    commentOn(ply) {
      reviewButton.hidden = review.betterMoves(ply).length > 0;
      betterButton.hidden = !reviewButton.hidden;
      tryButton.disabled = replay.frames[ply].seat === null;
      return review.commentOn(ply);
    },
  });
  let variationLife = new AbortController();

  function showReview() {
    setQuery(new URLSearchParams({ review: "1" }));
    review.load();
    view.show();
    review.panel.scrollIntoView({ block: "nearest" });
  }

  /**
   * Tried moves get an entry in the history, so that the browser's Back leads to the game.
   * @param {number} ply
   * @param {string[]} moves
   */
  function enterVariation(ply, moves) {
    history.replaceState(history.state, "", links.move(view.ply));
    history.pushState({ followsGame: true }, "", `#${ply}:${moves.join(",")}`);
    showVariation(ply, moves);
  }

  function leaveVariation() {
    if (history.state?.followsGame) history.back();
    else showGame(view.ply);
  }

  /**
   * @param {number} ply
   * @param {string[]} moves
   */
  function showVariation(ply, moves) {
    variationLife.abort();
    variationLife = new AbortController();
    const life = AbortSignal.any([signal, variationLife.signal]);
    const variation = new Variation(replay, ply, leaveVariation, life);
    variation.show();
    fill(element, variation.element);
    scrollTo(0, 0);
    variation.tryMoves(moves);
  }

  /** @param {number} ply */
  function showGame(ply) {
    variationLife.abort();
    if (view.element.parentNode !== element) fill(element, view.element);
    view.show(ply);
  }

  function followAddress() {
    const [, ply, tried] = /^#(\d+)(?::(.*))?$/.exec(location.hash) ?? [];
    showGame(Number(ply ?? Infinity));
    if (tried !== undefined) showVariation(view.ply, tried.split(",").filter(Boolean));
  }

  if (query.has("review")) review.load();
  ignoreDoubleInput(element, signal);
  addEventListener("hashchange", followAddress, { signal });
  followAddress();
  return element;
}
