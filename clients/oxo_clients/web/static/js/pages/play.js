// @ts-check
// The page to play on: the choice of a game, and then the game.

import { card, every, fill, h, heading, note, stack } from "../dom.js";
import { ignoreDoubleInput } from "../double_input.js";
import { Seat } from "../play/seat.js";
import { session } from "../play/session.js";
import { Setup } from "../play/setup.js";

/** @import { Visit } from "../main.js" */

const LOBBY_MS = 2000;

/** @param {Visit} visit */
export async function playPage({ signal }) {
  const element = h("div", { tabindex: -1, class: "focus-holder" });
  /** @type {Seat | Setup | null} */
  let scene = null;
  let sceneLife = new AbortController();

  function show() {
    const { game } = session;
    if (game && !game.frame) {
      fill(element, returning());
      return;
    }
    if (scene?.game !== game) {
      sceneLife.abort();
      sceneLife = new AbortController();
      scene = game ? new Seat(game, AbortSignal.any([signal, sceneLife.signal])) : new Setup();
      fill(element, scene.element);
      scrollTo(0, 0);
    }
    scene?.show();
  }

  await session.restored;
  signal.throwIfAborted();
  session.connect();
  session.addEventListener("change", show, { signal });
  session.refreshLobby();
  every(LOBBY_MS, signal, () => session.game || document.hidden || session.refreshLobby());
  ignoreDoubleInput(element, signal);
  show();
  return element;
}

function returning() {
  const lost = session.state === "lost" && "The server cannot be reached; trying again.";
  const problem = session.problem || lost;
  const words = problem && h("p", { class: "problem" }, problem);
  return stack(heading("Play"), card(null, note("Going back to your game…"), words));
}
