// @ts-check
// The facts under a replay: its limits, the check of its dice, and its links.

import { isRoll } from "../board/notation.js";
import { h, note } from "../dom.js";
import { clockName, plural, sentence, when } from "../words.js";

/** @import { GameRecord, Limit, Replay } from "../types.js" */
/** @import { Links } from "./view.js" */

/** @param {number} ms */
export function secondsText(ms) {
  if (ms < 1) return "under 0.001 s";
  return `${ms < 1000 ? Number((ms / 1000).toPrecision(2)) : (ms / 1000).toFixed(1)} s`;
}

/** @param {Limit} limit */
function limitText({ time_ms: timeMs, inc_ms: incMs = 0, movetime_ms: movetimeMs, nodes }) {
  const parts = [
    timeMs && clockName(`${timeMs / 1000}+${incMs / 1000}`),
    movetimeMs && `${movetimeMs / 1000} s a move`,
    nodes && `${plural(nodes, "node")} a move`,
  ];
  return parts.filter(Boolean).join(", ") || "no limit";
}

/** @param {GameRecord} game */
function diceCheck({ moves, secret, commitment }) {
  const rolls = plural(moves.filter(isRoll).length, "roll");
  const code = (/** @type {string | undefined} */ text) => h("code", {}, text);
  return h(
    "details",
    {},
    h("summary", {}, `✓ Dice checked: all ${rolls} follow from the secret`),
    h("p", {}, "Before the first move the referee announced this SHA-256: ", code(commitment)),
    h("p", {}, "With the result it revealed the secret: ", code(secret)),
    h("p", {}, "To check for yourself, download the game and run ", code("oxo verify"), "."),
  );
}

/**
 * @param {Replay} replay
 * @param {Links} links
 * @param {HTMLElement} lastingLink
 */
export function aboutGame({ game, flaw, overrun }, links, lastingLink) {
  const limits = [...new Set(game.clock?.map(limitText))].join(" against ");
  const download = { class: "button", href: links.download, download: links.fileName ?? true };
  return h(
    "div",
    { class: "stack small" },
    flaw
      ? h("p", { class: "problem" }, `✗ This record does not hold: ${flaw}.`)
      : game.secret && diceCheck(game),
    note(
      [limits && sentence(limits), overrun && `${overrun}.`, when(game.started)]
        .filter(Boolean)
        .join(" "),
    ),
    h("div", { class: "row" }, h("a", download, "Download"), lastingLink),
  );
}
