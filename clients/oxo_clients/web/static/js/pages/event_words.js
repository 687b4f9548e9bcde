// @ts-check
// An event's title and state, as its page and the list of events both give them.

import { h } from "../dom.js";
import { named } from "../words.js";

/**
 * This mirrors `EventSummary` in oxo_protocol/queries.py.
 * @typedef {object} Summary
 * @property {number} event
 * @property {string} format
 * @property {string[]} rules
 * @property {string[]} players
 * @property {number} entrants
 * @property {number} games
 * @property {number} [stored]
 * @property {string} started
 * @property {boolean} finished
 * @property {"running" | "finished" | "stopped"} [state]
 */

/** @param {Summary} summary */
export function eventTitle({ event, format, players, entrants }) {
  if (!entrants) return format === "ladder" ? "Ladder batch" : `Event ${event}`;
  if (format === "match") return [named(players[0]), " against ", named(players[1])];
  if (format === "tune") return ["Tuning ", named(players[0])];
  const kind = format === "ladder" ? "ladder batch" : format.replace("-", " ");
  return `${kind.charAt(0).toUpperCase()}${kind.slice(1)} of ${entrants} bots`;
}

/** @param {Summary} summary */
export const stateBadge = ({ state }) =>
  h("span", { class: ["state", state] }, state ?? "unfinished");
