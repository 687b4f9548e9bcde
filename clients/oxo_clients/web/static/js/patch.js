// @ts-check
// Changing what a page shows without disturbing its reader, and keeping a failure to its own part.

import { h } from "./dom.js";
import { sentence } from "./words.js";

// These have listeners that belong to their old data, so they are replaced whole.
const NEVER_REUSED = new Set(["FIGURE", "BUTTON"]);

/**
 * Gives `parent` these children, but keeps each node that it can, with its focus and selection.
 * A child with `data-row` is matched by that, and any other by its position.
 * @param {Element} parent
 * @param {...unknown} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, h("div", {}, children));
  // Moving a node takes the focus from it.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * @param {Element} parent
 * @param {Element} model
 */
function patchChildren(parent, model) {
  const old = new Map([...parent.childNodes].map((node, index) => [keyOf(node, index), node]));
  const nodes = [...model.childNodes].map((node, index) => {
    const match = old.get(keyOf(node, index));
    old.delete(keyOf(node, index));
    return match ? reuse(match, node) : node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {ChildNode} node
 * @param {number} index
 */
const keyOf = (node, index) => (node instanceof HTMLElement && node.dataset.row) || index;

/**
 * @param {ChildNode} old
 * @param {ChildNode} model
 */
function reuse(old, model) {
  if (!(old instanceof Element && model instanceof Element)) {
    return old.isEqualNode(model) ? old : model;
  }
  if (old.tagName !== model.tagName || NEVER_REUSED.has(old.tagName)) return model;
  if (old.isEqualNode(model)) return old;
  for (const name of old.getAttributeNames()) {
    if (!model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, model);
  return old;
}

/** @param {unknown} error */
export const causeOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} what such as "the chart"
 * @param {unknown} error
 */
export const failure = (what, error) =>
  h("p", { class: "problem" }, sentence(`${what} cannot be shown: ${causeOf(error)}`));

/**
 * Returns what `build` makes, or else a line that says why it failed.
 * @param {string} what
 * @param {() => unknown} build
 */
export function guarded(what, build) {
  try {
    return build();
  } catch (error) {
    console.error(error);
    return failure(what, error);
  }
}

/**
 * A part of a page that is drawn from data, and drawn again only when that changes.
 * @template Data
 */
export class Slot {
  #shown = "";
  #draw;

  /**
   * @param {string} what
   * @param {(data: Data) => unknown} draw
   * @param {string} [kind] the element's class
   */
  constructor(what, draw, kind = "stack") {
    /** @type {HTMLElement} */
    this.element = h("div", { class: ["slot", kind] });
    this.#draw = (/** @type {Data} */ data) => guarded(what, () => draw(data));
  }

  /** @param {Data} data */
  show(data) {
    const json = JSON.stringify(data);
    if (json !== this.#shown) patch(this.element, this.#draw(data));
    this.#shown = json;
  }
}
