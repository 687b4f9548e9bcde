// @ts-check
// The pages that are one list each.

import { ask } from "../api.js";
import { card, h, heading, note, stack } from "../dom.js";
import { filteredGames } from "../game_list.js";
import { PagedTable } from "../paged_table.js";
import { patch } from "../patch.js";
import { keepFresh } from "../refresh.js";
import { count, gameTitle, named, when, withCode } from "../words.js";
import { eventTitle, stateBadge } from "./event_words.js";

const LIVE_MS = 2000;

/**
 * @typedef {import("../main.js").Visit} Visit
 * @typedef {import("./event_words.js").Summary} Summary
 * @typedef {{ game_id: string, game: string, players: string[], rated: boolean }} LiveGame
 */

/** @param {Visit} visit */
export async function gamesPage(visit) {
  const { query } = visit;
  const title = h("h1");
  let shownName = query.get("name") ?? "";

  /** @param {import("../game_list.js").Filter} filter */
  function scope({ name }) {
    // The address may narrow the list in ways that have no control. They go with the old name.
    if (name !== shownName) for (const key of ["event", "game", "version"]) query.delete(key);
    shownName = name;
    const [event, game, version] = ["event", "game", "version"].map((key) => query.get(key));
    const whose = name ? named(name, version) : event && `event ${event}`;
    const words = whose ? ["Games of ", whose, game && ` in ${gameTitle(game)}`] : "Latest games";
    patch(title, [...heading(words).childNodes]);
    return { event, game, version };
  }

  const games = await filteredGames({ visit, scope });
  return stack(title, card(null, games.element), keepFresh(visit.signal, [games.refresh]));
}

/** @type {[string, (game: LiveGame) => unknown, string?][]} */
const LIVE_COLUMNS = [
  ["Watch", (game) => h("a", { href: `/watch/${game.game_id}` }, game.game_id)],
  ["First", (game) => named(game.players[0]), "wraps"],
  ["Second", (game) => named(game.players[1]), "wraps"],
  ["Game", (game) => `${gameTitle(game.game)}${game.rated ? ", rated" : ""}`, "words"],
];

/** @param {Visit} visit */
export async function livePage({ signal }) {
  const table = new PagedTable({
    field: "playing",
    load: (offset) => ask("list", { offset }),
    columns: () => LIVE_COLUMNS,
    keyOf: (game) => game.game_id,
    empty: () =>
      note("Nobody is playing just now. ", h("a", { href: "/play" }, "Start a game"), "."),
  });
  await table.refresh();
  const notice = keepFresh(signal, [() => table.refresh()], LIVE_MS);
  return stack(heading("Live games"), card(null, table.element), notice);
}

/** @type {[string, (event: Summary) => unknown, string?][]} */
const EVENT_COLUMNS = [
  ["No.", (event) => event.event, "number soft"],
  ["Event", (event) => h("a", { href: `/event/${event.event}` }, eventTitle(event)), "wraps"],
  ["Game", (event) => event.rules.map(gameTitle).join(", "), "words optional"],
  ["Games", (event) => count(event.stored ?? 0), "number"],
  ["State", stateBadge],
  ["Started", (event) => when(event.started), "soft roomy"],
];

/** @param {Visit} visit */
export async function eventsPage({ signal }) {
  const table = new PagedTable({
    field: "events",
    load: (offset) => ask("events", { offset, ladders: true }),
    columns: () => EVENT_COLUMNS,
    keyOf: (event) => event.event,
    isFeed: true,
    empty: () =>
      note(withCode("None yet. Run `oxo match` or `oxo tournament` with this server's database.")),
  });
  await table.refresh();
  const notice = keepFresh(signal, [() => table.refresh()]);
  return stack(heading("Events"), card(null, table.element), notice);
}
