// Tables, and lists that come a page at a time.

import { ask } from "./api.js";
import { button, h, note } from "./dom.js";
import { gameTitle, named, reasonText, scoreline, sentence, when } from "./words.js";

/** A column is [title, a function from a row to its cell, classes]. */
export function table(columns, rows) {
  const titles = columns.map(([title, , kind]) =>
    h("th", { class: typeof kind === "function" ? "number" : kind, scope: "col" }, title));
  const head = h("thead", {}, h("tr", {}, titles));
  const body = h("tbody", {}, rowsOf(columns, rows));
  return h("div", { class: "scroll" }, h("table", {}, head, body));
}

function rowsOf(columns, rows) {
  const cell = (row, [, content, kind]) =>
    h("td", { class: typeof kind === "function" ? kind(row) : kind }, content(row));
  return rows.map((row) => h("tr", {}, columns.map((column) => cell(row, column))));
}

/** `first` is an answer with rows under `key`; `nextPage` gets the one at an offset. */
export function pagedTable(columns, first, key, nextPage) {
  const element = table(columns, first[key]);
  const problem = h("p", { class: "problem", role: "alert" });
  let offset = first.next;
  const more = button("more", "Show more", showMore, { class: "more", hidden: !offset });

  async function showMore() {
    const wanted = offset;
    try {
      const page = await nextPage(wanted);
      if (offset !== wanted) return;
      element.querySelector("tbody").append(...rowsOf(columns, page[key]));
      offset = page.next;
      more.hidden = !offset;
      problem.textContent = "";
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
  }

  return [element, more, problem];
}

const player = (seat) => (game) =>
  h(game.winner === seat ? "b" : "span", {}, named(game.players[seat], game.versions[seat]));

export const GAME_COLUMNS = [
  ["Replay", (game) => h("a", { href: `/game/${game.game_id}` }, game.game_id)],
  ["First", player(0), "wraps"],
  ["Result", scoreline],
  ["Second", player(1), "wraps"],
  ["How", (game) => reasonText(game.reason, game.cause), "soft optional"],
  ["Game", (game) => `${gameTitle(game.game)}${game.rated ? ", rated" : ""}`, "soft optional"],
  ["Started", (game) => when(game.started), "soft optional"],
];

export async function gameList(fields) {
  const page = (offset) => ask("history", { ...fields, offset });
  const first = await page();
  return first.games.length ? pagedTable(GAME_COLUMNS, first, "games", page) : note("No games yet.");
}

export const figures = (pairs) =>
  h("dl", { class: "figures" }, pairs.map(([title, value]) =>
    h("div", {}, h("dt", {}, title), h("dd", {}, value))));

export const tabs = (label, links) =>
  h("nav", { class: "tabs", "aria-label": label }, links.map(([href, text, current]) =>
    h("a", { href, "aria-current": current && "page" }, text)));
