// @ts-check
// The banner that calls a player back to their game from any other page.

import { fill, h } from "../dom.js";
import { session } from "./session.js";

let section = "";
let shown = "";

function reminder() {
  const { game, challenge } = session;
  const { hasSeenResult } = session.player;
  if (game && !game.verdict && !game.isStale) return "Your game is still on, and its clock runs.";
  if (challenge) return `${challenge.name} challenges you.`;
  if (game?.verdict && !hasSeenResult) return "Your game is over.";
  const isCutOff = game?.isStale && !hasSeenResult && session.state === "lost";
  return isCutOff ? "The connection to your game is lost; trying again." : "";
}

/** @param {string} entry the entry of the menu that the present page belongs to */
export function remind(entry) {
  section = entry;
  const text = section === "play" ? "" : reminder();
  if (text === shown) return;
  shown = text;
  const parts = [h("span", {}, `${text} `), h("a", { href: "/play" }, "Go to it")];
  fill(document.getElementById("reminder"), text && parts);
}

/** Keeps the banner up to date. The session goes back into this browser's game by itself. */
export function resumePlaying() {
  session.addEventListener("change", () => remind(section));
}
