import { ask } from "../api.js";
import { card, h, heading, stack } from "../dom.js";
import { figures, gameList, pagedTable, tabs } from "../tables.js";
import { botLink, count, gameTitle, named, plusMinus, signed } from "../words.js";
import { share, trendChart } from "./ladder.js";

export async function botPage({ path: [game, name], query }) {
  const first = await ask("profile", { game, name, version: query.get("version") });
  const { standing, versions } = first;
  const who = { game: first.game, name, version: standing.version ?? "" };
  const columns = [
    ["Opponent", (row) => botLink(first.game, row), "wraps"],
    ["Elo", (row) => signed(row.elo), "number soft"],
    ["Won", (row) => count(row.wins), "number"],
    ["Drawn", (row) => count(row.draws), "number"],
    ["Lost", (row) => count(row.losses), "number"],
    ["Score", (row) => h("b", {}, share(row)), "number"],
  ];
  return stack(
    heading(named(standing.name, standing.version)),
    versions.length > 1 && tabs("Versions", versions.map((version) =>
      [botLink(first.game, { name, version }).getAttribute("href"), version ?? "no version", version === standing.version])),
    card(null, figures([
      ["Ladder", h("a", { href: `/ladder/${first.game}` }, gameTitle(first.game))],
      ["Rank", standing.rank],
      [standing.provisional ? "Elo, provisional" : "Elo", `${signed(standing.elo)} ${plusMinus(standing.error95)}`],
      ["Games", count(standing.games)],
      ["Won, drawn, lost", [standing.wins, standing.draws, standing.losses].map(count).join(" · ")],
    ])),
    h("div", { class: "split" },
      card("Against each opponent", pagedTable(columns, first, "opponents", (offset) => ask("profile", { ...who, offset }))),
      card("How its rating settled", trendChart([first]),
        h("p", { class: "soft small" }, "What its first games give against today's ratings, with the 95% interval."))),
    card("Games", await gameList(who)));
}
