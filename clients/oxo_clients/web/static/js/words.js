// Names, figures and results as people read them.

import { h } from "./dom.js";

export const GAMES = {
  oxomium: ["OXOmium", "Nine boards in one; won boards stay in play"],
  ultimate: ["Ultimate", "Ultimate Tic-Tac-Toe; won boards close"],
  "ultimate-count": ["Ultimate, counted", "The same; most boards breaks a tie"],
  "oxo-a": ["OXO A", "The dice game; start here"],
  "oxo-b": ["OXO B", "With six marks printed"],
  "oxo-c": ["OXO C", "Three digits in each cell"],
  "oxo-d": ["OXO D", "With ×2 and reroll cells"],
  "oxo-all": ["OXO, all boards", "All four at once, to 20"],
};

const REASONS = {
  line: "three boards in a line",
  target: "the target reached",
  exhausted: "played to the end",
  resign: "resignation",
  time: "time ran out",
  illegal: "an illegal move",
  disconnect: "a lost connection",
};

const CAUSES = {
  crash: "a crash",
  memory: "too much memory used",
  build: "a failed build",
  start: "a failure to start",
  processes: "too many processes",
  disk: "too much disk used",
  output: "too much output",
  hang: "input left unread",
  connection: "a lost connection",
  quit: "a player quit",
  idle: "no move for too long",
  protocol: "a breach of the protocol",
  time: "time ran out",
  illegal: "an illegal move",
  other: "a player dropped out",
  stall: "the host stalled",
  house_bot: "a house bot failed",
  shutdown: "the server shut down",
  server: "the server failed",
};

export const gameTitle = (game) => GAMES[game]?.[0] ?? game;
export const reasonText = (reason, cause) => CAUSES[cause] ?? cause ?? REASONS[reason] ?? reason;
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const points = (value) => (value === 0.5 ? "½" : count(value).replace(".5", "½"));
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

export function signed(value, digits = 0) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}

export const plusMinus = (error) => (error === null ? "" : `± ${Math.round(error)}`);

export function chanceText(chance) {
  const shown = `${(100 * chance).toFixed(1)}%`;
  return { "100.0%": "over 99.9%", "0.0%": "under 0.1%" }[shown] ?? shown;
}

export const when = (time) =>
  time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "";

/** `bdi` keeps a right-to-left name from rearranging the text around it. */
export const named = (name, version) => [
  h("bdi", {}, name),
  version && [" ", h("bdi", { class: "version" }, version)],
].flat().filter(Boolean);

export function botLink(game, { name, version }) {
  const query = new URLSearchParams({ version: version ?? "" });
  return h("a", { href: `/bot/${game}/${encodeURIComponent(name)}?${query}` }, named(name, version));
}

export function scoreline({ winner, reason, forfeit }) {
  if (forfeit && winner === null) return "0–0";
  return reason === "aborted" ? "*" : ["1–0", "0–1"][winner] ?? "½–½";
}

export function verdict(result, players, ownSeat = null) {
  const { winner, reason, cause, score, detail } = result;
  const caused = cause && sentence([reasonText(reason, cause), detail].filter(Boolean).join(": "));
  if (cause === "house_bot") return { headline: "Aborted", advice: caused };
  if (reason === "aborted") return { headline: "Aborted", advice: sentence(detail ?? "no result") };
  let headline = winner === null ? "A draw" : `${players[winner]} wins`;
  if (winner !== null && winner === ownSeat) headline = "You win";
  const tally = score ? `, ${Math.max(...score)} to ${Math.min(...score)}` : "";
  return { headline: headline + tally, advice: caused ?? (detail ? `${detail}.` : sentence(reasonText(reason))) };
}
