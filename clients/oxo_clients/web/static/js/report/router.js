// @ts-check
// Which view an address shows. A report is one file, so the part after `#` names the view, as in
// `#game?id=1-3`. Any other address shows the overview that is in the HTML.

import { card, fill, h, heading, stack } from "../dom.js";
import { sentence } from "../words.js";

/** @typedef {(query: URLSearchParams, signal: AbortSignal) => Promise<Node>} View */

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
  let visit = new AbortController();
  let overviewScroll = 0;

  async function show() {
    visit.abort();
    visit = new AbortController();
    const { signal } = visit;
    const [name, query] = location.hash.slice(1).split("?");
    if (!Object.hasOwn(views, name)) {
      showOverview();
      return;
    }
    const content = await views[name](new URLSearchParams(query), signal).catch(problem);
    if (signal.aborted) return;
    if (!overview.hidden) overviewScroll = scrollY;
    overview.hidden = true;
    fill(frame, content);
    scrollTo(0, 0);
    elementById("page").focus({ preventScroll: true });
  }

  function showOverview() {
    if (!overview.hidden) return;
    fill(frame);
    overview.hidden = false;
    document.title = title;
    scrollTo(0, overviewScroll);
  }

  history.scrollRestoration = "manual";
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
