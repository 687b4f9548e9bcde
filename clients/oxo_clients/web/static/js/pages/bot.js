import { ask } from "../api.js";
import { card, h, heading, stack } from "../dom.js";
import { figures, gameList, pagedTable, tabs } from "../tables.js";
import { count, gameTitle, named, plusMinus, signed } from "../words.js";
import { ratedBotLink, share, trendChart } from "./ladder.js";

export async function botPage({ path: [game, name], query }) {
  const first = await ask("profile", { game, name, version: query.get("version"), conditions: query.get("conditions") });
  const { standing, versions, conditions } = first;
  const who = { game: first.game, name, version: standing.version ?? "" };
  const columns = [
    ["Opponent", (row) => ratedBotLink(first.game, row, conditions), "wraps"],
    ["Elo", (row) => signed(row.elo), "number soft"],
    ["Won", (row) => count(row.wins), "number"],
    ["Drawn", (row) => count(row.draws), "number"],
    ["Lost", (row) => count(row.losses), "number"],
    ["Score", (row) => h("b", {}, share(row)), "number"],
  ];
  return stack(
    heading(named(standing.name, standing.version)),
    versions.length > 1 && tabs("Versions", versions.map((version) =>
      [ratedBotLink(first.game, { name, version }, conditions).getAttribute("href"), version ?? "no version", version === standing.version])),
    card(null, figures([
      ["Ladder", h("a", { href: `/ladder/${first.game}?${new URLSearchParams({ conditions })}` }, `${gameTitle(first.game)} at ${conditions}`)],
      ["Rank", standing.retired ? "retired" : standing.rank],
      [standing.provisional ? "Elo, provisional" : "Elo", `${signed(standing.elo)} ${standing.error95 ? plusMinus(standing.error95) : standing.pinned ? "(pinned)" : "(anchor)"}`],
      ["Games", `${count(standing.games)}${standing.repeats ? `, ${count(standing.repeats)} repeated` : ""}`],
      ["Won, drawn, lost", [standing.wins, standing.draws, standing.losses].map(count).join(" · ")],
    ]), ...(first.warnings ?? []).map(({ message }) => h("p", { class: "soft small" }, message))),
    h("div", { class: "split" },
      card("Against each opponent", pagedTable(columns, first, "opponents", (offset) => ask("profile", { ...who, conditions, offset }))),
      card("How its rating settled", trendChart([first]),
        h("p", { class: "soft small" }, "What its first games give against today's ratings, with the 95% interval."))),
    card("Games", await gameList(who)));
}
