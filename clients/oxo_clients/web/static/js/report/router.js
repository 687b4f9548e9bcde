// @ts-check
// Which view an address shows. A report is one file, so the part after `#` names the view, as in
// `#game?id=1-3`. Any other address shows the overview that is in the HTML.

import { card, fill, h, heading, stack } from "../dom.js";
import { PlaceKeeper } from "../place.js";
import { sentence } from "../words.js";

/** @typedef {(query: URLSearchParams, signal: AbortSignal) => Promise<Element>} View */

/**
 * @param {string} view
 * @param {Record<string, string>} fields
 */
export const address = (view, fields) => `#${view}?${new URLSearchParams(fields)}`;

/** @param {string} id */
export function elementById(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no element #${id}`);
  return element;
}

/** @param {Record<string, View>} views */
export function startRouter(views) {
  const [overview, frame, title] = [elementById("overview"), elementById("view"), document.title];
  const places = new PlaceKeeper();
  let visit = new AbortController();
  let overviewScroll = 0;

  async function show() {
    visit.abort();
    visit = new AbortController();
    const { signal } = visit;
    const [name, query] = location.hash.slice(1).split("?");
    places.leave();
    if (!overview.hidden) overviewScroll = scrollY;
    const content = Object.hasOwn(views, name)
      ? await views[name](new URLSearchParams(query), signal).catch(problem)
      : overview;
    if (!signal.aborted) await places.loadRows(content);
    if (signal.aborted) return;
    overview.hidden = content !== overview;
    if (content === overview) {
      fill(frame);
      document.title = title;
      places.arrive(overview, overviewScroll);
    } else {
      fill(frame, content);
      if (!places.arrive(frame)) elementById("page").focus({ preventScroll: true });
    }
  }

  addEventListener("hashchange", show);
  offerThemes();
  show();
}

/** @param {Error} error */
function problem(error) {
  const cause = h("p", { class: "problem" }, sentence(error.message));
  return stack(heading("Nothing to show"), card(null, cause));
}

/** The choice is not stored, since a browser may refuse storage to a file or an attachment. */
function offerThemes() {
  const [button, root] = [elementById("theme"), document.documentElement];
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  button.hidden = false;
  button.addEventListener("click", () => {
    isDark = !isDark;
    root.dataset.theme = isDark ? "dark" : "light";
  });
}
