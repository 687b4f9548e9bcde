// @ts-check
// The page of a match, a tournament, a tuning run or a batch of ladder games.

import { ask } from "../api.js";
import { lineChart, rangeOf } from "../charts.js";
import { card, h, heading, note, stack } from "../dom.js";
import { GameList } from "../game_list.js";
import { PagedTable } from "../paged_table.js";
import { guarded, Slot } from "../patch.js";
import { keepFresh } from "../refresh.js";
import { figures } from "../tables.js";
import {
  CAUSES,
  chanceText,
  count,
  gameTitle,
  limitName,
  named,
  plural,
  plusMinus,
  points,
  reasonText,
  signed,
  signedExactly,
  when,
  withCode,
} from "../words.js";
import { eventTitle, stateBadge } from "./event_words.js";
import { tuningCards } from "./tuning.js";

/**
 * These mirror the parts of `Event` in oxo_protocol/queries.py.
 * @typedef {import("../table_parts.js").Column} Column
 * @typedef {Record<string, number>} Causes
 * @typedef {{ elo: number | null, error95: number | null }} Estimate
 * @typedef {Estimate & { los: number, penta: number[], adjusted?: Estimate }} Match
 *
 * @typedef {object} Sprt
 * @property {number} elo0
 * @property {number} elo1
 * @property {string} model
 * @property {number} llr
 * @property {[number, number]} bounds
 * @property {"H0" | "H1" | null} verdict
 * @property {[number, number][]} trail
 *
 * @typedef {object} Answer
 * @property {import("./event_words.js").Summary} about
 * @property {string} limit
 * @property {any[]} rows
 * @property {Match} [match]
 * @property {Sprt} [sprt]
 * @property {import("./tuning.js").Tuning} [tuning]
 * @property {{ code: string, message: string }[]} [warnings]
 * @property {number} [distinct]
 * @property {number} [aborted]
 * @property {number} [forfeited]
 * @property {Causes} [causes]
 * @property {string} [conditions]
 */

/** @param {import("../main.js").Visit} visit */
export async function eventPage({ path: [event], signal }) {
  /** @param {number} [offset] */
  const load = (offset) => ask("event", { event, offset });
  /** @type {Answer} */
  const first = await load();
  const { format } = first.about;
  const [facts, results] = [new Slot("its state", factsOf), new Slot("its result", resultsOf)];
  const table = new PagedTable({
    field: "rows",
    load,
    columns: (rows) => [...columnsOf({ rows, match: format === "match" }), ...faultsColumn(rows)],
    keyOf: (row) => row.name,
  });
  const title = format === "match" ? "Score" : "Standings and cross table";
  const standings = card(format === "ladder" ? "Results in this batch" : title, table.element);

  /** @param {Answer} answer */
  async function show(answer) {
    facts.show(answer);
    results.show(answer);
    standings.hidden = !answer.rows.length;
    await table.refresh(answer);
  }

  const games = new GameList();
  await Promise.all([show(first), games.show({ event })]);
  return stack(
    heading(eventTitle(first.about)),
    facts.element,
    results.element,
    standings,
    card("Games", games.element),
    keepFresh(signal, [() => load().then(show), games.refresh]),
  );
}

/** @param {Answer} answer */
function factsOf(answer) {
  const { about, limit, distinct, aborted = 0, forfeited = 0, warnings = [] } = answer;
  const { stored = 0, games, state } = about;
  const facts = [
    about.rules.map(gameTitle).join(", "),
    limitName(limit),
    plural(stored, "game"),
    distinct !== undefined &&
      distinct < games - aborted - forfeited &&
      `${count(distinct)} distinct`,
    `started ${when(about.started)}`,
  ];
  const remarks = {
    running: `The figures below count ${count(games)} of its ${plural(stored, "game")} so far.`,
    stopped: "It stopped before its end, and nothing is playing it now.",
  };
  const remark = state && state !== "finished" && remarks[state];
  return [
    note(stateBadge(about), " ", facts.filter(Boolean).join(" · ")),
    remark && note(remark),
    about.format === "ladder" && ladderNote(answer),
    mishapsOf(answer),
    warnings.map(({ message }) => h("p", { class: "problem" }, "Warning: ", withCode(message))),
  ];
}

/** @param {Answer} answer */
function ladderNote({ about, conditions }) {
  const query = conditions && about.stored ? `?${new URLSearchParams({ conditions })}` : "";
  const link = h("a", { href: `/ladder/${about.rules[0] ?? ""}${query}` }, "the ladder");
  return note("The bots meet different opponents, so compare them on ", link, ", not by points.");
}

/**
 * The faults, forfeits and aborted games, each with a link to those games.
 * @param {Answer} answer
 */
function mishapsOf({ about, causes = {}, aborted = 0, forfeited = 0 }) {
  /**
   * @param {string} text
   * @param {Record<string, string>} filter
   */
  const link = (text, filter) =>
    h("a", { href: `/games?event=${about.event}&${new URLSearchParams(filter)}` }, text);
  const faults = commonestFirst(causes).map(([cause, games], index) => [
    index > 0 && ", ",
    link(faultText(cause, games), { cause }),
  ]);
  const unplayed = link(plural(forfeited, "game"), { cause: "forfeit" });
  const lines = [
    faults.length > 0 && ["Lost by a fault: ", faults, ". "],
    forfeited > 0 && ["Forfeited without play: ", unplayed, ". "],
    aborted > 0 && [
      ["Aborted, and counted for nobody: "],
      [link(plural(aborted, "game"), { result: "aborted" }), "."],
    ],
  ];
  return lines.some(Boolean) && h("p", { class: "mishaps" }, lines);
}

/** @param {Causes} causes */
const commonestFirst = (causes) => Object.entries(causes).sort(([, a], [, b]) => b - a);

/**
 * @param {string} cause
 * @param {number} games
 */
const faultText = (cause, games) =>
  `${CAUSES[/** @type {keyof CAUSES} */ (cause)] ?? reasonText(cause)} (${count(games)})`;

/**
 * @param {{ causes?: Causes }[]} rows
 * @returns {Column[]}
 */
function faultsColumn(rows) {
  /** @param {{ causes?: Causes }} row */
  const cell = ({ causes = {} }) =>
    commonestFirst(causes)
      .map(([cause, games]) => faultText(cause, games))
      .join(", ");
  return rows.some((row) => row.causes) ? [["Faults", cell, "words small"]] : [];
}

/** @param {Answer} answer */
function resultsOf({ about, match, sprt, tuning, warnings = [] }) {
  const repeats = warnings.some(({ code }) => code === "repeats");
  return [
    match && guarded("the Elo difference", () => matchCard(match, about.players[0], repeats)),
    sprt && guarded("the SPRT", () => sprtCard(sprt)),
    tuning && tuningCards(tuning, about.finished),
  ];
}

/** @param {Estimate} estimate */
function eloText({ elo, error95 }) {
  if (elo === null) return "beyond measure";
  return `${signed(elo, 1)} ${error95 === null ? "(no interval)" : plusMinus(Math.max(error95, 1))}`;
}

/**
 * @param {Match} match
 * @param {string} name
 * @param {boolean} repeats
 */
export function matchCard(match, name, repeats) {
  const { error95, los, penta, adjusted } = match;
  const strength = [
    ["Elo, with 95% interval", eloText(match)],
    ["Likelihood of superiority", chanceText(los)],
    ...(adjusted ? [["Elo, adjusted for luck", eloText(adjusted)]] : []),
  ];
  return card(
    ["For ", named(name)],
    figures([
      ...(repeats && error95 === null ? [["Elo", "withheld"]] : strength),
      ["Pairs with 0, ½, 1, 1½, 2 points", penta.map(count).join(" · ")],
    ]),
  );
}

/** @param {Sprt} sprt */
export function sprtCard({ elo0, elo1, model, llr, bounds, verdict, trail }) {
  const hypotheses = { H0: signedExactly(elo0), H1: signedExactly(elo1) };
  return card(
    `SPRT, ${hypotheses.H0} against ${hypotheses.H1} ${model} Elo`,
    figures([
      ["Log-likelihood ratio", signed(llr, 2)],
      [
        "Verdict",
        verdict ? `${verdict} accepted: ${hypotheses[verdict]} fits better` : "undecided",
      ],
    ]),
    lineChart({
      label: "The log-likelihood ratio, game by game, between its two bounds",
      series: [{ points: trail }],
      x: [0, Math.max(trail.at(-1)?.[0] ?? 0, 1)],
      y: rangeOf([...bounds, ...trail.map((point) => point[1])], 0.12),
      // The type that tsc infers for `guides` is that of its default, an empty list.
      guides: /** @type {never[]} */ ([
        [bounds[1], "accept H1"],
        [bounds[0], "accept H0"],
      ]),
      xTitle: "games",
      yText: signedExactly,
      onPick: null,
    }),
  );
}

/**
 * @param {number} index
 * @returns {Column}
 */
export function against(index) {
  /** @param {{ against: ([number, number] | null)[] }} row */
  const scoreOf = (row) => row.against[index] ?? [0, 0];
  /** @param {any} row */
  function cell(row) {
    const [won, games] = scoreOf(row);
    return games ? `${points(won)}/${count(games)}` : "·";
  }
  /** @param {any} row */
  function kind(row) {
    const [won, games] = scoreOf(row);
    return ["number", 2 * won > games && "ahead"];
  }
  const title = h("abbr", { title: `Against the bot in row ${index + 1}` }, `v ${index + 1}`);
  return [title, cell, kind];
}

/**
 * @param {{ rows: any[], match?: unknown }} table
 * @param {(row: any) => unknown} [nameOf]
 * @returns {Column[]}
 */
export function columnsOf({ rows, match }, nameOf = (row) => named(row.name), crossTable = true) {
  const secondary = match ? "number" : "number optional";
  /** @param {any} row */
  const elo = (row) => [signed(row.elo), " ", h("span", { class: "soft" }, plusMinus(row.error95))];
  const opponents = match || !crossTable ? 0 : Math.max(...rows.map((r) => r.against?.length ?? 0));
  /** @type {([string, (row: any) => unknown, string] | false)[]} */
  const own = [
    ["#", (row) => row.rank, "number soft"],
    ["Bot", nameOf, "wraps"],
    ["Points", (row) => h("b", {}, points(row.points)), "number"],
    ["Won", (row) => count(row.wins), secondary],
    ["Drawn", (row) => count(row.draws), secondary],
    ["Lost", (row) => count(row.losses), secondary],
    !match && rows.some((row) => row.elo !== null) && ["Elo", elo, secondary],
  ];
  const remark = ["Note", (/** @type {any} */ row) => row.remark, "soft small"];
  return [
    ...own.filter((column) => column !== false),
    ...Array.from({ length: opponents }, (_, index) => against(index)),
    ...(rows.some((row) => row.remark) ? [remark] : []),
  ];
}
