// @ts-check
// Reading the notation of moves, and putting them into words.

import { cellName, placeOf } from "./cells.js";

/** @param {string} move */
export const isStrike = (move) => move.includes("-");

/** @param {string} move */
export const isRoll = (move) => move.startsWith("=");

/**
 * @param {string} move
 * @returns {string | undefined} the cell that it marks, if it marks one
 */
export const cellOf = (move) => /(?:^|@)([a-p]\d+)$/.exec(move)?.[1];

/** @param {string} move an OXO mark or pick */
export const symbolOf = (move) => move.charAt(move.indexOf("@") - 1);

/** @param {string} strike */
export const endsOf = (strike) => strike.split("-").map(placeOf);

/** @param {string} strike */
export function cellsOf(strike) {
  const [[top, left], [bottom, right]] = endsOf(strike);
  return [...strike.split("-"), cellName((top + bottom) / 2, (left + right) / 2)];
}

/** @param {string} move */
export const spell = (move) => (isRoll(move) ? `[${[...move.slice(1)].join(" ")}]` : move);

/** @param {string} faces */
export const facesText = (faces) => [...faces].join(" and ").replaceAll("J", "any");

/**
 * @param {string} move
 * @returns {[past: string, gerund: string]} such as "struck a1-c1" and "striking a1-c1"
 */
export function wordsFor(move) {
  /** @type {(past: string, gerund: string, object: string) => [string, string]} */
  const both = (past, gerund, object) => [`${past} ${object}`, `${gerund} ${object}`];
  const mark = `${symbolOf(move)} on ${cellOf(move)}`;
  if (isRoll(move)) return both("rolled", "rolling", facesText(move.slice(1)));
  if (isStrike(move)) return both("struck", "striking", move);
  if (move === "roll") return ["chose to roll", "rolling"];
  if (move === "end") return both("ended", "ending", "the turn");
  if (move === "reroll") return both("played", "playing", "Reroll");
  if (move.startsWith("change:")) return both("changed", "changing", `a die to ${move.at(-1)}`);
  if (move.startsWith("pick:")) return both("used", "using", `Pick for ${mark}`);
  return move.includes("@") ? both("placed", "placing", mark) : [`played ${move}`, move];
}
