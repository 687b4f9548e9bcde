import { ask } from "../api.js";
import { lineChart, rangeOf } from "../charts.js";
import { card, every, fill, h, heading, note, stack } from "../dom.js";
import { figures, gameList, pagedTable } from "../tables.js";
import { chanceText, count, gameTitle, named, plural, plusMinus, points, signed, when } from "../words.js";
import { eventTitle } from "./lists.js";
import { tuningCards } from "./tuning.js";

const REFRESH_MS = 3000;

export async function eventPage({ path: [event], signal }) {
  const page = (offset) => ask("event", { event, offset });
  let shown = await page();
  const results = stack(resultsOf(shown, page));
  every(REFRESH_MS, signal, async () => {
    if (shown.about.finished || document.hidden) return;
    const latest = await page().catch(() => shown);
    if (JSON.stringify(latest.about) !== JSON.stringify(shown.about)) fill(results, resultsOf((shown = latest), page));
  });
  return stack(heading(eventTitle(shown.about)), results, card("Games", await gameList({ event })));
}

function resultsOf(event, page) {
  const { about, limit, match, sprt, tuning, distinct, warnings = [] } = event;
  const facts = [about.rules.map(gameTitle).join(", "), limit, plural(about.games, "game"),
    ...(distinct < about.games ? [`${count(distinct)} distinct`] : []),
    about.finished ? "finished" : "unfinished", `started ${when(about.started)}`];
  return [
    note(facts.join(" · ")),
    ...warnings.map(({ message }) => h("p", { class: "problem" }, `Warning: ${message}`)),
    match && matchCard(match, about.players[0], warnings.some(({ code }) => code === "repeats")),
    sprt && sprtCard(sprt),
    tuning ? tuningCards(tuning, about.finished) : card(match ? "Score" : "Standings and cross table", pagedTable(columnsOf(event), event, "rows", page)),
  ];
}

function eloText({ elo, error95 }) {
  if (elo === null) return "beyond measure";
  return `${signed(elo, 1)} ${error95 === null ? "(no interval)" : plusMinus(Math.max(error95, 1))}`;
}

export function matchCard(match, name, repeats) {
  const { error95, los, penta, adjusted } = match;
  const withheld = repeats && error95 === null;
  return card(["For ", named(name)], figures([
    ...(withheld ? [["Elo", "withheld"]] : [
      ["Elo, with 95% interval", eloText(match)],
      ["Likelihood of superiority", chanceText(los)],
      ...(adjusted ? [["Elo, adjusted for luck", eloText(adjusted)]] : []),
    ]),
    ["Pairs with 0, ½, 1, 1½, 2 points", penta.map(count).join(" · ")],
  ]));
}

export function sprtCard({ elo0, elo1, model, llr, bounds, verdict, trail }) {
  const meaning = { H1: `H1 accepted: ${signed(elo1)} fits better`, H0: `H0 accepted: ${signed(elo0)} fits better` };
  return card(`SPRT, ${signed(elo0)} against ${signed(elo1)} ${model} Elo`,
    figures([["Log-likelihood ratio", signed(llr, 2)], ["Verdict", meaning[verdict] ?? "undecided"]]),
    lineChart({
      label: "The log-likelihood ratio, game by game, between its two bounds",
      series: [{ points: trail }],
      x: [0, Math.max(trail.at(-1)[0], 1)],
      y: rangeOf([...bounds, ...trail.map((point) => point[1])], 0.12),
      guides: [[bounds[1], "accept H1"], [bounds[0], "accept H0"]],
      xTitle: "games",
      yText: signed,
    }));
}

export const against = (index) => [
  h("abbr", { title: `Against the bot in row ${index + 1}` }, `v ${index + 1}`),
  (row) => (row.against[index] ? `${points(row.against[index][0])}/${count(row.against[index][1])}` : "·"),
  (row) => ["number", 2 * row.against[index]?.[0] > row.against[index]?.[1] && "ahead"],
];

export function columnsOf({ rows, match }, nameOf = (row) => named(row.name), crossTable = true) {
  const secondary = match ? "number" : "number optional";
  return [
    ["#", (row) => row.rank, "number soft"],
    ["Bot", nameOf, "wraps"],
    ["Points", (row) => h("b", {}, points(row.points)), "number"],
    ["Won", (row) => count(row.wins), secondary],
    ["Drawn", (row) => count(row.draws), secondary],
    ["Lost", (row) => count(row.losses), secondary],
    ...(match ? [] : [
      ["Elo", (row) => [signed(row.elo), " ", h("span", { class: "soft" }, plusMinus(row.error95))], secondary],
      ...(crossTable ? rows[0].against.map((_, index) => against(index)) : []),
    ]),
    ...(rows.some((row) => row.remark) ? [["Note", (row) => row.remark, "soft small"]] : []),
  ];
}
