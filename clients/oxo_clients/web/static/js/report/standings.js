// @ts-check
// A report's standings and cross table, made of the web page's columns.

import { card, h, note } from "../dom.js";
import { against, columnsOf, matchCard, sprtCard } from "../pages/event.js";
import { ladderColumns } from "../pages/ladder.js";
import { guarded } from "../patch.js";
import { count, named } from "../words.js";
import { longTable } from "./paging.js";
import { address } from "./router.js";

const STANDINGS_PAGE = 256;
const CROSS_TABLE_PAGE = 50;

/**
 * These mirror `Row` and `Table` in oxo_cli/report/model.py, with the fields that are read here.
 * @typedef {object} Row
 * @property {number} rank
 * @property {string} name
 * @property {string | null} version
 * @property {string} key
 * @property {string | null} problem
 * @property {string} faults
 * @property {number} forfeits
 * @property {([number, number] | null)[]} against
 *
 * @typedef {object} Table
 * @property {string} title
 * @property {string} caption
 * @property {Row[]} rows
 * @property {number | null} anchor
 * @property {any} match
 * @property {string} first_player
 * @property {boolean} is_repetitive
 * @property {any} sprt
 */

/** @param {Table} table */
export function standingsCards(table) {
  const { title, caption, rows, match, sprt } = table;
  const standings = longTable(standingsColumns(table), rows, STANDINGS_PAGE);
  return [
    match &&
      guarded("the Elo difference", () =>
        matchCard(match, table.first_player, table.is_repetitive),
      ),
    sprt && guarded("the SPRT", () => sprtCard(sprt)),
    card(title, caption && h("p", { class: "soft small" }, caption), standings),
    crossTableCard(rows.slice(0, rows[0].against.length)),
  ];
}

/**
 * @param {Row} row
 * @param {string | null} version
 */
const gamesLink = (row, version) =>
  h("a", { href: address("games", { bot: row.key }) }, named(row.name, version));

/** @param {Table} table */
function standingsColumns(table) {
  const { rows, anchor } = table;
  /** @param {Row} row */
  const nameOf = (row) => [
    gamesLink(row, row.version),
    row.problem && h("div", { class: "problem small" }, row.problem),
  ];
  const columns =
    anchor === null
      ? columnsOf(table, nameOf, false)
      : ladderColumns(rows, (/** @type {Row} */ row) => row.rank === anchor, nameOf);
  /** @type {[string, (row: Row) => string, string][]} */
  const extra = [
    ["Faults", (row) => row.faults, "small"],
    ["Forfeits", (row) => (row.forfeits ? count(row.forfeits) : ""), "number"],
  ];
  return [...columns, ...extra.filter(([, cell]) => rows.some(cell))];
}

/** @param {Row[]} rows */
function crossTableCard(rows) {
  const opponents = rows.map((opponent, index) => {
    const [title, score, kind] = against(index);
    /** @param {Row} row */
    function cell(row) {
      if (!row.against[index]) return score(row);
      const href = address("games", { bot: row.key, against: opponent.key });
      return h("a", { href, title: `${row.name} against ${opponent.name}` }, score(row));
    }
    return [title, cell, kind];
  });
  // A name needs its version here only if another row has the same name.
  /** @param {Row} row */
  const hasNamesake = (row) => rows.some((other) => other !== row && other.name === row.name);
  /** @param {Row} row */
  const label = (row) => [
    h("span", { class: "soft place" }, rows.indexOf(row) + 1),
    gamesLink(row, hasNamesake(row) ? row.version : null),
  ];
  const table = longTable([["Bot", label], ...opponents], rows, CROSS_TABLE_PAGE);
  const help = note("Each cell has the row's points and games, and leads to those games.");
  help.classList.add("small");
  return card("Cross table", help, h("div", { class: "cross-table" }, table));
}
