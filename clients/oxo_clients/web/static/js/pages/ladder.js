// @ts-check
// The page of one game's ladder, and the columns and the chart that other pages share with it.

import { ask } from "../api.js";
import { interval, lineChart, rangeOf } from "../charts.js";
import { card, h, heading, note, stack } from "../dom.js";
import { PagedTable } from "../paged_table.js";
import { causeOf, failure, Slot } from "../patch.js";
import { keepFresh } from "../refresh.js";
import { tabs } from "../tables.js";
import {
  botLink,
  chanceText,
  count,
  GAMES,
  gameTitle,
  limitName,
  named,
  percent,
  plural,
  plusMinus,
  signed,
  signedExactly,
} from "../words.js";

const LEADERS = 4;
const MAX_DRAWN_ERROR = 150;
export const LADDER_REST_MS = 5000;

/**
 * These mirror the answers in oxo_protocol/queries.py.
 * @typedef {{ name: string, version: string | null }} Bot
 * @typedef {{ wins: number, draws: number, losses: number }} Score
 * @typedef {{ games: number, elo: number, error95: number }} Rating
 * @typedef {{ rank: number, provisional: boolean, repeats?: number, los?: number }} Placing
 * @typedef {Bot & Score & Rating & Placing & { pinned?: boolean, retired?: boolean }} Standing
 * @typedef {{ standing: Standing, trend: Rating[] }} Trend
 *
 * @typedef {object} Standings
 * @property {string} game
 * @property {number} games
 * @property {number} players
 * @property {Standing | null} anchor
 * @property {Standing[]} rows
 * @property {Record<string, number>} ladders
 * @property {string} conditions
 * @property {string[]} [all_conditions]
 * @property {{ message: string }[]} [warnings]
 */

/** @param {Score} score */
export const share = ({ wins, draws, losses }) =>
  percent((wins + draws / 2) / (wins + draws + losses));

/** @param {Bot} bot */
export const botKey = ({ name, version }) => (version ? `${name} [${version}]` : name);

/**
 * @param {string} game
 * @param {Bot} bot
 * @param {string} conditions
 */
export function ratedBotLink(game, bot, conditions) {
  const link = botLink(game, bot);
  link.setAttribute("href", `${link.getAttribute("href")}&${new URLSearchParams({ conditions })}`);
  return link;
}

/**
 * @param {any[]} rows
 * @param {(row: any) => unknown} isAnchor
 * @param {(row: any) => unknown} nameOf
 * @returns {import("../table_parts.js").Column[]}
 */
export function ladderColumns(rows, isAnchor, nameOf) {
  const ends = rows.flatMap(({ elo, error95 }) =>
    [-1, 1].map((side) => elo + side * Math.min(error95, MAX_DRAWN_ERROR)),
  );
  const scale = /** @type {[number, number]} */ (rangeOf(ends.filter(Number.isFinite), 0.03));
  /** @param {Standing} row */
  const elo = (row) =>
    h("b", {}, signed(row.elo), row.provisional && h("abbr", { title: "provisional" }, "?"));
  /** @param {Standing} row */
  const error = (row) => (isAnchor(row) ? "anchor" : plusMinus(row.error95));
  /** @param {Standing} row */
  const aboveNext = (row) => (row.los ? chanceText(row.los) : "");
  const [hasRepeats, hasLos] = ["repeats", "los"].map((key) => rows.some((row) => row[key]));
  /** @type {([string, (row: Standing) => unknown, string] | false)[]} */
  const columns = [
    ["#", (row) => row.rank, "number soft"],
    ["Bot", nameOf, "wraps"],
    ["Elo", elo, "number"],
    ["95%", (row) => (row.pinned ? "pinned" : error(row)), "soft"],
    ["Interval", (row) => interval(row, scale), "wide"],
    ["Games", (row) => count(row.games), "number optional"],
    hasRepeats && ["Repeats", (row) => count(row.repeats ?? 0), "number optional"],
    ["Score", share, "number optional"],
    hasLos && ["Above next", aboveNext, "number soft roomy"],
  ];
  return columns.filter((column) => column !== false);
}

/** @param {import("../main.js").Visit} visit */
export async function ladderPage({ path: [wanted], query, signal }) {
  let question = { game: wanted || "oxomium", conditions: query.get("conditions") };
  /** @type {Standings} */
  let latest = await ask("standings", question);
  const [busiest] = Object.keys(latest.ladders);
  if (!wanted && !latest.games && busiest) {
    question = { game: busiest, conditions: null };
    latest = await ask("standings", question);
  }
  const { game } = latest;
  /** @param {Standing} row */
  const isAnchor = (row) => row.pinned || row.rank === latest.anchor?.rank;
  const [menus, caption] = [new Slot("the menus", menusOf), new Slot("the scale", captionOf, "")];
  const chart = new Slot("the leaders' ratings", leadersCard);
  const table = new PagedTable({
    field: "rows",
    load: (offset) => ask("standings", { game, conditions: latest.conditions, offset }),
    columns: (rows) =>
      ladderColumns(rows, isAnchor, (row) => ratedBotLink(game, row, latest.conditions)),
    keyOf: (row) => `${botKey(row)} ${latest.conditions}`,
    empty: () => note("No rated games yet. ", h("a", { href: "/connect" }, "Connect a bot"), "."),
  });
  let charted = "";

  async function showChart() {
    const leaders = latest.rows.filter((row) => !isAnchor(row)).slice(0, LEADERS);
    if (charted === JSON.stringify(leaders)) return;
    const loaded = await loadTrends(latest, leaders);
    chart.show(loaded);
    charted = loaded.failures.length ? "" : JSON.stringify(leaders);
  }

  function show() {
    menus.show(latest);
    caption.show(latest);
    return Promise.all([table.refresh(latest), showChart()]);
  }

  async function refresh() {
    latest = await ask("standings", question);
    await show();
  }

  await show();
  return stack(
    heading(`${gameTitle(game)} ladder`),
    menus.element,
    card(null, caption.element, table.element),
    chart.element,
    keepFresh(signal, [refresh], LADDER_REST_MS),
  );
}

/** @param {Standings} standings */
function menusOf({ game, ladders, conditions, all_conditions: tables = [] }) {
  const games = Object.keys(GAMES).map((name) => [
    `/ladder/${name}`,
    [gameTitle(name), ladders[name] && ` · ${ladders[name]}`],
    name === game,
  ]);
  const limits = tables.map((table) => [
    `/ladder/${game}?${new URLSearchParams({ conditions: table })}`,
    limitName(table),
    table === conditions,
  ]);
  return [tabs("Games", games), tables.length > 1 && tabs("Limits, each rated apart", limits)];
}

/** @param {Standings} standings */
function captionOf({ players, games, conditions, anchor, warnings = [] }) {
  if (!anchor) return null;
  const scale = [
    `${plural(players, "bot")} and ${plural(games, "game")} at ${limitName(conditions)}, `,
    "fitted all at once. ",
    !anchor.pinned && [named(anchor.name, anchor.version), " is rated 0. "],
    "A ? marks a provisional rating.",
  ];
  const lines = [scale, ...warnings.map(({ message }) => message)];
  return lines.map((line) => h("p", { class: "soft small" }, line));
}

/**
 * A profile that cannot be loaded costs only its own line of the chart.
 * @param {Standings} standings
 * @param {Bot[]} bots
 */
async function loadTrends({ game, conditions }, bots) {
  const outcomes = await Promise.allSettled(
    bots.map(({ name, version }) =>
      ask("profile", { game, conditions, name, version: version ?? "" }),
    ),
  );
  return {
    trends: outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : [])),
    failures: outcomes.flatMap((outcome, index) =>
      outcome.status === "rejected" ? [[botKey(bots[index]), causeOf(outcome.reason)]] : [],
    ),
  };
}

/** @param {{ trends: Trend[], failures: string[][] }} loaded */
function leadersCard({ trends, failures }) {
  if (!trends.length && !failures.length) return null;
  return card(
    "How the leaders' ratings settled",
    trends.length > 0 && trendChart(trends),
    failures.map(([bot, cause]) => failure(`the line of ${bot}`, cause)),
  );
}

/**
 * A single bot's chart has its interval as a band.
 * @param {Trend[]} profiles
 */
export function trendChart(profiles, { hasLegend = true } = {}) {
  const isAlone = profiles.length === 1;
  const all = profiles.flatMap(({ trend }) => trend);
  if (!all.length) return note("There are no games to chart.");
  const series = profiles.map(({ standing, trend }) => ({
    name: hasLegend && named(standing.name, standing.version),
    points: trend.map(({ games, elo, error95 }) =>
      isAlone ? [games, elo, error95] : [games, elo],
    ),
  }));
  // The first few games swing so far that they would flatten the rest.
  const settled = profiles.flatMap(({ trend }) => trend.slice(Math.floor(trend.length / 10)));
  const ends = settled.flatMap(({ elo, error95 }) =>
    isAlone ? [elo - error95, elo + error95] : [elo],
  );
  const last = all[all.length - 1];
  const ending = isAlone ? `, ending at ${signed(last.elo)} ${plusMinus(last.error95)}` : "";
  return lineChart({
    label: `Ratings by the number of games played${ending}`,
    series,
    x: rangeOf(all.map((point) => point.games)),
    y: rangeOf(ends, 0.1),
    xTitle: "games played",
    yText: signedExactly,
    onPick: null,
  });
}
