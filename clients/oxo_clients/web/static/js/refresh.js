// @ts-check
// Keeping a page up to date, and saying so when that fails.

import { every, h } from "./dom.js";
import { causeOf, failure, patch } from "./patch.js";
import { sentence } from "./words.js";

const CHECK_MS = 500;
const REST_MS = 3000;
// After a slow refresh we wait this many times its duration, so that open pages cost a server little.
const REST_FACTOR = 10;
const MAX_REST_MS = 60_000;

/** @typedef {() => Promise<unknown>} Refresh */

/**
 * Calls each function again and again while the page is visible. One's failure stops no other.
 * @param {AbortSignal} signal
 * @param {Refresh[]} refreshes
 * @param {number} [restMs]
 * @returns {HTMLElement} the notice that says when the page is out of date
 */
export function keepFresh(signal, refreshes, restMs = REST_MS) {
  const notice = h("div", { class: "stale", role: "status" });
  let dueAt = performance.now() + restMs;
  every(CHECK_MS, signal, async () => {
    const started = performance.now();
    if (document.hidden || started < dueAt) return;
    dueAt = Number.POSITIVE_INFINITY;
    const outcomes = await Promise.allSettled(refreshes.map((refresh) => refresh()));
    const failed = outcomes.find((outcome) => outcome.status === "rejected");
    const cause = failed && sentence(`this page may be out of date: ${causeOf(failed.reason)}`);
    patch(notice, cause && h("p", { class: "problem" }, `${cause} It keeps trying.`));
    const ended = performance.now();
    dueAt = ended + Math.min(Math.max(restMs, REST_FACTOR * (ended - started)), MAX_REST_MS);
  });
  return notice;
}

/**
 * A part that its page can do without. Until it has loaded once, `problem` says why it has not.
 * After that its old content stays, so a failure is passed on to `keepFresh`.
 * @param {string} what
 * @param {Refresh} load
 * @returns {{ problem: HTMLElement, refresh: Refresh }}
 */
export function optionalPart(what, load) {
  const problem = h("div", { class: "slot", role: "alert" });
  let hasLoaded = false;
  async function refresh() {
    try {
      await load();
      hasLoaded = true;
      patch(problem);
    } catch (error) {
      if (hasLoaded) throw error;
      patch(problem, failure(what, error));
    }
  }
  return { problem, refresh };
}
