// @ts-check
// Which page an address shows. Links do not reload, so a game goes on while its player looks around.

import { card, fill, h, heading, stack } from "./dom.js";
import { botPage } from "./pages/bot.js";
import { connectPage } from "./pages/connect.js";
import { eventPage } from "./pages/event.js";
import { ladderPage } from "./pages/ladder.js";
import { eventsPage, gamesPage, livePage } from "./pages/lists.js";
import { playPage } from "./pages/play.js";
import { replayPage } from "./pages/replay.js";
import { rulesPage } from "./pages/rules.js";
import { watchPage } from "./pages/watch.js";
import { causeOf } from "./patch.js";
import { PlaceKeeper } from "./place.js";
import { remind, resumePlaying } from "./play/reminder.js";
import { sentence } from "./words.js";

/**
 * What a page is given.
 * @typedef {object} Visit
 * @property {string[]} path the parts of the address after the page's name
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal aborts when the page is left
 * @property {typeof go} go
 * @property {(query: URLSearchParams) => void} setQuery changes the address and keeps the page
 */

/**
 * Each page, with the entry of the menu that it belongs to.
 * @type {Record<string, [(visit: any) => Element | Promise<Element>, string]>}
 */
const PAGES = {
  "": [playPage, "play"],
  play: [playPage, "play"],
  live: [livePage, "live"],
  watch: [watchPage, "live"],
  ladder: [ladderPage, "ladder"],
  bot: [botPage, "ladder"],
  events: [eventsPage, "events"],
  event: [eventPage, "events"],
  games: [gamesPage, "games"],
  game: [replayPage, "games"],
  rules: [rulesPage, "rules"],
  connect: [connectPage, "connect"],
};

const main = /** @type {HTMLElement} */ (document.getElementById("page"));
const places = new PlaceKeeper();
let leaving = new AbortController();
let shownPage = "";

/**
 * The part after `#` is a page's own business, so it is left out.
 * @param {URL | Location} address
 */
const pageOf = ({ pathname, search }) => pathname + search;

async function show({ takesFocus = true } = {}) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  shownPage = pageOf(location);
  places.leave();
  const content = await contentOf(signal);
  if (signal.aborted) return;
  fill(main, content);
  if (!places.arrive(main) && takesFocus) main.focus({ preventScroll: true });
}

/** @param {AbortSignal} signal */
async function contentOf(signal) {
  /** @param {URLSearchParams} query */
  function setQuery(query) {
    if (signal.aborted) return;
    history.replaceState(history.state, "", `${location.pathname}${query.size ? "?" : ""}${query}`);
    shownPage = pageOf(location);
  }

  try {
    const [name, ...path] = partsOf(location.pathname);
    if (!Object.hasOwn(PAGES, name)) throw new Error("there is no such page");
    const [page, entry] = PAGES[name];
    markMenu(entry);
    const query = new URLSearchParams(location.search);
    /** @type {Visit} */
    const visit = { path, query, signal, go, setQuery };
    const content = await page(visit);
    if (!signal.aborted) await places.loadRows(content);
    return content;
  } catch (error) {
    if (signal.aborted) return null;
    const cause = h("p", { class: "problem" }, sentence(causeOf(error)));
    return stack(heading("Nothing to show"), card(null, cause));
  }
}

/** @param {string} pathname */
function partsOf(pathname) {
  try {
    return pathname.slice(1).split("/").map(decodeURIComponent);
  } catch (cause) {
    throw new Error("this address is not valid", { cause });
  }
}

/** @param {string} address */
async function go(address, { replace = false } = {}) {
  const [oldURL, target] = [location.href, new URL(address, location.href)];
  history[replace || target.href === oldURL ? "replaceState" : "pushState"](null, "", target);
  if (target.hash && pageOf(target) === shownPage) {
    dispatchEvent(new HashChangeEvent("hashchange", { oldURL, newURL: target.href }));
  } else {
    await show();
  }
}

/** @param {string} entry */
function markMenu(entry) {
  for (const link of document.querySelectorAll(".top nav a")) {
    if (link.getAttribute("href") === `/${entry}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  remind(entry);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const link = target instanceof Element && target.closest("a[href^='/']:not([download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href") ?? "/");
});

document.getElementById("theme")?.addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.theme = document.documentElement.dataset.theme = theme;
});

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
addEventListener("popstate", () => pageOf(location) === shownPage || show());
resumePlaying();
show({ takesFocus: false });
