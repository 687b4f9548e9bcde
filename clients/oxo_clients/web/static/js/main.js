// Which page an address shows. Links do not reload, so a game goes on while its player looks around.

import { card, fill, h, heading, stack } from "./dom.js";
import { botPage } from "./pages/bot.js";
import { connectPage } from "./pages/connect.js";
import { eventPage } from "./pages/event.js";
import { eventsPage, gamesPage, livePage } from "./pages/lists.js";
import { ladderPage } from "./pages/ladder.js";
import { playPage } from "./pages/play.js";
import { replayPage } from "./pages/replay.js";
import { rulesPage } from "./pages/rules.js";
import { watchPage } from "./pages/watch.js";
import { remind, resumePlaying } from "./play/reminder.js";
import { sentence } from "./words.js";

// Each with the entry of the menu that it belongs to.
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

const main = document.getElementById("page");
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  let content;
  try {
    const [name, ...path] = location.pathname.slice(1).split("/").map(decodeURIComponent);
    if (!Object.hasOwn(PAGES, name)) throw new Error("there is no such page");
    const [page, entry] = PAGES[name];
    markMenu(entry);
    content = await page({ path, query: new URLSearchParams(location.search), signal, go });
  } catch (error) {
    const cause = h("p", { class: "problem" }, sentence(error.message));
    content = signal.aborted ? null : stack(heading("Nothing to show"), card(null, cause));
  }
  if (!signal.aborted) fill(main, content);
}

async function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  await show();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

function markMenu(entry) {
  for (const link of document.querySelectorAll(".top nav a")) {
    if (link.pathname === `/${entry}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  remind(entry);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']:not([download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});

document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.theme = document.documentElement.dataset.theme = theme;
});

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
addEventListener("popstate", show);
resumePlaying();
show();
