// @ts-check
// Making a double click, a double tap or a double Enter count once.
//
// The server answers a move within milliseconds, so the second half of a double click lands on
// whatever has taken the first button's place.

import { h } from "./dom.js";

const DOUBLE_MS = 400;

/**
 * Guards the buttons in `area`, except those in an element that has `data-repeatable`.
 * @param {HTMLElement} area
 * @param {AbortSignal} signal
 */
export function ignoreDoubleInput(area, signal) {
  /** @param {Event} event */
  const isGuarded = ({ target }) =>
    target instanceof Element &&
    area.contains(target) &&
    target.closest("button, a, input[type=text]") !== null &&
    !target.closest("[data-repeatable]");
  let pressedAt = -Infinity;

  /** @param {MouseEvent} event */
  function onClick(event) {
    const isOnField = event.target instanceof HTMLInputElement;
    if (!isGuarded(event) || isOnField) return;
    if (event.detail > 1) cancel(event);
    // A click by key has no place, and no count.
    else if (event.detail === 1) cover(event.clientX, event.clientY);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const isTyping = event.target instanceof HTMLInputElement && event.key !== "Enter";
    if (isTyping || (event.key !== "Enter" && event.key !== " ")) pressedAt = -Infinity;
    else if (!isGuarded(event)) return;
    else if (event.repeat || event.timeStamp - pressedAt < DOUBLE_MS) cancel(event);
    else pressedAt = event.timeStamp;
  }

  document.addEventListener("click", onClick, { capture: true, signal });
  document.addEventListener("keydown", onKey, { capture: true, signal });
}

/** @param {Event} event */
function cancel(event) {
  event.preventDefault();
  event.stopPropagation();
}

/**
 * Covers a spot for a moment, because not every browser counts the taps of a double tap.
 * @param {number} x
 * @param {number} y
 */
function cover(x, y) {
  const shield = h("div", { class: "click-shield", onmousedown: cancel, onclick: cancel });
  Object.assign(shield.style, { left: `${x}px`, top: `${y}px` });
  document.body.append(shield);
  setTimeout(() => shield.remove(), DOUBLE_MS);
}
