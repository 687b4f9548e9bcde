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

export const REASONS = {
  line: "three boards in a line",
  target: "the target reached",
  exhausted: "played to the end",
  resign: "resignation",
  time: "time ran out",
  illegal: "an illegal move",
  disconnect: "a lost connection",
};

export const CAUSES = {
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

/** With as many decimals as the value has, for a figure that somebody chose. */
export function signedExactly(value) {
  const size = Number(Math.abs(value).toPrecision(12));
  return size === 0 ? "0" : `${value < 0 ? "−" : "+"}${size}`;
}

export const plusMinus = (error) => (error === null ? "" : `± ${Math.round(error)}`);

export function chanceText(chance) {
  const shown = `${(100 * chance).toFixed(1)}%`;
  return { "100.0%": "over 99.9%", "0.0%": "under 0.1%" }[shown] ?? shown;
}

function duration(seconds) {
  const ms = Math.round(1000 * seconds);
  const parts = [[Math.floor(ms / 3_600_000), "h"], [Math.floor(ms / 60_000) % 60, "min"], [(ms % 60_000) / 1000, "s"]];
  return parts.filter(([amount]) => amount).map((part) => part.join(" ")).join(" ") || "0 s";
}

/** A time control as people say it: "600+5" is "10 min + 5 s". Other text is returned as it is. */
export function clockName(tc) {
  if (!tc) return "no clock";
  if (tc === "codingame") return "0.1 s a move, 1 s for the first";
  const found = /^(?:(\d+):)?(\d+\.?\d*|\.\d+)(?:\+(\d+\.?\d*|\.\d+))?$/.exec(tc.replaceAll(" ", ""));
  if (!found) return tc;
  const [minutes, seconds, increment] = found.slice(1).map((part) => Number(part ?? 0));
  return duration(60 * minutes + seconds) + (increment ? ` + ${duration(increment)}` : "");
}

/** An event's limit or a ladder's conditions, such as "10+0.1, 500 ms a move", as people say it. */
export const limitName = (limit) => limit
  .replace(/^[\d.]+\+[\d.]+/, (tc) => clockName(tc))
  .replace(/(\d+) ms\b/g, (_, ms) => duration(ms / 1000))
  .replace(/\d+(?= nodes)/, (nodes) => count(Number(nodes)));

/** Text in which `backticks` mark a command. */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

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
