// @ts-check
// Who this tab plays as, kept so that its game outlives a reload, and the tab itself.
//
// Each tab is a player of its own. A copy is left in `localStorage` until the tab has shown the
// game's result, and a new tab takes over any such copy that no open tab answers for.

/** @import { About } from "../types.js" */

/**
 * @typedef {object} Player
 * @property {string} name
 * @property {string} resume the secret that lets it back into its game
 * @property {About | null} about its present game, or the one whose result it shows
 * @property {boolean} isResigning
 * @property {boolean} hasSeenResult
 */

const PREFIX = "game:";
const ANSWER_MS = 250;
const KEPT_MS = 24 * 3600 * 1000;
const tabs = new BroadcastChannel("players");

/** @param {number} bytes */
const randomHex = (bytes) =>
  [...crypto.getRandomValues(new Uint8Array(bytes))]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("");

export const guestName = () => `guest-${randomHex(2)}`;

/**
 * @param {string} name
 * @returns {Player}
 */
export const newPlayer = (name = localStorage.name ?? guestName()) => ({
  name,
  resume: randomHex(16),
  about: null,
  isResigning: false,
  hasSeenResult: false,
});

/** @returns {Player | null} */
const ownPlayer = () => JSON.parse(sessionStorage.player ?? "null");

/** @param {Player} player */
export function savePlayer(player) {
  const isUnfinished = player.about !== null && !player.hasSeenResult;
  sessionStorage.player = JSON.stringify(player);
  const key = PREFIX + player.resume;
  if (isUnfinished) localStorage.setItem(key, JSON.stringify({ player, savedAt: Date.now() }));
  else localStorage.removeItem(key);
}

/** @returns {Promise<Player>} */
export async function findPlayer() {
  const own = ownPlayer();
  const left = own?.about ? [] : unfinishedPlayers();
  if (left.length === 0) return own ?? newPlayer();
  const held = new Set();
  tabs.addEventListener("message", ({ data }) => held.add(data.holds));
  tabs.postMessage({ asks: true });
  await new Promise((resolve) => setTimeout(resolve, ANSWER_MS));
  return left.find(({ resume }) => !held.has(resume)) ?? own ?? newPlayer();
}

/** @returns {Player[]} with the latest first */
function unfinishedPlayers() {
  const saved = Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => ({ key, ...JSON.parse(localStorage[key]) }))
    .sort((one, other) => other.savedAt - one.savedAt);
  const isOld = (/** @type {{ savedAt: number }} */ { savedAt }) => Date.now() - savedAt > KEPT_MS;
  for (const { key } of saved.filter(isOld)) localStorage.removeItem(key);
  return saved.filter((entry) => !isOld(entry)).map(({ player }) => player);
}

tabs.addEventListener("message", ({ data }) => {
  if (data.asks) tabs.postMessage({ holds: ownPlayer()?.resume });
});
