// @ts-check
// What every table is made of: its head, its rows, and the frame that scrolls it sideways.

import { h } from "./dom.js";
import { causeOf } from "./patch.js";

/**
 * A column is its title, a function from a row to its cell, and its classes. Those may be a
 * function of the row, for a column of numbers.
 * @typedef {any[]} Column
 */

/** @param {Column[]} columns */
export function titleRow(columns) {
  const titles = columns.map(([title, , kind]) =>
    h("th", { class: typeof kind === "function" ? "number" : kind, scope: "col" }, title),
  );
  return h("tr", {}, titles);
}

/**
 * A cell that cannot be made says so, and costs no other.
 * @param {Column[]} columns
 * @param {unknown} row
 * @param {string} [key]
 */
export function bodyRow(columns, row, key) {
  const cells = columns.map(([, content, kind]) => {
    try {
      return h("td", { class: typeof kind === "function" ? kind(row) : kind }, content(row));
    } catch (error) {
      console.error(error);
      const words = h("span", { class: "problem small", title: causeOf(error) }, "cannot be shown");
      return h("td", { class: typeof kind === "function" ? "number" : kind }, words);
    }
  });
  return h("tr", { "data-row": key }, cells);
}

/**
 * While the table is wider than its frame, the keyboard can reach the frame to scroll it.
 * @param {HTMLElement} head
 * @param {HTMLElement} body
 * @returns {HTMLElement}
 */
export function tableFrame(head, body) {
  const table = h("table", {}, head, body);
  const frame = h("div", { class: "scroll", role: "group", "aria-label": "Table" }, table);
  const observer = new ResizeObserver(() => {
    if (frame.scrollWidth > frame.clientWidth) frame.tabIndex = 0;
    else frame.removeAttribute("tabindex");
  });
  observer.observe(frame);
  observer.observe(table);
  return frame;
}
