// The pages that are one list each.

import { ask } from "../api.js";
import { card, every, fill, h, heading, note, stack } from "../dom.js";
import { gameList, pagedTable } from "../tables.js";
import { count, gameTitle, named, when } from "../words.js";

const LIVE_MS = 2000;

export async function gamesPage({ query }) {
  const name = query.get("name") || null;
  const title = name ? ["Games of ", named(name)] : "Latest games";
  return stack(heading(title), card(null, await gameList({ name })));
}

export async function livePage({ signal }) {
  const page = (offset) => ask("list", { offset });
  const list = card(null);
  const columns = [
    ["Watch", (game) => h("a", { href: `/watch/${game.game_id}` }, game.game_id)],
    ["First", (game) => named(game.players[0]), "wraps"],
    ["Second", (game) => named(game.players[1]), "wraps"],
    ["Game", (game) => `${gameTitle(game.game)}${game.rated ? ", rated" : ""}`, "wraps"],
  ];
  let [shown, firstPageRows] = [null, 0];

  function show(lobby) {
    // Leave the list alone while someone is going through it.
    const inUse = list.contains(document.activeElement) || list.querySelectorAll("tbody tr").length > firstPageRows;
    if (inUse || shown === JSON.stringify(lobby.playing)) return;
    [shown, firstPageRows] = [JSON.stringify(lobby.playing), lobby.playing.length];
    fill(list, lobby.playing.length
      ? pagedTable(columns, lobby, "playing", page)
      : note("Nobody is playing just now. ", h("a", { href: "/play" }, "Start a game"), "."));
  }

  show(await page());
  every(LIVE_MS, signal, () => document.hidden || page().then(show, () => {}));
  return stack(heading("Live games"), list);
}

export function eventTitle({ format, players, entrants }) {
  if (format === "match") return [named(players[0]), " against ", named(players[1])];
  if (format === "tune") return ["Tuning ", named(players[0])];
  return `${format.charAt(0).toUpperCase()}${format.slice(1).replace("-", " ")} of ${entrants} bots`;
}

export async function eventsPage() {
  const page = (offset) => ask("events", { offset });
  const first = await page();
  const columns = [
    ["No.", (event) => event.event, "number soft"],
    ["Event", (event) => h("a", { href: `/event/${event.event}` }, eventTitle(event)), "wraps"],
    ["Game", (event) => event.rules.map(gameTitle).join(", "), "wraps"],
    ["Games", (event) => count(event.games), "number"],
    ["State", (event) => (event.finished ? "finished" : "unfinished"), "optional"],
    ["Started", (event) => when(event.started), "soft optional"],
  ];
  const nothing = note("None yet. Run ", h("code", {}, "oxo match"), " or ", h("code", {}, "oxo tournament"), " with this server's database.");
  return stack(heading("Matches and tournaments"),
    card(null, first.events.length ? pagedTable(columns, first, "events", page) : nothing));
}
