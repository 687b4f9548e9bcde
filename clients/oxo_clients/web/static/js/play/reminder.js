// @ts-check
// The banner that calls a player back to their game from any other page.

import { fill, h } from "../dom.js";
import { session } from "./session.js";

let section = "";

/** @param {string} entry the entry of the menu that the present page belongs to */
export function remind(entry) {
  section = entry;
  /** @type {any} */
  const { game, challenge } = session;
  let text = game && !game.result && "Your game is still on, and its clock runs.";
  text ||= challenge && `${challenge.name} challenges you.`;
  const link = h("a", { href: "/play" }, "Go to it");
  fill(document.getElementById("reminder"), text && section !== "play" ? [`${text} `, link] : null);
}

/** Goes back into the game that this browser was playing, if there is one. */
export function resumePlaying() {
  session.addEventListener("change", () => remind(section));
  if (sessionStorage.playing) session.connect();
}
