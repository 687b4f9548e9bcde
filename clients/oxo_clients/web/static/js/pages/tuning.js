// @ts-check
// A tuning run on its event's page: each parameter's value, and its path so far.

import { lineChart, rangeOf } from "../charts.js";
import { card, note } from "../dom.js";
import { guarded } from "../patch.js";
import { figures } from "../tables.js";
import { named } from "../words.js";

/**
 * @typedef {object} Parameter
 * @property {string} name
 * @property {number} start
 * @property {number} min
 * @property {number} max
 * @property {number} value
 * @property {boolean} has_effect
 * @property {number[]} path
 *
 * @typedef {{ budget: number, games: number[], parameters: Parameter[] }} Tuning
 */

/**
 * @param {Tuning} tuning
 * @param {boolean} finished
 */
export function tuningCards(tuning, finished) {
  return [
    note(
      "A parameter whose effect is not shown may have moved by chance. ",
      "Only a match can show that the tuned values are stronger.",
    ),
    ...tuning.parameters.map((parameter) =>
      guarded("a parameter", () => parameterCard(parameter, tuning, finished)),
    ),
  ];
}

/**
 * @param {Parameter} parameter
 * @param {Tuning} tuning
 * @param {boolean} finished
 */
function parameterCard(parameter, { budget, games }, finished) {
  const { name, start, min, max, value, path } = parameter;
  return card(
    named(name),
    figures([
      [finished ? "Tuned" : "Now", String(value)],
      ["Start", String(start)],
      ["Effect", parameter.has_effect ? "clear" : "not shown"],
      ["Range", `${min} to ${max}`],
    ]),
    lineChart({
      label: `The value of ${name}, game by game`,
      series: [{ points: path.map((point, index) => [games[index], point]) }],
      x: [0, 1.04 * budget], // The last label needs the extra room.
      y: rangeOf([min, max], 0.04),
      // The type that tsc infers for `guides` is that of its default, an empty list.
      guides: /** @type {never[]} */ ([[start, "start"]]),
      xTitle: "games",
      yText: (/** @type {number} */ tick) => String(Number(tick.toPrecision(6))),
      height: 180,
      onPick: null,
    }),
  );
}
