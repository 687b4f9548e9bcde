// @ts-check
// The script of a report's index.html: the standings, the lists of games, and the replays.

import { card, fill, h, heading, note, stack } from "../dom.js";
import { guarded } from "../patch.js";
import { GAME_COLUMNS } from "../tables.js";
import { count, named, plural } from "../words.js";
import { loadFile, pageData } from "./data.js";
import { longTable } from "./paging.js";
import { gameView } from "./replay.js";
import { address, elementById, startRouter } from "./router.js";
import { standingsCards } from "./standings.js";

const GAMES_PAGE = 50;

/**
 * These mirror `Player` and `ListedGame` in oxo_cli/report/model.py.
 * @typedef {{ name: string, version: string | null, key: string }} Player
 *
 * @typedef {object} Game
 * @property {string} game_id
 * @property {[number, number]} seats
 * @property {string} reason
 * @property {string} [cause]
 * @property {boolean} [forfeit]
 *
 * @typedef {{ players: Player[], games: Game[], replays: Record<string, string> }} Listing
 */

/** @type {{ tables: import("./standings.js").Table[], listing: string, limits: string[] }} */
const site = pageData();
/** @type {Listing | undefined} */
let loadedListing;

/** @returns {Promise<Listing>} */
async function loadListing() {
  loadedListing ??= /** @type {Listing} */ (await loadFile(site.listing));
  return loadedListing;
}

/**
 * Shows every game, or those of `bot`, or those between `bot` and `against`.
 * @param {URLSearchParams} query
 */
async function gamesView(query) {
  const listing = await loadListing();
  const keys = [query.get("bot"), query.get("against")].filter((key) => key !== null);
  const wanted = keys.map((key) => {
    const index = listing.players.findIndex((player) => player.key === key);
    if (index < 0) throw new Error(`this report has no bot called ${key}`);
    return index;
  });
  const [bot, opponent] = wanted
    .map((index) => listing.players[index])
    .map(({ name, version }) => named(name, version));
  const title = opponent ? [bot, " against ", opponent] : [bot ? "Games of " : "All games", bot];
  const games = listing.games.filter((game) => wanted.every((at) => game.seats.includes(at)));
  return stack(heading(title), ...gameList(games, listing));
}

/**
 * @param {Game[]} games
 * @param {Listing} listing
 */
function gameList(games, { players, replays }) {
  const limits = site.limits.map((limit) => note(limit));
  if (!games.length) return [card(null, note("No games are listed.")), ...limits];
  /** @type {Record<string, (game: Game) => unknown>} */
  const ownCells = {
    Replay: ({ game_id: id }) =>
      replays[id]
        ? h("a", { href: address("game", { id }) }, id)
        : h("span", { class: "soft" }, id),
  };
  const columns = GAME_COLUMNS.map(([title, cell, kind]) => [
    title,
    ownCells[String(title)] ?? cell,
    kind,
  ]);
  const rows = games.map((game) => ({
    ...game,
    players: game.seats.map((index) => players[index].name),
    versions: game.seats.map((index) => players[index].version),
  }));
  const replayed = games.filter((game) => replays[game.game_id]).length;
  const summary = `${plural(games.length, "game")}, ${count(replayed)} with a replay`;
  return [note(summary), card(null, longTable(columns, rows, GAMES_PAGE)), ...limits];
}

/** @param {string} id */
async function loadReplay(id) {
  const { replays } = await loadListing();
  if (!Object.hasOwn(replays, id)) throw new Error(`this report has no replay of game ${id}`);
  return loadFile(replays[id]);
}

const cards = site.tables.map((table) => guarded("a table", () => standingsCards(table)));
if (cards.length) fill(elementById("tables"), cards);
startRouter({ games: gamesView, game: gameView(loadReplay) });
