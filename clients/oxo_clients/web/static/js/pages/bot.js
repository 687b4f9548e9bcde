// @ts-check
// A bot's page: its rating, its record against each opponent, and its games.

import { ask } from "../api.js";
import { card, h, heading, note, stack } from "../dom.js";
import { filteredGames } from "../game_list.js";
import { PagedTable } from "../paged_table.js";
import { Slot } from "../patch.js";
import { keepFresh, optionalPart } from "../refresh.js";
import { figures, tabs } from "../tables.js";
import { count, gameTitle, limitName, named, plusMinus, signed } from "../words.js";
import { botKey, LADDER_REST_MS, ratedBotLink, share, trendChart } from "./ladder.js";

/**
 * This mirrors `Profile` in oxo_protocol/queries.py.
 * @typedef {import("./ladder.js").Bot & import("./ladder.js").Score & { elo: number }} Opponent
 *
 * @typedef {object} Profile
 * @property {string} game
 * @property {string} conditions
 * @property {import("./ladder.js").Standing} standing
 * @property {(string | null)[]} versions
 * @property {import("./ladder.js").Rating[]} trend
 * @property {Opponent[]} opponents
 * @property {{ message: string }[]} [warnings]
 */

/** @param {import("../main.js").Visit} visit */
export async function botPage(visit) {
  const { path, query, signal } = visit;
  if (!path[1]) throw new Error("there is no such page");
  // The first answer settles which version and which table the page is about.
  const asked = {
    game: path[0],
    name: path[1],
    version: query.get("version"),
    conditions: query.get("conditions"),
  };
  const [summary, chart] = [new Slot("its rating", summaryOf), new Slot("the chart", chartOf, "")];
  const opponents = new PagedTable({
    field: "opponents",
    load: (offset) => ask("profile", { ...asked, offset }),
    columns: () => opponentColumns(asked.game, asked.conditions ?? ""),
    keyOf: botKey,
  });
  const details = h(
    "div",
    { class: "split", hidden: true },
    card("Against each opponent", opponents.element),
    card("How its rating settled", chart.element),
  );
  /** @type {string[]} */
  let suggestions = [];
  const rating = optionalPart("its rating", async () => {
    /** @type {Profile} */
    const profile = await ask("profile", asked);
    const { game, conditions, standing } = profile;
    Object.assign(asked, {
      game,
      conditions,
      name: standing.name,
      version: standing.version ?? "",
    });
    suggestions = profile.opponents.map(botKey);
    summary.show(profile);
    chart.show(profile);
    details.hidden = false;
    await opponents.refresh(profile);
  });
  await rating.refresh();

  const { game, name, version, conditions } = asked;
  // The list starts with the games that the totals above it count.
  const table = details.hidden ? null : conditions;
  const games = await filteredGames({
    visit,
    name,
    scope: ({ rated }) => ({ game, version, conditions: rated === "yes" ? table : null }),
    ratedLabel: table ? `Rated at ${limitName(table)}` : undefined,
    opponents: suggestions,
  });
  return stack(
    heading(named(name, version)),
    rating.problem,
    summary.element,
    details,
    card("Games", games.element),
    keepFresh(signal, [rating.refresh, games.refresh], LADDER_REST_MS),
  );
}

/**
 * @param {string} game
 * @param {string} conditions
 * @returns {[string, (row: Opponent) => unknown, string][]}
 */
const opponentColumns = (game, conditions) => [
  ["Opponent", (row) => ratedBotLink(game, row, conditions), "wraps"],
  ["Elo", (row) => signed(row.elo), "number soft optional"],
  ["Won", (row) => count(row.wins), "number"],
  ["Drawn", (row) => count(row.draws), "number"],
  ["Lost", (row) => count(row.losses), "number"],
  ["Score", (row) => h("b", {}, share(row)), "number"],
];

/** @param {Profile} profile */
function summaryOf({ game, conditions, standing, versions, warnings = [] }) {
  const { name, elo, error95, games, repeats } = standing;
  const links = versions.map((version) => [
    ratedBotLink(game, { name, version }, conditions).getAttribute("href"),
    version ?? "no version",
    version === standing.version,
  ]);
  const ladder = `/ladder/${game}?${new URLSearchParams({ conditions })}`;
  const given = standing.pinned ? "(pinned)" : "(anchor)";
  const pairs = [
    ["Ladder", h("a", { href: ladder }, `${gameTitle(game)} at ${limitName(conditions)}`)],
    ["Rank", standing.retired ? "retired" : standing.rank],
    [
      standing.provisional ? "Elo, provisional" : "Elo",
      `${signed(elo)} ${error95 ? plusMinus(error95) : given}`,
    ],
    ["Rated games", `${count(games)}${repeats ? `, ${count(repeats)} repeated` : ""}`],
    ["Won, drawn, lost", [standing.wins, standing.draws, standing.losses].map(count).join(" · ")],
  ];
  const remarks = warnings.map(({ message }) => h("p", { class: "soft small" }, message));
  return [versions.length > 1 && tabs("Versions", links), card(null, figures(pairs), remarks)];
}

/** @param {Profile} profile */
function chartOf(profile) {
  if (!profile.standing.error95) return note("Its rating is fixed, and sets the ladder's scale.");
  const caption = "What its first games give against today's ratings, with the 95% interval.";
  return [trendChart([profile], { hasLegend: false }), h("p", { class: "soft small" }, caption)];
}
