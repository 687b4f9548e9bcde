// @ts-check
// The web page's replay, with a report's addresses.

import { ReplayView } from "../replay/view.js";
import { named } from "../words.js";
import { address } from "./router.js";

/** @import { Replay } from "../types.js" */

/**
 * Returns the view for `#game?id=ID&move=N`.
 * @param {(id: string) => Promise<Replay>} load
 * @returns {import("./router.js").View}
 */
export const gameView = (load) => async (query, signal) => {
  const id = query.get("id") ?? "";
  const replay = await load(id);
  signal.throwIfAborted();
  const file = new Blob([`${JSON.stringify(replay.game)}\n`], { type: "application/x-ndjson" });
  const links = {
    download: URL.createObjectURL(file),
    fileName: `game-${id}.jsonl`,
    move: (/** @type {number} */ ply) => address("game", { id, move: String(ply) }),
    player: (/** @type {string} */ _, /** @type {{ name: string, version?: string }} */ who) =>
      named(who.name, who.version),
  };
  signal.addEventListener("abort", () => URL.revokeObjectURL(links.download));
  const move = query.get("move") ?? "";
  const view = new ReplayView(replay, links, signal);
  view.show(/^\d+$/.test(move) ? Number(move) : Infinity);
  return view.element;
};
