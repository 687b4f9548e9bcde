// @ts-check
// Finding a game that began and ended while the page was cut off, and so was never announced to it.

import { ask } from "../api.js";

/** @import { About, Replay } from "../types.js" */

/** @param {string} name */
const latestGameOf = async (name) => (await ask("history", { name })).games[0];

/**
 * Notes a player's latest stored game. Call it when the player asks for another.
 * @param {string} name
 * @returns {() => Promise<About | null>} finds a game that has been stored since
 */
export function watchForGame(name) {
  const before = latestGameOf(name);
  // If that fails, the function below reports it. Usually nobody needs to call that.
  before.catch(() => {});
  return async () => {
    const [earlier, latest] = await Promise.all([before, latestGameOf(name)]);
    if (!latest || latest.game_id === earlier?.game_id) return null;
    /** @type {Replay} */
    const { game: record } = await ask(`replay/${latest.game_id}`);
    const { game_id, game, players, versions, layout } = record;
    return { game_id, game, players, versions, layout, seat: players.indexOf(name) };
  };
}
