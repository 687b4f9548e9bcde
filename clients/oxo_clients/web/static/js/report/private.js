// @ts-check
// The script of an entrant's private page. The page holds its own replays.

import { pageData, unpack } from "./data.js";
import { gameView } from "./replay.js";
import { startRouter } from "./router.js";

/** @type {Record<string, string>} */
const replays = pageData();

startRouter({
  game: gameView(async (id) => {
    if (!Object.hasOwn(replays, id)) throw new Error(`this page has no replay of game ${id}`);
    return unpack(replays[id]);
  }),
});
