// Tables, and lists that come a page at a time.

import { h } from "./dom.js";
import { PagedTable } from "./paged_table.js";
import { bodyRow, tableFrame, titleRow } from "./table_parts.js";
import { gameTitle, named, reasonText, scoreline, when } from "./words.js";

/** A column is [title, a function from a row to its cell, classes]. */
export const table = (columns, rows) =>
  tableFrame(h("thead", {}, titleRow(columns)), h("tbody", {}, rows.map((row) => bodyRow(columns, row))));

/** `first` is an answer with rows under `key`; `nextPage` gets the one at an offset. */
export const pagedTable = (columns, first, key, nextPage) =>
  [new PagedTable({ field: key, load: nextPage, columns: () => columns }, first).element];

const player = (seat) => (game) =>
  h(game.winner === seat ? "b" : "span", {}, named(game.players[seat], game.versions[seat]));

export const GAME_COLUMNS = [
  ["Replay", (game) => h("a", { href: `/game/${game.game_id}` }, game.game_id)],
  ["First", player(0), "wraps"],
  ["Result", scoreline],
  ["Second", player(1), "wraps"],
  ["How", (game) => (game.forfeit ? "forfeit: " : "") + reasonText(game.reason, game.cause), "soft how"],
  ["Game", (game) => `${gameTitle(game.game)}${game.rated ? ", rated" : ""}`, "soft which-game"],
  ["Started", (game) => when(game.started), "soft roomy"],
];

export const figures = (pairs) =>
  h("dl", { class: "figures" }, pairs.map(([title, value]) =>
    h("div", {}, h("dt", {}, title), h("dd", {}, value))));

export const tabs = (label, links) =>
  h("nav", { class: "tabs", "aria-label": label }, links.map(([href, text, current]) =>
    h("a", { href, "aria-current": current && "page" }, text)));
