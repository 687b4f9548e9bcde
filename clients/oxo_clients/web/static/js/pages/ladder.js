import { ask } from "../api.js";
import { interval, lineChart, rangeOf } from "../charts.js";
import { card, h, heading, note, stack } from "../dom.js";
import { pagedTable, tabs } from "../tables.js";
import { GAMES, botLink, chanceText, count, gameTitle, named, percent, plural, plusMinus, signed } from "../words.js";

const LEADERS = 4;

export const share = ({ wins, draws, losses }) => percent((wins + draws / 2) / (wins + draws + losses));

export function ratedBotLink(game, bot, conditions) {
  const link = botLink(game, bot);
  link.setAttribute("href", `${link.getAttribute("href")}&${new URLSearchParams({ conditions })}`);
  return link;
}

export function ladderColumns(rows, isAnchor, nameOf) {
  const scale = rangeOf(rows.flatMap(({ elo, error95 }) => [elo - Math.min(error95, 150), elo + Math.min(error95, 150)]), 0.03);
  return [
    ["#", (row) => row.rank, "number soft"],
    ["Bot", nameOf, "wraps"],
    ["Elo", (row) => h("b", {}, signed(row.elo), row.provisional && h("abbr", { title: "provisional" }, "?")), "number"],
    ["95%", (row) => (row.pinned ? "pinned" : isAnchor(row) ? "anchor" : plusMinus(row.error95)), "soft"],
    ["Interval", (row) => interval(row, scale), "wide"],
    ["Games", (row) => count(row.games), "number optional"],
    ...(rows.some((row) => row.repeats) ? [["Repeats", (row) => count(row.repeats ?? 0), "number optional"]] : []),
    ["Score", share, "number optional"],
    ...(rows.some((row) => row.los) ? [["Above next", (row) => (row.los ? chanceText(row.los) : ""), "number soft optional"]] : []),
  ];
}

export async function ladderPage({ path: [wanted], query }) {
  let first = await ask("standings", { game: wanted || "oxomium", conditions: query.get("conditions") });
  const [busy] = Object.keys(first.ladders);
  if (!wanted && !first.games && busy) first = await ask("standings", { game: busy });
  const { game, rows, anchor, conditions, all_conditions: tables = [] } = first;
  const games = tabs("Games", Object.keys(GAMES).map((name) =>
    [`/ladder/${name}`, [gameTitle(name), first.ladders[name] && ` · ${first.ladders[name]}`], name === game]));
  const title = heading(`${gameTitle(game)} ladder`);
  if (!rows.length) {
    return stack(title, games, card(null, note("No rated games yet. ", h("a", { href: "/connect" }, "Connect a bot"), ".")));
  }

  const isAnchor = (row) => row.pinned || row.rank === anchor.rank;
  const columns = ladderColumns(rows, isAnchor, (row) => ratedBotLink(game, row, conditions));
  const page = (offset) => ask("standings", { game, conditions, offset });
  const profiles = await Promise.all(rows.filter((row) => !isAnchor(row)).slice(0, LEADERS)
    .map(({ name, version }) => ask("profile", { game, conditions, name, version: version ?? "" })));
  return stack(title, games,
    tables.length > 1 && tabs("Limits, each rated apart", tables.map((table) =>
      [`/ladder/${game}?${new URLSearchParams({ conditions: table })}`, table, table === conditions])),
    card(null,
      h("p", { class: "soft small" }, `${plural(first.players, "bot")} and ${plural(first.games, "game")} at ${conditions}, fitted all at once. `,
        !anchor.pinned && [named(anchor.name, anchor.version), " is rated 0. "], "A ? marks a provisional rating."),
      ...(first.warnings ?? []).map(({ message }) => h("p", { class: "soft small" }, message)),
      pagedTable(columns, first, "rows", page)),
    card("How the leaders' ratings settled", trendChart(profiles)));
}

/** A single bot's has its interval as a band. */
export function trendChart(profiles) {
  const alone = profiles.length === 1;
  const series = profiles.map(({ standing, trend }) => ({
    name: !alone && named(standing.name, standing.version),
    points: trend.map(({ games, elo, error95 }) => (alone ? [games, elo, error95] : [games, elo])),
  }));
  // The first few games swing so far that they would flatten the rest.
  const settled = profiles.flatMap(({ trend }) => trend.slice(Math.floor(trend.length / 10)));
  const spread = alone ? 1 : 0;
  return lineChart({
    label: "Ratings by the number of games played",
    series,
    x: rangeOf(profiles.flatMap(({ trend }) => trend.map((point) => point.games))),
    y: rangeOf(settled.flatMap(({ elo, error95 }) => [elo - spread * error95, elo + spread * error95]), 0.1),
    xTitle: "games played",
    yText: signed,
  });
}
